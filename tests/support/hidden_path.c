#include "hidden_path.h"

#include "check.h"
#include "isas.h"
#include "verify.h"

unsigned sets_taking(hidden_path path, const char *notation, padfuse_type type) {
    test_layer layer = layer_of_type(notation, type);
    rng random = {1};
    if (takes_residual(&layer.desc))
        layer_draw_residual(&layer, &random);
    expectation expected = expectation_of(&layer);
    unsigned sets = 0;
    FOR_EACH_ISA(isa) {
        rig_options ways[] = {
            {.isa = isa, .residual_in_place = true},
            {.isa = isa},
            {.isa = isa, .input_gaps = true, .output_gaps = true, .seed = rng_next(&random)},
        };
        const size_t judged = COUNT_OF(ways) - path.needs_no_gaps;
        size_t taken = 0;
        for (size_t i = 0; i < COUNT_OF(ways); i++) {
            ways[i].tuning = pf_portable_tuning(); // so that the path is the same on any CPU
            if (path.l3_share != 0)
                ways[i].tuning.l3_share = path.l3_share;
            ways[i].batch_stride = path.batch_stride;
            test_rig rig;
            rig_open(&rig, &layer, ways[i]);
            taken += i < judged && path.is_taken(&rig.plan->passes[0]);
            verify(&rig, &expected);
            rig_close(&rig);
        }
        REQUIRE(taken == 0 || taken == judged, "the path depends on the gaps or the residual");
        sets |= (unsigned)(taken != 0) << isa;
    }
    result_free(&expected.result);
    layer_free(&layer);
    return sets;
}

void require_sets(unsigned taken, unsigned expected) {
    FOR_EACH_ISA(isa) {
        REQUIRE(((taken ^ expected) >> isa & 1) == 0, "%s takes another path",
                padfuse_isa_name(isa));
    }
    clear_context();
}

void require_path(hidden_path path, const char *notation, padfuse_type type, unsigned expected) {
    require_sets(sets_taking(path, notation, type), expected);
}
