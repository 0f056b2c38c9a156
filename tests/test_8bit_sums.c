// 8-bit sums stay exact at the limits of each algorithm, which random data does not approach.
#include <stdio.h>

#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"

typedef struct {
    char text[64];
} kernel_name;

static bool is_winograd(kernel_name kernel) {
    return strncmp(kernel.text, "winograd", strlen("winograd")) == 0;
}

// Every channel's weights add up to `total`, in the largest steps that int8 has.
static void fill_weights(test_layer *layer, int64_t total) {
    const padfuse_desc *desc = &layer->desc;
    const size_t terms = kernel_taps(desc) * (size_t)(desc->in_channels / desc->groups);
    layer->weights = array_new(terms * (size_t)desc->out_channels);
    for (size_t first = 0; first < layer->weights.count; first += terms) {
        int64_t left = total;
        for (size_t i = 0; i < terms; i++) {
            const int64_t at_most = left > INT8_MAX ? INT8_MAX : left;
            const int64_t weight = left < INT8_MIN ? INT8_MIN : at_most;
            layer->weights.at[first + i] = (double)weight;
            left -= weight;
        }
        REQUIRE(left == 0, "the layer has too few weights");
    }
}

// The input is one code throughout. The bias cancels the sum but for the channel's number and the
// multiplier is 1, so an error in the sum's last bit shows.
static kernel_name check_uniform(test_layer layer, padfuse_isa isa, int code, int64_t total) {
    const size_t channels = (size_t)layer.desc.out_channels;
    fill_weights(&layer, total);
    layer.input = array_new(shape_elements(layer.desc.rank, &layer.input_shape));
    for (size_t i = 0; i < layer.input.count; i++)
        layer.input.at[i] = code;
    layer.bias = array_new(channels);
    for (size_t c = 0; c < channels; c++)
        layer.bias.at[c] = (double)((int64_t)c - total * (code - layer.desc.in_quant.zero_point));
    layer.scales = array_new(1);
    layer.scales.at[0] = 1;

    test_rig rig;
    rig_open(&rig, &layer, (rig_options){.isa = isa});
    kernel_name kernel;
    snprintf(kernel.text, sizeof kernel.text, "%s", rig.info->kernel);
    layer_result result = rig_run(&rig, AGAINST_BACK, 0);
    for (size_t i = 0, c = 0; i < result.values.count; i++, c = c + 1 < channels ? c + 1 : 0)
        REQUIRE(result.values.at[i] == layer.desc.out_quant.zero_point + (double)c,
                "code %d, weights of %lld in all: output %zu is %g", code, (long long)total, i,
                result.values.at[i]);
    result_free(&result);
    rig_close(&rig);
    layer_free(&layer);
    return kernel;
}

static kernel_name check_both_ends(test_layer layer, padfuse_isa isa, int64_t total) {
    check_uniform(layer, isa, lowest_code(layer.desc.type), total);
    return check_uniform(layer, isa, highest_code(layer.desc.type), total);
}

// A scheme is exact while the weights add up to less than a power of two that depends on it.
static void winograd_is_exact_on_both_sides_of_its_limit(void **state) {
    FOR_EACH_ISA(isa) {
        int limits_met = 0;
        for (int64_t limit = 1 << 17; limit <= 1 << 22; limit *= 2) {
            char notation[160];
            snprintf(notation, sizeof notation, "conv in=1,50,50,%d out=16 kernel=3 %s",
                     (int)(limit / 127 / 9 + 1), (const char *)*state);
            set_context("%s", notation);
            test_layer layer = layer_parse(notation);
            // The hint stays large, so that the largest tiles pay.
            layer.desc.hint_is_exact = 1;
            layer.input_shape.size[0] = layer.input_shape.size[1] = 4;
            for (int sign = -1; sign <= 1; sign += 2) {
                const kernel_name under = check_both_ends(layer, isa, sign * (limit - 1));
                const kernel_name over = check_both_ends(layer, isa, sign * limit);
                limits_met += is_winograd(under) && strcmp(under.text, over.text) != 0;
            }
        }
        REQUIRE(limits_met > 0 || has_dot_products(isa), "%s met no limit", padfuse_isa_name(isa));
    }
    clear_context();
}

