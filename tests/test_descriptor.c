// Defaults, pad lists, and the fields that a descriptor's check refuses.
#include <math.h>

#include "support/check.h"
#include "support/layer.h"

static void only_pools_need_a_stride(void **state) {
    (void)state;
    padfuse_desc conv = padfuse_desc_init(PADFUSE_CONV, 1);
    conv.in_channels = conv.out_channels = 2;
    REQUIRE_REFUSED(padfuse_check(&conv), PADFUSE_INVALID, "kernel");
    conv.kernel[0] = 3;
    REQUIRE_OK(padfuse_check(&conv));
    assert_int_equal(conv.border[0], PADFUSE_BORDER_ZERO);

    padfuse_desc pool = padfuse_desc_init(PADFUSE_MAXPOOL, 1);
    pool.kernel[0] = 3;
    REQUIRE_REFUSED(padfuse_check(&pool), PADFUSE_INVALID, "stride");
    pool.stride[0] = 1;
    REQUIRE_OK(padfuse_check(&pool));
    assert_int_equal(pool.border[0], PADFUSE_BORDER_IGNORE);
}

// A valid layer with one field changed.
#define REQUIRE_CHANGE_REFUSED(notation, field, value, code, name)                                 \
    do {                                                                                           \
        padfuse_desc desc = layer_parse(notation).desc;                                            \
        REQUIRE_OK(padfuse_check(&desc));                                                          \
        desc.field = (value);                                                                      \
        REQUIRE_REFUSED(padfuse_check(&desc), code, name);                                         \
    } while (0)
#define REQUIRE_FIELD_REFUSED(...)                                                                 \
    REQUIRE_CHANGE_REFUSED("conv in=1,8,8,4 out=4 kernel=3 pad=same", __VA_ARGS__)

static void values_outside_an_enum_are_refused(void **state) {
    (void)state;
    REQUIRE_FIELD_REFUSED(kind, 99, PADFUSE_INVALID, "kind");
    REQUIRE_FIELD_REFUSED(type, 99, PADFUSE_INVALID, "type");
    REQUIRE_FIELD_REFUSED(pad_rule[1], 99, PADFUSE_INVALID, "pad_rule");
    REQUIRE_FIELD_REFUSED(border[1], 99, PADFUSE_INVALID, "border");
    REQUIRE_FIELD_REFUSED(round, 99, PADFUSE_INVALID, "round");
    REQUIRE_FIELD_REFUSED(activation, 99, PADFUSE_INVALID, "activation");
    REQUIRE_FIELD_REFUSED(requant, 99, PADFUSE_INVALID, "requant");
    REQUIRE_FIELD_REFUSED(max_isa, 99, PADFUSE_INVALID, "max_isa");
}

static void numbers_out_of_range_are_refused(void **state) {
    (void)state;
    REQUIRE_FIELD_REFUSED(struct_size, 0, PADFUSE_INVALID, "struct_size");
    REQUIRE_FIELD_REFUSED(rank, 0, PADFUSE_INVALID, "rank");
    REQUIRE_FIELD_REFUSED(rank, PADFUSE_MAX_RANK + 1, PADFUSE_INVALID, "rank");
    REQUIRE_FIELD_REFUSED(in_channels, PADFUSE_UNSET, PADFUSE_INVALID, "in_channels");
    REQUIRE_FIELD_REFUSED(out_channels, 0, PADFUSE_INVALID, "out_channels");
    REQUIRE_FIELD_REFUSED(groups, 0, PADFUSE_INVALID, "groups");
    REQUIRE_FIELD_REFUSED(stride[1], -1, PADFUSE_INVALID, "stride");
    REQUIRE_FIELD_REFUSED(stride[1], PADFUSE_MAX_SIZE + 1, PADFUSE_TOO_LARGE, "stride");
    REQUIRE_FIELD_REFUSED(kernel[1], PADFUSE_MAX_SIZE, PADFUSE_TOO_LARGE, "kernel");
    REQUIRE_FIELD_REFUSED(input_hint.size[0], -1, PADFUSE_INVALID, "input_hint");
}

