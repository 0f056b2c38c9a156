// A caller from an earlier release: its header's growable structs lack their last fields.
#include "padfuse_shorter.h"

#include "guarded_caller.h"

_Static_assert(sizeof(padfuse_desc) <= offsetof(padfuse_desc, round) + 8 &&
                   sizeof(padfuse_weights) == 4 * sizeof(void *) &&
                   sizeof(padfuse_plan_options) == 4 * sizeof(void *) &&
                   sizeof(padfuse_buffers) == 5 * sizeof(void *),
               "the structs must be cut short");

static void a_convolution_is_right(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_CONV);
    REQUIRE_OK(padfuse_set_pads(c.desc, PADFUSE_ORDER_ONNX, (const int64_t[]){1, 0}, 2));
    c.desc->border[0] = PADFUSE_BORDER_REFLECT;
    REQUIRE_OUTPUT(&c, 134, 143, 104, 20);
    caller_free(&c);
}

static void a_transposed_convolution_is_cropped_or_lengthened(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_DECONV);
    REQUIRE_OK(padfuse_crop_to_size(c.desc, &row_shape, (const int64_t[]){4}));
    REQUIRE_OUTPUT(&c, 134, 140, 92, 20);
    REQUIRE_OK(padfuse_crop_to_size(c.desc, &row_shape, (const int64_t[]){6}));
    REQUIRE_OUTPUT(&c, 103, 134, 140, 92, 20, 100);
    caller_free(&c);
}

// Neither `divisor` nor `p` has a default of zero.
static void missing_fields_take_their_defaults(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_AVGPOOL);
    REQUIRE_OUTPUT(&c, 3.5F, 2, -4);
    caller_free(&c);
    c = caller_new(PADFUSE_LPPOOL);
    REQUIRE_OUTPUT(&c, 5, 4, 8);
    caller_free(&c);
}

static void a_frame_is_filled(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_CONV);
    c.desc->pad_before[0] = c.desc->pad_after[0] = 1;
    c.desc->border[0] = PADFUSE_BORDER_CIRCULAR;
    float framed[] = {0, 1, 2, 3, 4, 0};
    const float expected[] = {4, 1, 2, 3, 4, 1};
    const padfuse_strides strides = {6, {1}};
    REQUIRE_OK(padfuse_fill_frame(c.desc, &row_shape, &strides, framed + 1));
    assert_memory_equal(framed, expected, sizeof expected);
    caller_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_convolution_is_right),
        TEST(a_transposed_convolution_is_cropped_or_lengthened),
        TEST(missing_fields_take_their_defaults),
        TEST(a_frame_is_filled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
