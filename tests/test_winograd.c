// Every Winograd kernel is right in every type and border mode, whether or not the cost model picks
// it for a layer that is small enough to test.
#include <stdio.h>

#include "dispatch.h"
#include "methods/winograd/winograd.h"
#include "operator.h"
#include "sublayers.h"
#include "support/check.h"
#include "support/isas.h"
#include "support/stored_weights.h"
#include "support/verify.h"

// Replaces the rig's operator and plan with those of Winograd's algorithm.
static void force_variant(test_rig *rig, pf_winograd_variant variant) {
    extern const pf_method pf_winograd_method;
    const padfuse_desc desc = rig->op->desc;
    pf_layer_choice choice = {.tuning = rig->op->tuning};
    pf_sublayer layer = pf_sublayer_outline(&desc, &choice.tuning, 0);
    layer.kernels = pf_kernels_for(desc.max_isa, desc.type);
    layer.variant = pf_variant_of(&variant, sizeof variant);
    choice.packed_size = pf_winograd_packed_size(&layer);
    choice.by_shape[pf_shape_of(&layer)] =
        (pf_choice){&pf_winograd_method,
                    layer.kernels,
                    {.variant = layer.variant, .packed_size = choice.packed_size}};
    padfuse_plan_destroy(rig->plan);
    padfuse_operator_destroy(rig->op);
    stored_weights stored = weights_store(rig->layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK);
    REQUIRE_OK(pf_operator_create(&desc, &stored.weights, &choice, &rig->op));
    weights_free(&stored);
    REQUIRE_OK(padfuse_plan_create(rig->op, &rig->layer->input_shape, NULL, &rig->plan));
    rig->info = padfuse_plan_get_info(rig->plan);
}

typedef struct {
    test_layer layer;
    expectation expected;
} trial;

__attribute__((format(printf, 3, 4))) static trial trial_new(padfuse_type type, bool has_residual,
                                                             const char *format, ...) {
    char notation[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notation, sizeof notation, format, arguments);
    va_end(arguments);
    trial made = {.layer = layer_of_type(notation, type)};
    rng random = {1};
    if (has_residual)
        layer_draw_residual(&made.layer, &random);
    made.expected = expectation_of(&made.layer);
    return made;
}

static void trial_free(trial *done) {
    result_free(&done->expected.result);
    layer_free(&done->layer);
    clear_context();
}

static void check_variant(const trial *given, padfuse_isa isa, pf_winograd_variant variant) {
    const pf_scheme y = variant.scheme[PF_Y];
    const pf_scheme x = variant.scheme[PF_X];
    char name[64];
    snprintf(name, sizeof name, "winograd-%dx%d-%dx%d", y.outputs, x.outputs, y.taps, x.taps);
    test_layer direct = given->layer;
    direct.desc.direct_only = 1; // which spares the search for a choice that is then replaced
    test_rig rig;
    rig_open(&rig, &direct, (rig_options){.isa = isa, .residual_in_place = true});
    rig.layer = &given->layer;
    force_variant(&rig, variant);
    REQUIRE(strcmp(rig.info->kernel, name) == 0, "%s runs, not %s", rig.info->kernel, name);
    verify(&rig, &given->expected);
    rig_close(&rig);
}

// On each set, with its first `tiles` shapes of product. Frees the trial.
static void check_schemes(trial given, pf_scheme y, pf_scheme x, int tiles) {
    FOR_EACH_ISA(isa) {
        const pf_winograd_kernels *kernels = pf_kernels_for(isa, given.layer.desc.type)->winograd;
        REQUIRE(kernels != NULL || has_dot_products(isa), "no Winograd kernels");
        for (int i = 0; kernels != NULL && i < tiles && kernels->products[i].pixels != 0; i++)
            check_variant(&given, isa,
                          (pf_winograd_variant){&kernels->products[i], {{1, 1}, {1, 1}, y, x}});
    }
    trial_free(&given);
}

enum { FIRST_TILE = 1, ALL_TILES = 100 };
static const pf_scheme untransformed = {1, 1};
static const pf_scheme smallest = {2, 2};