static void fields_that_do_not_apply_are_refused(void **state) {
    (void)state;
    REQUIRE_FIELD_REFUSED(pad_after[1], 1, PADFUSE_INVALID, "pad_after");
    REQUIRE_FIELD_REFUSED(border_value, 1, PADFUSE_INVALID, "border_value");
    REQUIRE_FIELD_REFUSED(divisor, 2, PADFUSE_INVALID, "divisor");
    REQUIRE_FIELD_REFUSED(p, 3, PADFUSE_INVALID, "p");
    REQUIRE_FIELD_REFUSED(adaptive_size[0], 1, PADFUSE_INVALID, "adaptive_size");
    REQUIRE_FIELD_REFUSED(extra[0], 1, PADFUSE_INVALID, "extra");
    REQUIRE_FIELD_REFUSED(clamp_min, 0, PADFUSE_INVALID, "clamp_min");
    REQUIRE_FIELD_REFUSED(clamp_max, 6, PADFUSE_INVALID, "clamp_max");
    REQUIRE_FIELD_REFUSED(leaky_slope, 0.2F, PADFUSE_INVALID, "leaky_slope");
    REQUIRE_FIELD_REFUSED(in_quant.scale, 1, PADFUSE_INVALID, "in_quant");
}

static void pools_refuse_what_does_not_apply(void **state) {
    (void)state;
    static const char pool[] = "avgpool in=1,8,8,4 size=3";
    REQUIRE_CHANGE_REFUSED(pool, in_channels, 0, PADFUSE_INVALID, "in_channels");
    REQUIRE_CHANGE_REFUSED(pool, out_channels, 4, PADFUSE_INVALID, "out_channels");
    REQUIRE_CHANGE_REFUSED(pool, groups, 2, PADFUSE_INVALID, "groups");
    REQUIRE_CHANGE_REFUSED(pool, stride[1], 1, PADFUSE_INVALID, "stride");
    REQUIRE_CHANGE_REFUSED(pool, dilation[1], 2, PADFUSE_INVALID, "dilation");
    REQUIRE_CHANGE_REFUSED(pool, pad_rule[1], PADFUSE_PAD_SAME, PADFUSE_INVALID, "pad");
    REQUIRE_CHANGE_REFUSED(pool, pad_before[1], 1, PADFUSE_INVALID, "pad");
    REQUIRE_CHANGE_REFUSED(pool, pad_after[1], 1, PADFUSE_INVALID, "pad");
    REQUIRE_CHANGE_REFUSED(pool, round, PADFUSE_ROUND_CEIL, PADFUSE_INVALID, "round");
}

static void transposed_layers_refuse_what_does_not_apply(void **state) {
    (void)state;
    static const char deconv[] = "deconv in=1,8,8,4 out=4 kernel=3 stride=2";
    REQUIRE_CHANGE_REFUSED(deconv, border[1], PADFUSE_BORDER_REFLECT, PADFUSE_INVALID, "border");
    REQUIRE_CHANGE_REFUSED(deconv, pad_rule[1], PADFUSE_PAD_CAUSAL, PADFUSE_INVALID, "pad_rule");
    REQUIRE_CHANGE_REFUSED(deconv, extra[1], -1, PADFUSE_INVALID, "extra");
}

static void quantisation_must_suit_the_layer(void **state) {
    (void)state;
    static const char pool[] = "avgpool in=1,8,4 kernel=3 stride=1 border=constant type=u8 "
                               "in_quant=0.5:10";
    REQUIRE_CHANGE_REFUSED(pool, in_quant.zero_point, -1, PADFUSE_INVALID, "in_quant");
    REQUIRE_CHANGE_REFUSED(pool, out_quant.zero_point, 256, PADFUSE_INVALID, "out_quant");
    REQUIRE_CHANGE_REFUSED(pool, out_type, PADFUSE_OUT_S32, PADFUSE_UNSUPPORTED, "out_type");
    REQUIRE_CHANGE_REFUSED(pool, border_value, 246, PADFUSE_INVALID, "border_value");
    REQUIRE_CHANGE_REFUSED(pool, border_value, 0.5F, PADFUSE_INVALID, "border_value");
    REQUIRE_CHANGE_REFUSED(pool, divisor, 2, PADFUSE_UNSUPPORTED, "divisor");
    REQUIRE_CHANGE_REFUSED(pool, kind, PADFUSE_LPPOOL, PADFUSE_UNSUPPORTED, "type");
    REQUIRE_CHANGE_REFUSED(pool, requant, PADFUSE_REQUANT_DOUBLE, PADFUSE_INVALID, "requant");
    REQUIRE_FIELD_REFUSED(requant, PADFUSE_REQUANT_DOUBLE, PADFUSE_INVALID, "requant");
    REQUIRE_FIELD_REFUSED(out_quant.scale, 1, PADFUSE_INVALID, "out_quant");
}

