// Every Winograd kernel is right in every border mode, whether or not the cost model picks it for a
// layer that is small enough to test.
#include <stdio.h>

#include "choice_hooks.h"
#include "dispatch.h"
#include "operator.h"
#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"
#include "support/stored_weights.h"

// Replaces the rig's operator and plan with those of `choice`.
static void force_choice(test_rig *rig, pf_choice choice) {
    pf_filter filter = {.choice = choice};
    const padfuse_operator model = {.filters = &filter, .filter_count = 1};
    const padfuse_desc desc = rig->op->desc;
    padfuse_plan_destroy(rig->plan);
    padfuse_operator_destroy(rig->op);
    stored_weights stored = weights_store(rig->layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK);
    REQUIRE_OK(pf_operator_create_like(&model, &desc, &stored.weights, &rig->op));
    weights_free(&stored);
    REQUIRE_OK(padfuse_plan_create(rig->op, &rig->layer->input_shape, NULL, &rig->plan));
    rig->info = padfuse_plan_get_info(rig->plan);
}

static void check_choice(const test_layer *layer, const layer_result *expected, padfuse_isa isa,
                         pf_choice choice) {
    const pf_scheme y = choice.scheme[PF_Y];
    const pf_scheme x = choice.scheme[PF_X];
    char name[64];
    snprintf(name, sizeof name, "winograd-%dx%d-%dx%d", y.outputs, x.outputs, y.taps, x.taps);
    test_rig rig;
    rig_open(&rig, layer, (rig_options){.isa = isa});
    force_choice(&rig, choice);
    REQUIRE(strcmp(rig.info->kernel, name) == 0, "%s runs, not %s", rig.info->kernel, name);
    for (guard_side side = 0; side < 2; side++) {
        layer_result actual = rig_run(&rig, side, 0);
        require_close(2, &actual, expected, notation_tolerance(layer, expected));
        result_free(&actual);
    }
    rig_close(&rig);
}

static pf_choice winograd(pf_scheme y, pf_scheme x, const pf_dense_kernel *kernel) {
    return (pf_choice){.method = &pf_winograd_method,
                       .dense = kernel,
                       .scheme = {[PF_BATCH] = {1, 1}, [PF_Z] = {1, 1}, [PF_Y] = y, [PF_X] = x}};
}

// One whole tile and one ragged one on each axis, both of which meet the border. The channels are
// whole vectors and a tail.
static void check_schemes(pf_scheme y, pf_scheme x, const char *border) {
    char notation[160];
    snprintf(notation, sizeof notation, "conv in=1,%d,%d,9 out=9 kernel=%d,%d pad=same border=%s",
             y.outputs + 1, x.outputs + 1, y.taps, x.taps, border);
    set_context("%s", notation);
    test_layer layer = layer_with_data(notation);
    layer_result expected = reference_run(&layer);
    FOR_EACH_ISA(isa) {
        check_choice(&layer, &expected, isa,
                     winograd(y, x, pf_kernels_for(isa, PADFUSE_F32)->dense));
    }
    result_free(&expected);
    layer_free(&layer);
}

// The inner axis runs the kernels that gather and scatter, and the outer axis the other two.
static void every_transform_is_right(void **state) {
    const pf_scheme smallest = {2, 2};
    for (int points = PF_MIN_POINTS; points <= PF_MAX_POINTS; points++)
        for (int outputs = 2; outputs < points && outputs <= PF_MAX_OUTPUTS; outputs++) {
            const pf_scheme scheme = {outputs, points + 1 - outputs};
            check_schemes(smallest, scheme, *state);
            check_schemes(scheme, smallest, *state);
        }
    clear_context();
}

// The count of tiles sets the height. One more than a kernel's most needs a short stack too.
static void every_product_is_right(void **state) {
    for (int tiles = 1; tiles <= PF_TILE + 1; tiles++) {
        char notation[160];
        snprintf(notation, sizeof notation, "conv in=1,1,%d,9 out=33 kernel=1,3 pad=same border=%s",
                 2 * tiles, (const char *)*state);
        set_context("%s", notation);
        test_layer layer = layer_with_data(notation);
        layer_result expected = reference_run(&layer);
        FOR_EACH_ISA(isa) {
            for (const pf_dense_kernel *kernel = pf_kernels_for(isa, PADFUSE_F32)->dense;
                 kernel->pixels != 0 && !kernel->dot; kernel++)
                check_choice(&layer, &expected, isa,
                             winograd((pf_scheme){1, 1}, (pf_scheme){2, 3}, kernel));
        }
        result_free(&expected);
        layer_free(&layer);
    }
    clear_context();
}

#define WITH_BORDER(test, border)                                                                  \
    { #test ": " border, test, NULL, print_context, border }
#define WITH_EACH_BORDER(test)                                                                     \
    WITH_BORDER(test, "zero"), WITH_BORDER(test, "constant value=-0.75"),                          \
        WITH_BORDER(test, "reflect"), WITH_BORDER(test, "symmetric"),                              \
        WITH_BORDER(test, "replicate"), WITH_BORDER(test, "circular")

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_EACH_BORDER(every_transform_is_right),
        WITH_EACH_BORDER(every_product_is_right),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
