// Requantisation and averaging round exactly, on values that random layers almost never hold.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"

static void check_and_free(test_layer *layer) {
    layer_result expected = reference_run(layer);
    FOR_EACH_ISA(isa) {
        layer_result actual = run_layer(layer, (rig_options){.isa = isa});
        require_close(layer->desc.rank, &actual, &expected, 0);
        result_free(&actual);
    }
    result_free(&expected);
    layer_free(layer);
}

static const int steps[] = {-128, -127, -65, -3, -2, -1, 0, 1, 2, 3, 64, 126, 127};
enum { BIASES = 9, EXPONENTS = 75 };

// With the steps added, the sums reach both ends of int32 and both sides of some ties.
static double bias_for(size_t index, double multiplier) {
    const double biases[BIASES] = {0,
                                   INT32_MAX,
                                   -INT32_MAX,
                                   0x1p30,
                                   -0x1p30,
                                   0.5 / multiplier,
                                   -0.5 / multiplier,
                                   101.5 / multiplier,
                                   -100.5 / multiplier};
    return fmin(fmax(round(biases[index]), -INT32_MAX + 128), INT32_MAX - 127);
}

// Every shift that 32 bits allow, a few more, and two far beyond.
static int exponent_for(size_t index) {
    const int exponent = (int)index - EXPONENTS / 2;
    return index == 0 || index == EXPONENTS - 1 ? 3 * exponent : exponent;
}

// Each channel adds its own bias to the input, and has its own multiplier.
static void check_multipliers(const char *keys, bool depthwise, float input_scale, float fraction) {
    const int channels = BIASES * EXPONENTS;
    const int inputs = depthwise ? channels : 1;
    char notation[200];
    snprintf(notation, sizeof notation, "conv in=1,%zu,%d out=%d groups=%d kernel=1 %s",
             COUNT_OF(steps), inputs, channels, inputs, keys);
    set_context("%s, with scales of %a and %a times powers of 2", notation, input_scale, fraction);
    test_layer layer = layer_with_data(notation);
    layer.desc.in_quant.scale = input_scale;
    for (size_t i = 0; i < layer.input.count; i++) {
        const int step = steps[i / (size_t)inputs];
        layer.input.at[i] = layer.desc.in_quant.zero_point + step;
    }
    array_free(&layer.scales);
    layer.scales = array_new(layer.bias.count);
    for (size_t c = 0; c < layer.bias.count; c++) {
        layer.weights.at[c] = 1;
        layer.scales.at[c] = ldexp(fraction, exponent_for(c / BIASES));
        layer.bias.at[c] = bias_for(c % BIASES, layer.scales.at[c]);
    }
    check_and_free(&layer);
}

static void any_multiplier_rounds_any_sum(void **state) {
    for (int depthwise = 0; depthwise < 2; depthwise++) {
        check_multipliers(*state, depthwise, 1, 1);
        check_multipliers(*state, depthwise, 1, 0.75F);
        check_multipliers(*state, depthwise, 0.9F, 0.7F);
        // The product is 1 - 2^-46, whose 31-bit fraction rounds up to 2^31.
        check_multipliers(*state, depthwise, 1 + 0x1p-23F, 1 - 0x1p-23F);
    }
    clear_context();
}

// A layer of one tap and one channel, which only rescales and clamps its input.
static test_layer rescaling_layer(const char *notation, const double *input, size_t count,
                                  float weight_scale) {
    set_context("%s", notation);
    test_layer layer = layer_with_data(notation);
    for (size_t i = 0; i < count; i++)
        layer.input.at[i] = input[i];
    if (is_convolution(&layer.desc)) {
        layer.weights.at[0] = 1;
        layer.scales.at[0] = weight_scale;
        array_free(&layer.bias);
    }
    return layer;
}

// Holds the reference to known codes, and the library to the reference.
static void check_codes_and_free(test_layer *layer, const double *codes) {
    layer_result result = reference_run(layer);
    for (size_t i = 0; i < result.values.count; i++)
        REQUIRE(result.values.at[i] == codes[i], "output %zu is %g, not %g", i, result.values.at[i],
                codes[i]);
    result_free(&result);
    check_and_free(layer);
    clear_context();
}

// The multiplier becomes a half and one shift, so 1 is rounded up twice. A fraction of 1 and two
// shifts would give 0.
static void a_fraction_that_rounds_up_to_one_is_halved(void **state) {
    (void)state;
    test_layer layer =
        rescaling_layer("conv in=1,6,1 out=1 kernel=1 type=s8 in_quant=1:0 out_quant=4:0 "
                        "requant=double",
                        (const double[]){-3, -2, -1, 1, 2, 5}, 6, 1 - 0x1p-23F);
    layer.desc.in_quant.scale = 1 + 0x1p-23F;
    check_codes_and_free(&layer, (const double[]){-1, -1, 0, 1, 1, 2});
}