static void nan_activation_parameters_are_refused(void **state) {
    (void)state;
    padfuse_desc desc = layer_parse("conv in=1,8,4 out=4 kernel=3 act=clamp:0:1").desc;
    desc.clamp_max = NAN;
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "clamp_max");
    desc = layer_parse("conv in=1,8,4 out=4 kernel=3 act=leaky:0.5").desc;
    desc.leaky_slope = NAN;
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "leaky_slope");
}

static const int64_t pad_list[] = {1, 2, 3, 4, 5, 6, 7, 8};

static void pad_lists_follow_their_framework(void **state) {
    (void)state;
    static const struct {
        padfuse_pad_order order;
        int rank;
        size_t count;
        int64_t before[PADFUSE_MAX_RANK], after[PADFUSE_MAX_RANK];
    } lists[] = {
        {PADFUSE_ORDER_ONNX, 1, 2, {1}, {2}},
        {PADFUSE_ORDER_ONNX, 2, 1, {1, 1}, {1, 1}},
        {PADFUSE_ORDER_ONNX, 2, 2, {1, 2}, {1, 2}},
        {PADFUSE_ORDER_ONNX, 2, 4, {1, 2}, {3, 4}},
        {PADFUSE_ORDER_ONNX, 3, 6, {1, 2, 3}, {4, 5, 6}},
        {PADFUSE_ORDER_KERAS, 1, 2, {1}, {2}},
        {PADFUSE_ORDER_KERAS, 2, 4, {1, 3}, {2, 4}},
        {PADFUSE_ORDER_KERAS, 3, 3, {1, 2, 3}, {1, 2, 3}},
        {PADFUSE_ORDER_KERAS, 3, 6, {1, 3, 5}, {2, 4, 6}},
        {PADFUSE_ORDER_PYTORCH, 2, 1, {1, 1}, {1, 1}},
        {PADFUSE_ORDER_PYTORCH, 2, 2, {0, 1}, {0, 2}},
        {PADFUSE_ORDER_PYTORCH, 2, 4, {3, 1}, {4, 2}},
        {PADFUSE_ORDER_PYTORCH, 3, 4, {0, 3, 1}, {0, 4, 2}},
        {PADFUSE_ORDER_PYTORCH, 3, 6, {5, 3, 1}, {6, 4, 2}},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        set_context("list %zu", i);
        padfuse_desc desc = padfuse_desc_init(PADFUSE_CONV, lists[i].rank);
        desc.pad_rule[0] = PADFUSE_PAD_SAME;
        desc.pad_before[0] = desc.pad_after[0] = 9;
        REQUIRE_OK(padfuse_set_pads(&desc, lists[i].order, pad_list, lists[i].count));
        assert_int_equal(desc.pad_rule[0], PADFUSE_PAD_EXPLICIT);
        assert_memory_equal(desc.pad_before, lists[i].before, sizeof desc.pad_before);
        assert_memory_equal(desc.pad_after, lists[i].after, sizeof desc.pad_after);
    }
    clear_context();
}

static void wrong_pad_list_changes_nothing(void **state) {
    (void)state;
    static const struct {
        padfuse_pad_order order;
        size_t count;
        const char *field;
    } lists[] = {
        {PADFUSE_ORDER_ONNX, 0, "count"},        {PADFUSE_ORDER_ONNX, 2, "count"},
        {PADFUSE_ORDER_KERAS, 4, "count"},       {PADFUSE_ORDER_PYTORCH, 0, "count"},
        {PADFUSE_ORDER_PYTORCH, 3, "count"},     {PADFUSE_ORDER_PYTORCH, 8, "count"},
        {PADFUSE_ORDER_PYTORCH + 1, 6, "order"},
    };
    padfuse_desc desc = layer_parse("conv in=1,4,4,4,1 out=1 kernel=3 pad=same").desc;
    unsigned char original[sizeof desc];
    memcpy(original, &desc, sizeof desc);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        REQUIRE_REFUSED(padfuse_set_pads(&desc, lists[i].order, pad_list, lists[i].count),
                        PADFUSE_INVALID, lists[i].field);
        assert_memory_equal(&desc, original, sizeof desc);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_pools_need_a_stride),         TEST(values_outside_an_enum_are_refused),
        TEST(numbers_out_of_range_are_refused), TEST(fields_that_do_not_apply_are_refused),
        TEST(pools_refuse_what_does_not_apply), TEST(transposed_layers_refuse_what_does_not_apply),
        TEST(quantisation_must_suit_the_layer), TEST(nan_activation_parameters_are_refused),
        TEST(pad_lists_follow_their_framework), TEST(wrong_pad_list_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