// One whole tile and one ragged one on each axis, both of which meet the border. The channels are
// whole vectors and a tail.
static void check_transforms(padfuse_type type, pf_scheme y, pf_scheme x, const char *border) {
    check_schemes(trial_new(type, false,
                            "conv in=1,%d,%d,%d out=17 kernel=%d,%d pad=same border=%s",
                            y.outputs + 1, x.outputs + 1, type == PADFUSE_F32 ? 17 : 19, y.taps,
                            x.taps, border),
                  y, x, FIRST_TILE);
}

// The inner axis runs the kernels that gather and scatter, and the outer axis the other two.
static void every_transform_is_right(void **state) {
    FOR_EACH_TYPE(type) {
        const int most = type == PADFUSE_F32 ? PF_MAX_POINTS : PF_MAX_INTEGER_POINTS;
        for (int points = PF_MIN_POINTS; points <= most; points++)
            for (int outputs = 2; outputs < points && outputs <= PF_MAX_OUTPUTS; outputs++) {
                const pf_scheme scheme = {outputs, points + 1 - outputs};
                check_transforms(type, smallest, scheme, *state);
                check_transforms(type, scheme, smallest, *state);
            }
    }
}

// A stride of 2 makes four pieces, of which x86 puts all, some or none into one vector.
static void merged_pieces_are_right(void **state) {
    static const int channel_counts[] = {1, 3, 5, 8};
    for (int points = PF_MIN_POINTS; points <= PF_MAX_POINTS; points++)
        for (size_t i = 0; i < COUNT_OF(channel_counts); i++) {
            const pf_scheme x = {points / 2 + 1, (points + 1) / 2};
            check_schemes(
                trial_new(PADFUSE_F32, false,
                          "conv in=1,5,%d,%d out=2 kernel=3,%d stride=2 pad=same border=%s",
                          2 * x.outputs + 1, channel_counts[i], 2 * x.taps - 1,
                          (const char *)*state),
                smallest, x, FIRST_TILE);
        }
    FOR_EACH_ISA(isa) {
        const bool merges = pf_kernels_for(isa, PADFUSE_F32)->winograd->merge[PF_MIN_POINTS];
        assert_int_equal(merges, lanes_of(isa) >= 8);
    }
}

// The count of tiles sets the height. One more than a kernel's most needs a short stack too.
static void every_product_is_right(void **state) {
    (void)state;
    FOR_EACH_TYPE(type) {
        for (int tiles = 1; tiles <= PF_TILE + 1; tiles++)
            check_schemes(
                trial_new(type, false, "conv in=1,1,%d,9 out=65 kernel=1,3 pad=same", 2 * tiles),
                untransformed, (pf_scheme){2, 3}, ALL_TILES);
    }
}

// In float32 with the residual in place, and without one, which takes other kernels.
static void every_tail_is_right(void **state) {
    (void)state;
    static const char format[] = "conv in=1,3,3,%d out=%d kernel=2 pad=same";
    for (int channels = 1; channels <= 33; channels++) {
        check_schemes(trial_new(PADFUSE_F32, true, format, channels, channels), smallest, smallest,
                      FIRST_TILE);
        FOR_EACH_TYPE(type) {
            check_schemes(trial_new(type, false, format, channels, channels), smallest, smallest,
                          FIRST_TILE);
        }
    }
}

#define WITH_BORDER(test, border)                                                                  \
    { #test ": " border, test, NULL, print_context, border }
#define WITH_EACH_BORDER(test)                                                                     \
    WITH_BORDER(test, "zero"), WITH_BORDER(test, "constant value=-2"),                             \
        WITH_BORDER(test, "reflect"), WITH_BORDER(test, "symmetric"),                              \
        WITH_BORDER(test, "replicate"), WITH_BORDER(test, "circular")

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_EACH_BORDER(every_transform_is_right),
        WITH_EACH_BORDER(merged_pieces_are_right),
        TEST(every_product_is_right),
        TEST(every_tail_is_right),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
