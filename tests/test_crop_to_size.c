// padfuse_crop_to_size follows the output_shape rule of ONNX's ConvTranspose.
#include "support/check.h"
#include "support/layer.h"

static void crops_follow_the_onnx_rule(void **state) {
    (void)state;
    static const struct {
        const char *layer;
        int64_t size[3], before[3], after[3];
    } cases[] = {
        // Uncropped, these have 11 outputs.
        {"deconv in=1,5,1 out=1 kernel=3 stride=2", {11}, {0}, {0}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2", {10}, {1}, {0}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2", {1}, {5}, {5}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2 pad=valid", {8}, {2}, {1}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2 pad=same_lower", {8}, {2}, {1}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2 pad=same", {8}, {1}, {2}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2 pad=same", {7}, {2}, {2}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2 pad=0:4", {9}, {1}, {1}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2", {14}, {0}, {-3}},
        {"deconv in=1,5,1 out=1 kernel=3 stride=2 pad=same", {12}, {0}, {-1}},
        // 9 by 7, and 16 by 9 by 4.
        {"deconv in=1,3,3,1 out=2 kernel=3 stride=3,2", {10, 8}, {0, 0}, {-1, -1}},
        {"deconv in=1,4,3,2,1 out=1 kernel=3,4,2 stride=3,2,2 dilation=2,1,1 extra=2,1,0 "
         "pad=same_lower,same,valid",
         {11, 6, 4},
         {3, 1, 0},
         {2, 2, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_context("%s, to %d", cases[i].layer, (int)cases[i].size[0]);
        test_layer layer = layer_parse(cases[i].layer);
        padfuse_geometry geometry;
        REQUIRE_OK(padfuse_crop_to_size(&layer.desc, &layer.input_shape, cases[i].size));
        REQUIRE_OK(padfuse_resolve(&layer.desc, &layer.input_shape, &geometry));
        for (int axis = 0; axis < layer.desc.rank; axis++) {
            assert_int_equal(layer.desc.pad_rule[axis], PADFUSE_PAD_EXPLICIT);
            assert_int_equal(geometry.pad_before[axis], cases[i].before[axis]);
            assert_int_equal(geometry.pad_after[axis], cases[i].after[axis]);
            assert_int_equal(geometry.output.size[axis], cases[i].size[axis]);
        }
    }
    clear_context();
}

// The fault is on the last axis, so that a half-finished call would show on the first.
static void refusal_leaves_the_descriptor_alone(void **state) {
    (void)state;
    static const struct {
        const char *layer;
        int64_t width;
        padfuse_code code;
        const char *field;
    } cases[] = {
        {"conv in=1,5,5,1 out=1 kernel=3", 3, PADFUSE_INVALID, "kind"},
        {"maxpool in=1,5,5,1 kernel=3 stride=1", 3, PADFUSE_INVALID, "kind"},
        {"deconv in=1,5,5,1 out=1 kernel=3 pad=same", 0, PADFUSE_INVALID, "size"},
        {"deconv in=1,5,5,1 out=1 kernel=3", -1, PADFUSE_INVALID, "size"},
        {"deconv in=1,5,5,1 out=1 kernel=3", PADFUSE_MAX_SIZE + 1, PADFUSE_TOO_LARGE, "size"},
        {"deconv in=1,5,5,1 out=1 kernel=3 stride=1,1000000000", 1, PADFUSE_TOO_LARGE, "size"},
        {"deconv in=1,5,5,1 out=1 kernel=3 stride=1,0", 3, PADFUSE_INVALID, "stride"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_context("%s", cases[i].layer);
        test_layer layer = layer_parse(cases[i].layer);
        unsigned char before[sizeof layer.desc];
        memcpy(before, &layer.desc, sizeof before);
        const int64_t size[] = {2, cases[i].width};
        REQUIRE_REFUSED(padfuse_crop_to_size(&layer.desc, &layer.input_shape, size), cases[i].code,
                        cases[i].field);
        assert_memory_equal(before, &layer.desc, sizeof before);
    }
    clear_context();
}

static void null_pointers_are_refused(void **state) {
    (void)state;
    test_layer layer = layer_parse("deconv in=1,5,1 out=1 kernel=3");
    const int64_t size = 5;
    REQUIRE_REFUSED(padfuse_crop_to_size(NULL, &layer.input_shape, &size), PADFUSE_INVALID, "desc");
    REQUIRE_REFUSED(padfuse_crop_to_size(&layer.desc, NULL, &size), PADFUSE_INVALID, "shape");
    REQUIRE_REFUSED(padfuse_crop_to_size(&layer.desc, &layer.input_shape, NULL), PADFUSE_INVALID,
                    "size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(crops_follow_the_onnx_rule),
        TEST(refusal_leaves_the_descriptor_alone),
        TEST(null_pointers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
