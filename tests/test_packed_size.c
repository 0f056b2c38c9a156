// The limits on the packed form of transposed and 8-bit layers.
#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"
#include "support/stored_weights.h"

#define S8 " type=s8 in_quant=0.5:3 out_quant=2:-7"

static const char *const layers[] = {
    "deconv in=1,12,12,32 out=32 kernel=4 stride=2 pad=1",
    "deconv in=1,12,12,32 out=16 kernel=5,3 stride=2,4",
    "deconv in=1,12,12,32 out=32 kernel=4 stride=2 pad=1" S8,
    "conv in=1,16,16,32 out=32 kernel=3 pad=1" S8,
    "conv in=1,9,9,20 out=20 groups=20 kernel=3" S8,
};

static size_t held_bytes(test_layer layer) {
    test_allocator allocator = {0};
    allocator_attach(&allocator, &layer.desc);
    padfuse_operator *op;
    REQUIRE_OK(create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op));
    const size_t bytes = allocator_live_bytes(&allocator);
    padfuse_operator_destroy(op);
    return bytes;
}

static void check_caps(test_layer layer, const layer_result *expected, padfuse_isa isa) {
    const size_t operator_overhead = 8192;
    size_t uncapped;
    size_t direct;
    layer.desc.max_isa = isa;
    REQUIRE_OK(padfuse_packed_size(&layer.desc, &uncapped));
    layer.desc.direct_only = 1;
    REQUIRE_OK(padfuse_packed_size(&layer.desc, &direct));
    layer.desc.direct_only = 0;

    const size_t caps[] = {uncapped, (uncapped + direct) / 2, direct};
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        size_t packed;
        layer.desc.max_packed_size = caps[i];
        REQUIRE_OK(padfuse_packed_size(&layer.desc, &packed));
        assert_in_range(packed, layer.weights.count, caps[i]);
        assert_in_range(held_bytes(layer), layer.weights.count, packed + operator_overhead);
        layer_result actual = run_layer(&layer, (rig_options){.isa = isa});
        require_close(layer.desc.rank, &actual, expected, notation_tolerance(&layer, expected));
        result_free(&actual);
    }

    padfuse_operator *op = NULL;
    layer.desc.max_packed_size = layer.weights.count - 1;
    REQUIRE_REFUSED(padfuse_check(&layer.desc), PADFUSE_TOO_LARGE, "max_packed_size");
    REQUIRE_REFUSED(create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op),
                    PADFUSE_TOO_LARGE, "max_packed_size");
    assert_null(op);
}

static void capped_layers_fit_and_stay_right(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        set_context("%s", layers[i]);
        test_layer layer = layer_with_data(layers[i]);
        layer_result expected = reference_run(&layer);
        FOR_EACH_ISA(isa) {
            check_caps(layer, &expected, isa);
        }
        result_free(&expected);
        layer_free(&layer);
    }
    clear_context();
}

static padfuse_status check_layer(const char *notation) {
    const padfuse_desc desc = layer_parse(notation).desc;
    return padfuse_check(&desc);
}

static void phases_are_limited_to_65536(void **state) {
    (void)state;
    REQUIRE_OK(check_layer("deconv in=1,2,2,1 out=1 kernel=256 stride=256"));
    REQUIRE_OK(check_layer("deconv in=1,2,2,1 out=1 kernel=256 stride=1000"));
    REQUIRE_REFUSED(check_layer("deconv in=1,2,1 out=1 kernel=65537 stride=65537"),
                    PADFUSE_TOO_LARGE, "stride");
    REQUIRE_REFUSED(check_layer("deconv in=1,2,2,1 out=1 kernel=256,257 stride=256,257"),
                    PADFUSE_TOO_LARGE, "stride");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(capped_layers_fit_and_stay_right),
        TEST(phases_are_limited_to_65536),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