static void a_bound_between_two_codes_rounds_as_its_framework_does(void **state) {
    (void)state;
    static const struct {
        const char *keys;
        double codes[2];
    } bounds[] = {
        {"act=relu6 out_quant=0.096:-128", {-128, -66}},
        {"act=relu6 out_quant=0.096:-127", {-127, -64}},
        {"act=relu6 out_quant=0.096:-128 requant=double", {-128, -65}},
        {"act=clamp:-2.5:2.5 out_quant=1:0", {-2, 2}},
        {"act=clamp:-1.5:1.5 out_quant=1:1", {0, 2}},
        {"act=clamp:-2.5:2.5 out_quant=1:0 requant=double", {-3, 3}},
        // Adding the zero point in float32 makes a tie of this.
        {"act=clamp:0:1.499999 out_quant=1:100", {100, 102}},
    };
    const double extremes[] = {-128, 127};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        char notation[160];
        snprintf(notation, sizeof notation, "conv in=1,2,1 out=1 kernel=1 type=s8 in_quant=1:0 %s",
                 bounds[i].keys);
        test_layer layer = rescaling_layer(notation, extremes, 2, 1);
        check_codes_and_free(&layer, bounds[i].codes);
    }
    test_layer pool = rescaling_layer(
        "maxpool in=1,2,1 kernel=1 stride=1 type=s8 in_quant=1:0 act=clamp:-2.5:2.5", extremes, 2,
        1);
    check_codes_and_free(&pool, (const double[]){-3, 3});
}

// The mode is the caller's to set, so the library must not put its own in place.
static void the_rounding_mode_is_left_alone(void **state) {
    (void)state;
    FOR_EACH_TYPE(type) {
        test_layer layer = layer_of_type("conv in=1,6,6,8 out=8 kernel=3 act=relu6", type);
        FOR_EACH_ISA(isa) {
            fesetround(FE_UPWARD);
            layer_result result = run_layer(&layer, (rig_options){.isa = isa});
            volatile float sum = 0x1p-30F;
            sum += 1;
            fesetround(FE_TONEAREST);
            REQUIRE(sum > 1, "sums no longer round up");
            result_free(&result);
        }
        layer_free(&layer);
    }
    clear_context();
}

enum { LEVELS = 7, NUDGES = 3 };

// Each channel's mean is halfway between two codes, or as near as the count allows on either side.
// The input repeats with the window's period, so that every window has the same sum.
static void check_means(const char *type, int rows, int columns, bool global) {
    const int margin = global ? 0 : 2;
    char window[48] = "size=1";
    if (!global)
        snprintf(window, sizeof window, "kernel=%d,%d stride=1", rows, columns);
    char notation[160];
    snprintf(notation, sizeof notation, "avgpool in=1,%d,%d,%d %s %s", rows + margin,
             columns + margin, LEVELS * NUDGES, window, type);
    set_context("%s", notation);
    test_layer layer = layer_parse(notation);
    const int levels[LEVELS] = {0, 1, 126, 127, 128, 253, 254};
    layer.input = array_new(shape_elements(2, &layer.input_shape));
    for (int i = 0; i < (int)layer.input.count; i++) {
        const int pixel = i / (LEVELS * NUDGES);
        const int y = pixel / (columns + margin) % rows;
        const int x = pixel % (columns + margin) % columns;
        const int raised_taps = rows * columns / 2 + i % NUDGES - 1;
        const int level = levels[i / NUDGES % LEVELS];
        layer.input.at[i] = lowest_code(layer.desc.type) + level + (y * columns + x < raised_taps);
    }
    check_and_free(&layer);
}

// A kernel takes up to 256 taps at once; the counts past that take another path.
static void means_round_ties_away_from_zero(void **state) {
    for (int count = 1; count <= 260; count++) {
        int rows = (int)sqrt(count);
        while (count % rows != 0)
            rows--;
        check_means(*state, rows, count / rows, false);
        check_means(*state, rows, count / rows, true);
    }
    clear_context();
}

#define WITH(test, keys)                                                                           \
    { #test ": " keys, test, NULL, print_context, keys }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH(any_multiplier_rounds_any_sum, "type=s8 in_quant=1:0 out_quant=1:-3"),
        WITH(any_multiplier_rounds_any_sum, "type=u8 in_quant=1:128 out_quant=1:131"),
        WITH(any_multiplier_rounds_any_sum, "type=s8 in_quant=1:0 out_quant=1:-3 requant=double"),
        WITH(any_multiplier_rounds_any_sum, "type=u8 in_quant=1:128 out_quant=1:0 requant=double"),
        TEST(a_fraction_that_rounds_up_to_one_is_halved),
        TEST(a_bound_between_two_codes_rounds_as_its_framework_does),
        TEST(the_rounding_mode_is_left_alone),
        WITH(means_round_ties_away_from_zero, "type=s8 in_quant=1:5"),
        WITH(means_round_ties_away_from_zero, "type=u8 in_quant=1:200"),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
