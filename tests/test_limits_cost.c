// Below the limits, time and memory follow the real work. A layer here that cost what its numbers
// suggest would meet the caps.
#include <math.h>
#include <stdio.h>

#include "support/caps.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"
#include "support/stored_weights.h"

#define S8 " type=s8 in_quant=0.5:3 out_quant=0.5:3"

enum { ZERO, CONSTANT, REFLECT, SYMMETRIC, REPLICATE, CIRCULAR, IGNORE, BORDERS };
static const char *const borders[BORDERS] = {
    "zero", "constant value=2", "reflect", "symmetric", "replicate", "circular", "ignore"};

// The text stays in the context.
static test_layer layer_of(const char *first, const char *second, int border) {
    char text[256];
    snprintf(text, sizeof text, "%s %s border=%s", first, second, borders[border]);
    set_context("%s", text);
    return layer_with_data(text);
}

static void require_reference_result(const test_layer *layer) {
    layer_result expected = reference_run(layer);
    FOR_EACH_ISA(isa) {
        layer_result actual = run_layer(layer, (rig_options){.isa = isa});
        require_close(layer->desc.rank, &actual, &expected, notation_tolerance(layer, &expected));
        result_free(&actual);
    }
    result_free(&expected);
}

static void windows_that_repeat_the_input_match_the_reference(void **state) {
    (void)state;
    static const char *const kinds[] = {"maxpool", "avgpool", "lppool", "lppool", "avgpool"};
    static const char *const options[] = {"", "", " p=1", " p=3", S8};
    static const char *const windows[] = {
        "in=1,5,2 kernel=301 stride=7 pad=320:330 round=ceil_keep",
        "in=1,1,2 kernel=260 stride=3 dilation=2 pad=530:3",
        "in=1,7,2 kernel=290 stride=2 dilation=3 pad=880:-2",
        "in=1,3,4,2 kernel=17,23 stride=2,3 dilation=1,2 pad=14:9,-1:50 round=ceil",
        "in=1,2,1,3,2 kernel=9,6,14 stride=3 pad=7",
    };
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(windows) * BORDERS; i++) {
        const size_t kind = i % COUNT_OF(kinds);
        char rest[128];
        snprintf(rest, sizeof rest, "%s%s", windows[i / COUNT_OF(kinds) / BORDERS], options[kind]);
        test_layer layer = layer_of(kinds[kind], rest, (int)(i / COUNT_OF(kinds) % BORDERS));
        // The first of equal values wins, and the last NaN.
        layer.wants_indices = layer.desc.kind == PADFUSE_MAXPOOL;
        for (size_t j = 0; j < layer.input.count && layer.wants_indices; j++)
            layer.input.at[j] = j % 2 == 0 ? NAN : 3;
        require_reference_result(&layer);
        layer_free(&layer);
    }
    clear_context();
}

static void pools_of_two_billion_taps_read_only_their_input(void **state) {
    (void)state;
    // Whole periods of every mirrored border, so every output is the same to within the tolerance.
    const char *const window = "in=1,2,3,1 kernel=32768,65532 stride=1 pad=same";
    const double input[] = {1, 8, 3, 5, 4, 3};
    const double averages[BORDERS] = {
        [ZERO] = 0,      [CONSTANT] = 2, [REFLECT] = 4.5, [SYMMETRIC] = 4,
        [REPLICATE] = 3, [CIRCULAR] = 4, [IGNORE] = 4};
    for (int i = 0; i < 2 * BORDERS; i++) {
        const bool is_max = i >= BORDERS;
        test_layer layer = layer_of(is_max ? "maxpool" : "avgpool", window, i % BORDERS);
        memcpy(layer.input.at, input, sizeof input);
        layer.wants_indices = is_max;
        layer_result result = run_layer(&layer, (rig_options){.isa = PADFUSE_ISA_SCALAR});
        for (size_t j = 0; j < COUNT_OF(input); j++)
            REQUIRE(is_max ? result.values.at[j] == 8 && result.indices.at[j] == 1
                           : fabs(result.values.at[j] - averages[i]) < 1e-3,
                    "output %zu is %g", j, result.values.at[j]);
        result_free(&result);
        layer_free(&layer);
    }
    clear_context();
}

typedef struct {
    size_t plan, workspace, spans;
} footprint;

static footprint footprint_of(const test_layer *layer) {
    padfuse_operator *op;
    padfuse_plan *plan;
    footprint sizes;
    REQUIRE_OK(create_operator(layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op));
    REQUIRE_OK(padfuse_plan_size(op, &layer->input_shape, &sizes.plan));
    REQUIRE_OK(padfuse_plan_create(op, &layer->input_shape, NULL, &plan));
    sizes.workspace = padfuse_plan_get_info(plan)->workspace_size;
    sizes.spans = padfuse_plan_get_spans(plan, 0, 0, NULL, 0);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    return sizes;
}

static void memory_does_not_follow_the_pad_or_the_length(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,1000,4 out=4 kernel=7",
        ("conv in=1,1000,4 out=4 kernel=7 dilation=3" S8),
        "conv in=1,1000,4 out=4 groups=4 kernel=7",
        "conv in=1,1000,4 out=4 groups=4 kernel=7 dilation=3",
        "maxpool in=1,1000,4 kernel=7 stride=1",
        "avgpool in=1,1000,4 kernel=31 stride=1",
        "maxpool in=1,1000,4 kernel=300 stride=1",
    };
    for (size_t i = 0; i < COUNT_OF(layers) * BORDERS; i++) {
        const int border = (int)(i % BORDERS);
        if (border == IGNORE && layers[i / BORDERS][0] == 'c')
            continue;
        test_layer layer = layer_of(layers[i / BORDERS], "pad=400", border);
        const footprint usual = footprint_of(&layer);
        layer.desc.pad_before[0] = layer.desc.pad_after[0] = 100000;
        const footprint padded = footprint_of(&layer);
        layer.input_shape.size[0] = 100000000;
        const footprint longer = footprint_of(&layer);
        assert_true(padded.plan <= usual.plan && longer.plan <= usual.plan);
        assert_in_range(padded.workspace, 1, 256 << 10);
        assert_in_range(longer.workspace, 1, 256 << 10);
        layer_free(&layer);
    }
    clear_context();
}

