// What a plan reports, and the shapes and strides that it refuses.
#include <inttypes.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/fixture.h"
#include "support/stored_weights.h"

static bool window_is_inside(const fixture *planned, int axis, int64_t output) {
    const padfuse_desc *desc = &planned->layer.desc;
    const int64_t first = output * desc->stride[axis] - planned->info->geometry.pad_before[axis];
    const int64_t last = first + (desc->kernel[axis] - 1) * desc->dilation[axis];
    return first >= 0 && last < planned->layer.input_shape.size[axis];
}

static void check_spans(const fixture *planned, int axis) {
    const size_t count = padfuse_plan_get_spans(planned->plan, axis, 0, NULL, 0);
    padfuse_span *spans = allocate(count, sizeof *spans);
    assert_int_equal(padfuse_plan_get_spans(planned->plan, axis, 0, spans, count), count);
    for (size_t first = 0; first <= count; first++) {
        padfuse_span one[2] = {{.begin = -1}, {.begin = -1}};
        assert_int_equal(padfuse_plan_get_spans(planned->plan, axis, first, one, 1), count);
        assert_true(one[0].begin == (first < count ? spans[first].begin : -1));
        assert_true(one[1].begin == -1);
    }
    int64_t output = 0;
    size_t interiors = 0;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(spans[i].begin, output);
        assert_true(spans[i].end > output);
        interiors += spans[i].interior != 0;
        for (; output < spans[i].end; output++)
            REQUIRE((spans[i].interior != 0) == window_is_inside(planned, axis, output),
                    "output %" PRId64 " of axis %d is in the wrong kind of span", output, axis);
    }
    assert_int_equal(output, planned->info->geometry.output.size[axis]);
    assert_true(interiors <= 1);
    free(spans);
}

static void spans_cover_each_axis_and_mark_the_interior(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,9,12,4 out=4 kernel=3 pad=1",
        "conv in=1,9,12,4 out=4 kernel=3,5 stride=2,3 pad=7:0,-1:9 border=reflect",
        "conv in=1,2,30,4 out=4 groups=4 kernel=5 dilation=1,4 pad=same border=circular",
        "conv in=1,4,5,6,2 out=2 kernel=2 pad=valid,causal,full border=replicate",
        "maxpool in=1,10,11,3 kernel=3 stride=2 pad=0,4 round=ceil_keep",
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        fixture planned = fixture_open(layers[i]);
        for (int axis = 0; axis < planned.layer.desc.rank; axis++)
            check_spans(&planned, axis);
        fixture_close(&planned);
    }
}

static void spans_respect_the_capacity_and_the_rank(void **state) {
    (void)state;
    fixture planned = fixture_open("conv in=1,9,4 out=4 kernel=3 pad=1");
    padfuse_span spans[3] = {[2] = {-1, -1, -1}};
    assert_int_equal(padfuse_plan_get_spans(planned.plan, 0, 0, spans, 2), 3);
    assert_int_equal(spans[1].end, 8);
    assert_int_equal(spans[2].end, -1);
    assert_int_equal(padfuse_plan_get_spans(planned.plan, 1, 0, spans, 3), 0);
    assert_int_equal(padfuse_plan_get_spans(planned.plan, -1, 0, spans, 3), 0);
    fixture_close(&planned);
}

static double multiply_adds_of(const char *notation) {
    test_layer layer = layer_with_data(notation);
    layer.desc.direct_only = 1;
    padfuse_operator *op;
    padfuse_plan *plan;
    REQUIRE_OK(create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op));
    REQUIRE_OK(padfuse_plan_create(op, &layer.input_shape, NULL, &plan));
    const double count = padfuse_plan_get_info(plan)->multiply_adds;
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    layer_free(&layer);
    return count;
}

static void multiply_adds_leave_out_only_skipped_taps(void **state) {
    (void)state;
    const double each_tap = 48 * 48;
    const double mirrored =
        multiply_adds_of("conv in=1,7,7,48 out=48 kernel=3 pad=1 border=reflect");
    const double zeros = multiply_adds_of("conv in=1,7,7,48 out=48 kernel=3 pad=1");
    assert_int_equal(mirrored, 21 * 21 * each_tap);
    assert_in_range(zeros, 19 * 19 * each_tap, 21 * 21 * each_tap);
}

typedef struct {
    size_t plan, workspace;
} footprint;

static footprint footprint_at(const fixture *planned, int64_t height, int64_t width) {
    const padfuse_shape shape = {1, {height, width}, planned->layer.input_shape.channels};
    footprint sizes;
    padfuse_plan *plan;
    REQUIRE_OK(padfuse_plan_size(planned->op, &shape, &sizes.plan));
    REQUIRE_OK(padfuse_plan_create(planned->op, &shape, NULL, &plan));
    sizes.workspace = padfuse_plan_get_info(plan)->workspace_size;
    padfuse_plan_destroy(plan);
    return sizes;
}

