// What 8-bit layers refuse, and that they accept everything up to it.
#include <math.h>

#include "support/check.h"
#include "support/layer.h"
#include "support/rig.h"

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
        for (; desc.activation <= PADFUSE_ACT_ELU; desc.activation++)
            REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_UNSUPPORTED, "activation");
    }
}

static void a_residual_needs_residual_quant(void **state) {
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

#define RAW " type=u8 in_quant=1:100"
#define POOL " in=1,4,1 size=1"

static void options_are_refused_where_they_do_not_apply(void **state) {
    (void)state;
    static const struct {
        const char *layer, *field;
        padfuse_code code;
    } refusals[] = {
        {"conv" TWO_TAPS " out_type=s8", "out_type", PADFUSE_INVALID},
        {"conv" TWO_TAPS " weights=u8", "weights", PADFUSE_INVALID},
        {"conv" TWO_TAPS " act=tanh act_quant=1:0", "act_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS " residual_quant=1:0", "residual_quant", PADFUSE_INVALID},
        {"avgpool" POOL " requant=even", "requant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " requant=even", "requant", PADFUSE_INVALID},
        {"maxpool" POOL U8 " requant=even", "requant", PADFUSE_INVALID},
        {"avgpool" POOL U8 " requant=double", "requant", PADFUSE_INVALID},
        {"avgpool" POOL U8 " weights=s8", "weights", PADFUSE_INVALID},
        {"avgpool" POOL U8 " residual_quant=1:0", "residual_quant", PADFUSE_INVALID},
        {"avgpool" POOL RAW " out_type=s32", "out_type", PADFUSE_UNSUPPORTED},
        {"maxpool" POOL RAW " out_type=f32", "out_type", PADFUSE_UNSUPPORTED},
        {"avgpool" POOL RAW " out_quant=0x1p-81:0", "in_quant", PADFUSE_INVALID},
        {"maxpool" POOL U8 " act=tanh act_quant=1:0", "act_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " out_type=s32", "out_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS RAW " out_type=s32 act=relu", "act", PADFUSE_INVALID},
        {"conv" TWO_TAPS RAW " out_type=s32 requant=double", "requant", PADFUSE_INVALID},
        {"conv" TWO_TAPS RAW " out_type=f32 act=tanh", "act", PADFUSE_UNSUPPORTED},
        {"conv" TWO_TAPS RAW " out_type=f32 act_quant=1:0", "act_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS RAW " out_type=f32 residual_quant=1:0", "residual_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS RAW " out_type=s8 out_quant=1:128", "out_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " act=relu act_quant=1:0", "act_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " act=tanh act_quant=-1:0", "act_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " act=tanh act_quant=1:128 out_type=s8", "act_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " residual_quant=nan:0", "residual_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " residual_quant=0x1p81:0", "residual_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS S8 " residual_quant=1:-1 out_type=u8", "residual_quant", PADFUSE_INVALID},
        {"conv" TWO_TAPS U8 " residual_quant=1:0 requant=double", "residual_quant",
         PADFUSE_UNSUPPORTED},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        set_context("%s", refusals[i].layer);
        const padfuse_desc desc = layer_parse(refusals[i].layer).desc;
        REQUIRE_REFUSED(padfuse_check(&desc), refusals[i].code, refusals[i].field);
    }
    clear_context();
}

static void options_are_accepted_up_to_their_limits(void **state) {
    (void)state;
    static const char *const layers[] = {
        "avgpool" POOL RAW " out_quant=0x1p-80:0",
        "conv" TWO_TAPS U8 " residual_quant=0x1p80:255",
        "conv" TWO_TAPS RAW " out_type=s8 out_quant=1:-128 act=tanh act_quant=1:127",
        "conv" TWO_TAPS RAW " out_type=f32 act=clamp:-1:1",
        "maxpool" POOL U8 " act=gelu",
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        set_context("%s", layers[i]);
        const padfuse_desc desc = layer_parse(layers[i]).desc;
        REQUIRE_OK(padfuse_check(&desc));
    }
    clear_context();
}

static void enums_must_be_known(void **state) {
    (void)state;
    const padfuse_desc valid = layer_parse("conv" TWO_TAPS U8).desc;
    padfuse_desc desc = valid;
    desc.out_type = (padfuse_out_type)(PADFUSE_OUT_F32 + 1);
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "out_type");
    desc = valid;
    desc.weight_type = (padfuse_weight_type)(PADFUSE_WEIGHT_U8 + 1);
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "weight_type");
    desc = valid;
    desc.requant = (padfuse_requant)(PADFUSE_REQUANT_EVEN + 1);
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "requant");
    desc = valid;
    desc.type = PADFUSE_S32;
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "type");
}

