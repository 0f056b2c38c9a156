// What 8-bit layers refuse, and that they accept everything up to it.
#include <math.h>

#include "support/check.h"
#include "support/layer.h"

#define S8 " type=s8 in_quant=1:-28 out_quant=1:0"
#define U8 " type=u8 in_quant=1:100 out_quant=1:0"
#define TWO_TAPS " in=1,4,1 out=2 kernel=2"

enum { ABOVE = 155, BELOW = 100 }; // how far a code of either type can be from its zero point

static const int8_t taps[2][2] = {{0, 0}, {127, -128}};

static padfuse_status try_create(const char *notation, int32_t bias, const float *scales,
                                 size_t scale_count) {
    set_context("%s, with a bias of %d", notation, (int)bias);
    const padfuse_desc desc = layer_parse(notation).desc;
    const int32_t biases[] = {0, bias};
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, taps, biases);
    weights.scales = scales;
    weights.scale_count = scale_count;
    padfuse_operator *op = NULL;
    const padfuse_status status = padfuse_operator_create(&desc, &weights, &op);
    assert_int_equal(op != NULL, status.code == PADFUSE_OK);
    padfuse_operator_destroy(op);
    return status;
}

static void check_bias_limits(const char *notation, int32_t most_added, int32_t most_taken) {
    const float scale = 1;
    const int32_t highest = INT32_MAX - most_added;
    const int32_t lowest = -INT32_MAX + most_taken;
    REQUIRE_OK(try_create(notation, highest, &scale, 1));
    REQUIRE_OK(try_create(notation, lowest, &scale, 1));
    REQUIRE_REFUSED(try_create(notation, highest + 1, &scale, 1), PADFUSE_TOO_LARGE, "weights");
    REQUIRE_REFUSED(try_create(notation, lowest - 1, &scale, 1), PADFUSE_TOO_LARGE, "weights");
    clear_context();
}

static void sum_must_fit_int32(void **state) {
    (void)state;
    const char *const layers[] = {"conv" TWO_TAPS S8, "conv" TWO_TAPS U8, "deconv" TWO_TAPS S8};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        check_bias_limits(layers[i], 127 * ABOVE + 128 * BELOW, 127 * BELOW + 128 * ABOVE);
}

static void taps_of_different_phases_do_not_add_up(void **state) {
    (void)state;
    check_bias_limits("deconv" TWO_TAPS " stride=2" U8, 127 * ABOVE, 128 * ABOVE);
}

static void scales_must_be_finite_and_positive(void **state) {
    (void)state;
    const float bad[] = {0, -0.0F, -1, INFINITY, -INFINITY, NAN};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const float scales[] = {1, bad[i]};
        REQUIRE_REFUSED(try_create("conv" TWO_TAPS S8, 0, scales, 2), PADFUSE_INVALID, "scales");
        REQUIRE_REFUSED(try_create("deconv" TWO_TAPS U8 " requant=double", 0, &bad[i], 1),
                        PADFUSE_INVALID, "scales");
        padfuse_desc desc = layer_parse("conv" TWO_TAPS S8).desc;
        desc.in_quant.scale = bad[i];
        REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "in_quant");
        desc.in_quant.scale = 1;
        desc.out_quant.scale = bad[i];
        REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "out_quant");
    }
    clear_context();
}

static void only_a_float_multiplier_can_overflow(void **state) {
    (void)state;
    const float scale = 1e30F;
#define HUGE_RATIO "conv" TWO_TAPS " type=s8 in_quant=1:0 out_quant=1e-30:0"
    REQUIRE_REFUSED(try_create(HUGE_RATIO, 0, &scale, 1), PADFUSE_INVALID, "scales");
    REQUIRE_OK(try_create(HUGE_RATIO " requant=double", 0, &scale, 1));
    clear_context();
}

static void scales_are_one_or_one_for_each_channel(void **state) {
    (void)state;
    const char *layer = "conv" TWO_TAPS S8;
    const float scales[] = {1, 1, 1};
    REQUIRE_OK(try_create(layer, 0, scales, 1));
    REQUIRE_OK(try_create(layer, 0, scales, 2));
    REQUIRE_REFUSED(try_create(layer, 0, scales, 0), PADFUSE_INVALID, "scale_count");
    REQUIRE_REFUSED(try_create(layer, 0, scales, 3), PADFUSE_INVALID, "scale_count");
    REQUIRE_REFUSED(try_create(layer, 0, NULL, 1), PADFUSE_INVALID, "scales");
    clear_context();
}

static void a_table_needs_act_quant(void **state) {
    (void)state;
    const char *const layers[] = {"conv" TWO_TAPS S8, "deconv" TWO_TAPS U8,
                                  "avgpool in=1,4,1 size=1 type=u8 in_quant=1:0"};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        padfuse_desc desc = layer_parse(layers[i]).desc;
        for (; desc.activation <= PADFUSE_ACT_CLAMP; desc.activation++)
            REQUIRE_OK(padfuse_check(&desc));
        for (; desc.activation <= PADFUSE_ACT_GELU; desc.activation++)
            REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_UNSUPPORTED, "activation");
    }
}

static void residual_is_refused(void **state) {
    (void)state;
    const test_layer layer = layer_parse("conv" TWO_TAPS S8);
    const float scale = 1;
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, taps, NULL);
    weights.scales = &scale;
    weights.scale_count = 1;
    padfuse_operator *op;
    padfuse_plan *plan;
    REQUIRE_OK(padfuse_operator_create(&layer.desc, &weights, &op));
    REQUIRE_OK(padfuse_plan_create(op, &layer.input_shape, NULL, &plan));

    const int8_t input[4] = {0};
    const int8_t residual[6] = {0};
    int8_t output[6];
    const size_t size = padfuse_plan_get_info(plan)->workspace_size;
    array workspace = array_new(size / sizeof(double) + 1);
    padfuse_buffers buffers = padfuse_buffers_init(input, output, workspace.at, size);
    REQUIRE_OK(padfuse_run(plan, &buffers));
    buffers.residual = residual;
    REQUIRE_REFUSED(padfuse_run(plan, &buffers), PADFUSE_UNSUPPORTED, "residual");
    array_free(&workspace);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sum_must_fit_int32),
        TEST(taps_of_different_phases_do_not_add_up),
        TEST(scales_must_be_finite_and_positive),
        TEST(only_a_float_multiplier_can_overflow),
        TEST(scales_are_one_or_one_for_each_channel),
        TEST(a_table_needs_act_quant),
        TEST(residual_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