static void no_memory_grows_with_the_image(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,56,56,32 out=32 kernel=3 pad=1 border=reflect",
        "conv in=1,56,56,3 out=16 kernel=7 stride=2 pad=3 border=circular",
        "conv in=1,56,56,32 out=32 groups=32 kernel=5 pad=2 border=symmetric",
        "conv in=1,56,56,3 out=3 groups=3 kernel=5 pad=2 border=replicate",
        "maxpool in=1,56,56,32 kernel=9 stride=1 pad=4",
        "avgpool in=1,56,56,32 kernel=3 stride=2 pad=1 border=zero",
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        fixture planned = fixture_open(layers[i]);
        const footprint square = footprint_at(&planned, 500, 500);
        assert_true(footprint_at(&planned, 4000, 500).workspace <= square.workspace);
        assert_true(footprint_at(&planned, 2000, 2000).plan <= 4 * square.plan);
        fixture_close(&planned);
    }
}

static void require_plan_refused(const fixture *planned, const padfuse_shape *shape,
                                 const padfuse_plan_options *options, padfuse_code code,
                                 const char *field) {
    padfuse_plan *plan = planned->plan;
    REQUIRE_REFUSED(padfuse_plan_create(planned->op, shape, options, &plan), code, field);
    assert_ptr_equal(plan, planned->plan);
}

static void impossible_shapes_are_refused(void **state) {
    (void)state;
    const int64_t most = PADFUSE_MAX_SIZE;
    const struct {
        padfuse_shape shape;
        padfuse_code code;
        const char *field;
    } refusals[] = {
        {{1, {5, 5}, 3}, PADFUSE_INVALID, "channels"},
        {{-1, {5, 5}, 4}, PADFUSE_INVALID, "batch"},
        {{1, {5, 0}, 4}, PADFUSE_INVALID, "size"},
        {{1, {5, 2}, 4}, PADFUSE_INVALID, "kernel"},
        {{1, {5, 2}, 4}, PADFUSE_INVALID, "pad"},
        {{1, {5, most + 1}, 4}, PADFUSE_TOO_LARGE, "size"},
        {{most, {most, most}, 4}, PADFUSE_TOO_LARGE, "input"},
    };
    fixture planned = fixture_open("conv in=1,5,5,4 out=4 kernel=3");
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        require_plan_refused(&planned, &refusals[i].shape, NULL, refusals[i].code,
                             refusals[i].field);
    fixture_close(&planned);
}

static void strides_that_overlap_pixels_are_refused(void **state) {
    (void)state;
    static const padfuse_strides too_small[] = {
        {100, {20, 3}}, {100, {19, 4}}, {99, {20, 4}}, {100, {20, -4}}, {0, {20, 4}},
    };
    fixture planned = fixture_open("conv in=2,5,5,4 out=4 kernel=3 pad=1");
    const padfuse_shape *shape = &planned.layer.input_shape;
    for (size_t i = 0; i < COUNT_OF(too_small); i++) {
        padfuse_plan_options options = padfuse_plan_options_init();
        options.residual_strides = &too_small[i];
        require_plan_refused(&planned, shape, &options, PADFUSE_INVALID, "residual_strides");
        options.residual_strides = NULL;
        options.output_strides = &too_small[i];
        require_plan_refused(&planned, shape, &options, PADFUSE_INVALID, "output_strides");
        options.output_strides = NULL;
        options.input_strides = &too_small[i];
        require_plan_refused(&planned, shape, &options, PADFUSE_INVALID, "input_strides");
    }
    fixture_close(&planned);
}

static void pool_without_a_channel_count_takes_any(void **state) {
    (void)state;
    padfuse_desc desc = padfuse_desc_init(PADFUSE_MAXPOOL, 1);
    desc.adaptive_size[0] = 1;
    padfuse_operator *op;
    REQUIRE_OK(padfuse_operator_create(&desc, NULL, &op));
    for (int64_t channels = 1; channels <= 100; channels *= 10) {
        padfuse_plan *plan;
        REQUIRE_OK(padfuse_plan_create(op, &(padfuse_shape){1, {5}, channels}, NULL, &plan));
        assert_int_equal(padfuse_plan_get_info(plan)->geometry.output.channels, channels);
        padfuse_plan_destroy(plan);
    }
    padfuse_operator_destroy(op);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(spans_cover_each_axis_and_mark_the_interior),
        TEST(spans_respect_the_capacity_and_the_rank),
        TEST(multiply_adds_leave_out_only_skipped_taps),
        TEST(no_memory_grows_with_the_image),
        TEST(impossible_shapes_are_refused),
        TEST(strides_that_overlap_pixels_are_refused),
        TEST(pool_without_a_channel_count_takes_any),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