static padfuse_status try_zero_points(const char *notation, int32_t bias, const int8_t *zero_points,
                                      size_t count) {
    const padfuse_desc desc = layer_parse(notation).desc;
    const int32_t biases[] = {0, bias};
    const float scale = 1;
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, taps, biases);
    weights.scales = &scale;
    weights.scale_count = 1;
    weights.zero_points = zero_points;
    weights.zero_point_count = count;
    padfuse_operator *op = NULL;
    const padfuse_status status = padfuse_operator_create(&desc, &weights, &op);
    padfuse_operator_destroy(op);
    return status;
}

// The second filter becomes 255 and 0.
static void zero_points_count_towards_the_sum(void **state) {
    (void)state;
    const char *layer = "conv" TWO_TAPS U8 " weights=s8";
    const int8_t zeros[] = {0, -128};
    const int32_t highest = INT32_MAX - 255 * ABOVE;
    const int32_t lowest = -INT32_MAX + 255 * BELOW;
    REQUIRE_OK(try_zero_points(layer, highest, zeros, 2));
    REQUIRE_OK(try_zero_points(layer, lowest, zeros, 2));
    REQUIRE_REFUSED(try_zero_points(layer, highest + 1, zeros, 2), PADFUSE_TOO_LARGE, "weights");
    REQUIRE_REFUSED(try_zero_points(layer, lowest - 1, zeros, 2), PADFUSE_TOO_LARGE, "weights");
}

static void zero_points_are_one_or_one_for_each_channel(void **state) {
    (void)state;
    const char *layer = "conv" TWO_TAPS U8 " weights=u8";
    const int8_t zeros[] = {1, 2, 3};
    REQUIRE_OK(try_zero_points(layer, 0, NULL, 0));
    REQUIRE_OK(try_zero_points(layer, 0, zeros, 1));
    REQUIRE_OK(try_zero_points(layer, 0, zeros, 2));
    REQUIRE_REFUSED(try_zero_points(layer, 0, zeros, 0), PADFUSE_INVALID, "zero_point_count");
    REQUIRE_REFUSED(try_zero_points(layer, 0, zeros, 3), PADFUSE_INVALID, "zero_point_count");
    REQUIRE_REFUSED(try_zero_points(layer, 0, NULL, 1), PADFUSE_INVALID, "zero_points");
    REQUIRE_REFUSED(try_zero_points("conv" TWO_TAPS U8, 0, zeros, 1), PADFUSE_INVALID,
                    "zero_points");
}

static void wide_outputs_must_be_aligned_and_apart(void **state) {
    (void)state;
    test_layer layer = layer_with_data("conv" TWO_TAPS RAW " out_type=s32");
    test_rig rig;
    rig_open(&rig, &layer, (rig_options){.isa = PADFUSE_ISA_SCALAR});
    array workspace = array_new(rig.info->workspace_size / sizeof(double) + 1);
    int32_t memory[13] = {0}; // the output has six
    char *const end = (char *)&memory[6];
    padfuse_buffers buffers =
        padfuse_buffers_init(end, memory, workspace.at, rig.info->workspace_size);
    REQUIRE_OK(padfuse_run(rig.plan, &buffers));
    buffers.input = end - 1;
    REQUIRE_REFUSED(padfuse_run(rig.plan, &buffers), PADFUSE_INVALID, "output");
    buffers.input = &memory[12];
    buffers.output = (char *)memory + 1;
    REQUIRE_REFUSED(padfuse_run(rig.plan, &buffers), PADFUSE_INVALID, "output");
    buffers.output = memory;
    buffers.residual = end;
    REQUIRE_REFUSED(padfuse_run(rig.plan, &buffers), PADFUSE_UNSUPPORTED, "residual");
    array_free(&workspace);
    rig_close(&rig);
    layer_free(&layer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sum_must_fit_int32),
        TEST(taps_of_different_phases_do_not_add_up),
        TEST(scales_must_be_finite_and_positive),
        TEST(only_a_float_multiplier_can_overflow),
        TEST(scales_are_one_or_one_for_each_channel),
        TEST(a_table_needs_act_quant),
        TEST(a_residual_needs_residual_quant),
        TEST(options_are_refused_where_they_do_not_apply),
        TEST(options_are_accepted_up_to_their_limits),
        TEST(enums_must_be_known),
        TEST(zero_points_count_towards_the_sum),
        TEST(zero_points_are_one_or_one_for_each_channel),
        TEST(wide_outputs_must_be_aligned_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