static void push_to_the_ends(array values, int low, int high) {
    for (size_t i = 0; i < values.count; i++)
        values.at[i] = 2 * values.at[i] < low + high ? low : high;
}

// Mixed signs make the largest transformed values, which have 16 bits.
static void winograd_transforms_hold_extreme_codes(void **state) {
    const char *const shapes[] = {
        "conv in=1,24,24,32 out=16 kernel=3 pad=1",
        "conv in=1,16,16,32 out=16 kernel=5 pad=2",
        "conv in=1,6,8,8,32 out=16 kernel=3 pad=1",
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        char notation[160];
        snprintf(notation, sizeof notation, "%s %s", shapes[i], (const char *)*state);
        set_context("%s", notation);
        test_layer layer = layer_with_data(notation);
        push_to_the_ends(layer.input, lowest_code(layer.desc.type), highest_code(layer.desc.type));
        push_to_the_ends(layer.weights, INT8_MIN, INT8_MAX);
        for (size_t c = 0; c < layer.scales.count; c++)
            layer.scales.at[c] /= 8; // or most outputs would saturate
        layer_result expected = reference_run(&layer);
        FOR_EACH_ISA(isa) {
            layer_result actual = run_layer(&layer, (rig_options){.isa = isa});
            require_close(layer.desc.rank, &actual, &expected, 0);
            result_free(&actual);
        }
        result_free(&expected);
        layer_free(&layer);
    }
    clear_context();
}

static bool adds_in_floats(kernel_name kernel) {
    return has_word(kernel.text, "depthwise") && !has_word(kernel.text, "dot");
}

// The depthwise kernels that add in float32 hand longer windows to other ones.
static void long_depthwise_windows_are_exact(void **state) {
    const int lengths[] = {512, 514, 515, 600, 1100};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const int64_t taps = lengths[i];
        char notation[160];
        snprintf(notation, sizeof notation, "conv in=1,%d,19 out=19 groups=19 kernel=%d %s",
                 lengths[i] + 8, lengths[i], (const char *)*state);
        set_context("%s", notation);
        const test_layer layer = layer_parse(notation);
        FOR_EACH_ISA(isa) {
            check_both_ends(layer, isa, taps * INT8_MAX);
            check_both_ends(layer, isa, taps * INT8_MIN);
            const kernel_name kernel = check_both_ends(layer, isa, taps * INT8_MIN + 1);
            if (strcmp(kernel.text, "depthwise-dot") != 0)
                assert_int_equal(adds_in_floats(kernel), taps <= 514);
        }
    }
    clear_context();
}

#define WITH(test, quantisation)                                                                   \
    { #test ": " quantisation, test, NULL, print_context, quantisation }
#define WITH_EXTREME_ZERO_POINTS(test)                                                             \
    WITH(test, "type=s8 in_quant=1:127 out_quant=1:0"),                                            \
        WITH(test, "type=u8 in_quant=1:0 out_quant=1:128 requant=double")

// Sums of the largest inputs reach 2^24 with weights of just this total.
static void long_depthwise_windows_are_exact_on_both_sides_of_their_limit(void **state) {
    static const char *const shapes[] = {"in=1,640,40 out=40 groups=40",
                                         "in=1,640,3 out=3 groups=3", "in=1,640,3 out=9 groups=3"};
    const int64_t limit = (1 << 24) / 255;
    FOR_EACH_ISA(isa) {
        bool met_limit = false;
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            char notation[160];
            snprintf(notation, sizeof notation, "conv %s kernel=601 %s", shapes[i],
                     (const char *)*state);
            set_context("%s", notation);
            const test_layer layer = layer_parse(notation);
            met_limit |= adds_in_floats(check_both_ends(layer, isa, limit));
            assert_false(adds_in_floats(check_both_ends(layer, isa, limit + 1)));
        }
        REQUIRE(met_limit, "%s met no limit", padfuse_isa_name(isa));
    }
    clear_context();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_EXTREME_ZERO_POINTS(winograd_is_exact_on_both_sides_of_its_limit),
        WITH_EXTREME_ZERO_POINTS(winograd_transforms_hold_extreme_codes),
        WITH_EXTREME_ZERO_POINTS(long_depthwise_windows_are_exact),
        WITH_EXTREME_ZERO_POINTS(long_depthwise_windows_are_exact_on_both_sides_of_their_limit),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
