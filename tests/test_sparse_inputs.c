// 1x1 layers skip the zeros of an input that has many, with the same results.
#include <math.h>
#include <string.h>

#include "methods/dense/dense.h"
#include "plan.h"
#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/verify.h"

static test_layer with_zeros(const char *notation, int percent) {
    test_layer layer = layer_of_type(notation, PADFUSE_F32);
    rng random = {1};
    layer_draw_residual(&layer, &random);
    for (size_t i = 0; i < layer.input.count; i++)
        if (rng_between(&random, 0, 99) < percent)
            layer.input.at[i] = i % 2 ? 0.0 : -0.0;
    return layer;
}

// A run that skips zeros lists its pixels in a part of the workspace of their own.
static bool skips_zeros(test_rig *rig) {
    const pf_pass *pass = rig->plan->passes;
    if (!pass->layer->may_skip_zeros || pf_dense_blocking_of(pass)->sparse == 0)
        return false;
    rig_buffers run = rig_lay_out(rig, AGAINST_BACK, 1);
    memset(run.buffers.workspace, 0, run.buffers.workspace_size);
    REQUIRE(padfuse_run(rig->plan, &run.buffers).code == PADFUSE_OK, "the run was refused");
    pf_address first_pixel = 0;
    memcpy(&first_pixel, pf_align(run.buffers.workspace) + pf_dense_blocking_of(pass)->sparse,
           sizeof first_pixel);
    layer_result result = rig_collect(rig, &run);
    result_free(&result);
    return first_pixel != 0;
}

static void check(test_layer *layer, bool should_skip) {
    expectation expected = expectation_of(layer);
    FOR_EACH_ISA(isa)
    for (int way = 0; way < 2; way++) {
        test_rig rig;
        rig_open(&rig, layer,
                 (rig_options){.isa = isa,
                               .input_gaps = way,
                               .output_gaps = way,
                               .residual_in_place = !way,
                               .seed = 7});
        const bool has_kernels = rig.plan->passes->layer->kernels->sparse != NULL;
        REQUIRE(isa != PADFUSE_ISA_AVX2 || has_kernels, "AVX2 has no kernels that skip zeros");
        REQUIRE(skips_zeros(&rig) == (should_skip && has_kernels), "it takes another path");
        verify(&rig, &expected);
        rig_close(&rig);
    }
    result_free(&expected.result);
    layer_free(layer);
    clear_context();
}

static const char *const layers[] = {
    "conv in=1,5,7,64 out=96 kernel=1 act=relu",
    "conv in=2,9,17,33 out=64 kernel=1 act=silu",
    "conv in=1,11,9,150 out=173 kernel=1 stride=2 act=hardswish",
    "conv in=1,19,130 out=80 kernel=1 pad=-1:0",
    "deconv in=1,4,5,40 out=72 kernel=2 stride=2",
};

static void many_zeros_are_skipped_and_a_few_are_not(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        test_layer layer = with_zeros(layers[i], i == 0 ? 100 : 70);
        check(&layer, true);
        layer = with_zeros(layers[i], 10 * (int)(i % 2));
        check(&layer, false);
    }
}

static void a_layer_with_padding_or_few_pixels_skips_none(void **state) {
    (void)state;
    test_layer layer =
        with_zeros("conv in=1,5,7,64 out=96 kernel=1 pad=1 border=constant value=2", 70);
    check(&layer, false);
    layer = with_zeros("conv in=1,3,3,64 out=96 kernel=1", 70);
    check(&layer, false);
}

static void a_nan_is_not_skipped_nor_a_zero_that_meets_infinity(void **state) {
    (void)state;
    test_layer layer = with_zeros(layers[0], 70);
    layer.input.at[70] = NAN;
    check(&layer, true);
    layer = with_zeros(layers[0], 70);
    layer.weights.at[200] = INFINITY;
    check(&layer, false);
}

// A bias of -0 turns the skipping off, and changes no sum that has a product.
static void the_bits_are_those_of_the_tiles(void **state) {
    (void)state;
    test_layer layer = with_zeros(layers[2], 70);
    FOR_EACH_ISA(isa) {
        layer.bias.at[0] = 0;
        layer_result skipping = run_layer(&layer, (rig_options){.isa = isa});
        layer.bias.at[0] = -0.0;
        test_rig rig;
        rig_open(&rig, &layer, (rig_options){.isa = isa});
        REQUIRE(!skips_zeros(&rig), "it still skips zeros");
        layer_result tiled = rig_run(&rig, AGAINST_FRONT, 0);
        require_same_bits(layer.desc.rank, &skipping, &tiled);
        rig_close(&rig);
        result_free(&skipping);
        result_free(&tiled);
    }
    layer_free(&layer);
    clear_context();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(many_zeros_are_skipped_and_a_few_are_not),
        TEST(a_layer_with_padding_or_few_pixels_skips_none),
        TEST(a_nan_is_not_skipped_nor_a_zero_that_meets_infinity),
        TEST(the_bits_are_those_of_the_tiles),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