static void plan_of_the_longest_window_is_small(void **state) {
    (void)state;
    for (int border = 0; border < BORDERS; border++) {
        test_layer layer = layer_of("avgpool in=1,3,1", "kernel=1048576 stride=1 pad=full", border);
        const footprint sizes = footprint_of(&layer);
        assert_in_range(sizes.plan, 1, 4096);
        assert_int_equal(sizes.spans, PADFUSE_MAX_KERNEL + 2);
        layer_free(&layer);
    }
    clear_context();
}

static void mirrored_spans_are_counted_without_visiting_them(void **state) {
    (void)state;
    test_layer layer = layer_of("maxpool in=1,5,1 kernel=1 stride=1", "pad=1000000000" S8, REFLECT);
    for (int i = 0; i < 100; i++)
        assert_int_equal(footprint_of(&layer).spans, 2000000001);
    layer_free(&layer);
    clear_context();
}

static void workspace_does_not_follow_a_stride(void **state) {
    (void)state;
    test_layer layer =
        layer_of("maxpool in=1,17,9,2 kernel=17", "stride=1,5000 pad=0,10004", CIRCULAR);
    require_reference_result(&layer);
    layer.desc.stride[1] = 100000000;
    layer.desc.pad_before[1] = layer.desc.pad_after[1] = 2000000000;
    assert_in_range(footprint_of(&layer).workspace, 1, 256 << 10);
    layer_free(&layer);
    clear_context();
}

static void long_depthwise_kernel_takes_few_columns_at_a_time(void **state) {
    (void)state;
    test_layer layer =
        layer_of("conv in=1,300,2 out=2 groups=2", "kernel=9000 stride=5 pad=same", REPLICATE);
    require_reference_result(&layer);
    layer.input_shape.size[0] = 100000;
    assert_in_range(footprint_of(&layer).workspace, 1, 256 * 9000);
    layer_free(&layer);
    clear_context();
}

static void outputs_between_the_most_phases_are_found_directly(void **state) {
    (void)state;
    const size_t dilation = 15;
    test_layer layer =
        layer_with_data("deconv in=1,1,1 out=1 kernel=65536 stride=99991 dilation=15");
    layer_result result = run_layer(&layer, (rig_options){.isa = PADFUSE_ISA_SCALAR});
    assert_int_equal(result.values.count, (PADFUSE_MAX_PHASES - 1) * dilation + 1);
    for (size_t i = 0; i < result.values.count; i++) {
        const double product =
            i % dilation == 0 ? layer.input.at[0] * layer.weights.at[i / dilation] : 0;
        REQUIRE(fabs(result.values.at[i] - layer.bias.at[0] - product) < 1e-6, "output %zu", i);
    }
    result_free(&result);
    layer_free(&layer);
}

static void phases_of_one_shape_share_a_search(void **state) {
    (void)state;
    // Along the last axis, every other phase is longer than the one before.
    const padfuse_desc desc =
        layer_parse("deconv in=1,9,9,9,2 out=2 kernel=1267,1267,15 stride=181,181,2").desc;
    REQUIRE_OK(padfuse_check(&desc));
}

static void weights_are_not_read_before_their_memory_is_granted(void **state) {
    (void)state;
    static const float scale = 1;
    padfuse_desc desc = layer_parse("conv in=1,9,4096 out=4096 kernel=9" S8).desc;
    cap_allocator(&desc);
    guarded lone = guarded_new(1, AGAINST_BACK, 0);
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, lone.data, NULL);
    weights.scales = &scale;
    weights.scale_count = 1;
    padfuse_operator *op = NULL;
    REQUIRE_REFUSED(padfuse_operator_create(&desc, &weights, &op), PADFUSE_NO_MEMORY, "allocate");
    guarded_free(&lone, "weights");
}

static void frame_that_is_ignored_is_not_visited(void **state) {
    (void)state;
    padfuse_desc desc = layer_parse("maxpool in=1,1,1,1 kernel=1 stride=1" S8).desc;
    const int64_t pad = sizeof(size_t) == 4 ? 1 << 14 : 1 << 24;
    REQUIRE_OK(padfuse_set_pads(&desc, PADFUSE_ORDER_ONNX, &pad, 1));
    const padfuse_strides strides = {0, {2 * pad + 1, 1}};
    int8_t pixel = 7;
    REQUIRE_OK(padfuse_fill_frame(&desc, &(padfuse_shape){1, {1, 1}, 1}, &strides, &pixel));
    assert_int_equal(pixel, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(windows_that_repeat_the_input_match_the_reference),
        TEST(pools_of_two_billion_taps_read_only_their_input),
        TEST(memory_does_not_follow_the_pad_or_the_length),
        TEST(plan_of_the_longest_window_is_small),
        TEST(mirrored_spans_are_counted_without_visiting_them),
        TEST(workspace_does_not_follow_a_stride),
        TEST(long_depthwise_kernel_takes_few_columns_at_a_time),
        TEST(outputs_between_the_most_phases_are_found_directly),
        TEST(phases_of_one_shape_share_a_search),
        TEST(weights_are_not_read_before_their_memory_is_granted),
        TEST(frame_that_is_ignored_is_not_visited),
    };
    return cmocka_run_group_tests(tests, cap_time_and_memory, NULL);
}
