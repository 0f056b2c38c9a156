// Masks, counts and difference filters are summed exactly, without being asked.
#include "support/census.h"
#include "support/check.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"

static const char *const layers[] = {
    "conv in=1,24,24,16 out=16 kernel=3 pad=1",
    "deconv in=1,12,12,32 out=32 kernel=6 stride=2",
    "conv in=1,3000,1 out=1 kernel=401 pad=same",
};

static double all_ones(size_t i) {
    (void)i;
    return 1;
}

static double few_fractions(size_t i) {
    return ((double)(i * 7 % 11) - 5) / 8;
}

static double many_whole_numbers(size_t i) {
    return (double)(i * 37 % 101) - 50;
}

// Ones, with a hole.
static void draw_mask(test_layer *layer) {
    for (size_t i = 0; i < layer->input.count; i++)
        layer->input.at[i] = i < layer->input.count / 4 || i > layer->input.count / 4 * 3;
    array_free(&layer->bias);
}

static bool runs_fast(const test_layer *layer, padfuse_isa isa) {
    test_rig rig;
    rig_open(&rig, layer, (rig_options){.isa = isa});
    const bool is_fast = is_fast_algorithm(rig.info->kernel);
    rig_close(&rig);
    return is_fast;
}

static void check_exact(const test_layer *layer) {
    layer_result expected = reference_run(layer);
    FOR_EACH_ISA(isa) {
        for (int hint_is_exact = 0; hint_is_exact < 2; hint_is_exact++) {
            test_layer hinted = *layer;
            hinted.desc.hint_is_exact = hint_is_exact;
            layer_result actual = run_layer(&hinted, (rig_options){.isa = isa});
            for (size_t i = 0; i < expected.values.count; i++)
                REQUIRE(actual.values.at[i] == expected.values.at[i], "output %zu is %g, not %g", i,
                        actual.values.at[i], expected.values.at[i]);
            result_free(&actual);
        }
    }
    result_free(&expected);
}

static void plain_weights_take_a_direct_sum(void **state) {
    (void)state;
    double (*const patterns[])(size_t) = {all_ones, few_fractions, many_whole_numbers};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        test_layer layer = layer_of_type(layers[i], PADFUSE_F32);
        FOR_EACH_ISA(isa) {
            REQUIRE(runs_fast(&layer, isa), "even learned weights take a direct sum");
        }
        draw_mask(&layer);
        for (size_t pattern = 0; pattern < COUNT_OF(patterns); pattern++) {
            for (size_t w = 0; w < layer.weights.count; w++)
                layer.weights.at[w] = patterns[pattern](w);
            check_exact(&layer);
        }
        layer_free(&layer);
    }
    clear_context();
}

// The last weight decides, so all must have been read.
static void sixteen_magnitudes_are_few_and_seventeen_are_not(void **state) {
    (void)state;
    test_layer layer = layer_of_type(layers[0], PADFUSE_F32);
    for (size_t w = 0; w < layer.weights.count; w++)
        layer.weights.at[w] = (double)(w % 16) / (w % 3 == 0 ? -32 : 32);
    FOR_EACH_ISA(isa) {
        layer.weights.at[layer.weights.count - 1] = 0;
        assert_false(runs_fast(&layer, isa));
        layer.weights.at[layer.weights.count - 1] = 0.75;
        assert_true(runs_fast(&layer, isa));
    }
    layer_free(&layer);
    clear_context();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(plain_weights_take_a_direct_sum),
        TEST(sixteen_magnitudes_are_few_and_seventeen_are_not),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
