// Every required pointer is refused by name when it is NULL.
#include "support/check.h"
#include "support/fixture.h"

#define REQUIRE_INVALID(call, field) REQUIRE_REFUSED(call, PADFUSE_INVALID, field)

static const char notation[] = "conv in=1,4,1 out=1 kernel=1";

static void tensor_calls(void **state) {
    (void)state;
    const padfuse_shape shape = {1, {4}, 1};
    const padfuse_desc desc = layer_parse(notation).desc;
    padfuse_strides strides = {4, {1}};
    float from[4] = {0};
    float to[4];
    REQUIRE_INVALID(padfuse_dense_strides(1, NULL, &strides), "shape");
    REQUIRE_INVALID(padfuse_dense_strides(1, &shape, NULL), "strides");
    REQUIRE_INVALID(padfuse_to_channels_last(PADFUSE_F32, 1, NULL, NULL, from, to), "shape");
    REQUIRE_INVALID(padfuse_to_channels_last(PADFUSE_F32, 1, &shape, NULL, NULL, to), "source");
    REQUIRE_INVALID(padfuse_to_channels_first(PADFUSE_F32, 1, &shape, NULL, from, NULL),
                    "destination");
    REQUIRE_INVALID(padfuse_fill_frame(NULL, &shape, &strides, to), "desc");
    REQUIRE_INVALID(padfuse_fill_frame(&desc, NULL, &strides, to), "shape");
    REQUIRE_INVALID(padfuse_fill_frame(&desc, &shape, NULL, to), "strides");
    REQUIRE_INVALID(padfuse_fill_frame(&desc, &shape, &strides, NULL), "interior");
}

static void descriptor_calls(void **state) {
    (void)state;
    test_layer layer = layer_parse(notation);
    const int64_t pad = 1;
    size_t size;
    padfuse_geometry geometry;
    REQUIRE_INVALID(padfuse_set_pads(NULL, PADFUSE_ORDER_ONNX, &pad, 1), "desc");
    REQUIRE_INVALID(padfuse_set_pads(&layer.desc, PADFUSE_ORDER_ONNX, NULL, 1), "pads");
    REQUIRE_INVALID(padfuse_check(NULL), "desc");
    REQUIRE_INVALID(padfuse_packed_size(NULL, &size), "desc");
    REQUIRE_INVALID(padfuse_packed_size(&layer.desc, NULL), "size");
    REQUIRE_INVALID(padfuse_resolve(NULL, &layer.input_shape, &geometry), "desc");
    REQUIRE_INVALID(padfuse_resolve(&layer.desc, NULL, &geometry), "input");
    REQUIRE_INVALID(padfuse_resolve(&layer.desc, &layer.input_shape, NULL), "geometry");
}

static void operator_calls(void **state) {
    (void)state;
    const padfuse_desc desc = layer_parse(notation).desc;
    const float weight = 1;
    const padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, &weight, NULL);
    const padfuse_weights no_data = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, NULL, NULL);
    padfuse_operator *op = NULL;
    REQUIRE_INVALID(padfuse_operator_create(NULL, &weights, &op), "desc");
    REQUIRE_INVALID(padfuse_operator_create(&desc, NULL, &op), "weights");
    REQUIRE_INVALID(padfuse_operator_create(&desc, &no_data, &op), "data");
    REQUIRE_INVALID(padfuse_operator_create(&desc, &weights, NULL), "op");
    assert_null(op);
    padfuse_operator_destroy(NULL);
}

static void plan_calls(void **state) {
    (void)state;
    fixture planned = fixture_open(notation);
    const padfuse_shape *shape = &planned.layer.input_shape;
    size_t size;
    padfuse_span span;
    padfuse_plan *plan = NULL;
    REQUIRE_INVALID(padfuse_plan_size(NULL, shape, &size), "op");
    REQUIRE_INVALID(padfuse_plan_size(planned.op, NULL, &size), "input");
    REQUIRE_INVALID(padfuse_plan_size(planned.op, shape, NULL), "size");
    REQUIRE_INVALID(padfuse_plan_create(NULL, shape, NULL, &plan), "op");
    REQUIRE_INVALID(padfuse_plan_create(planned.op, NULL, NULL, &plan), "input");
    REQUIRE_INVALID(padfuse_plan_create(planned.op, shape, NULL, NULL), "plan");
    assert_null(plan);
    assert_null(padfuse_plan_get_info(NULL));
    assert_int_equal(padfuse_plan_get_spans(NULL, 0, 0, &span, 1), 0);
    padfuse_plan_destroy(NULL);
    fixture_close(&planned);
}

static void never_called(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
    (void)pool, (void)task, (void)context, (void)count;
    FAIL("a refused call started its tasks");
}

static void run_calls(void **state) {
    (void)state;
    fixture planned = fixture_open(notation);
    const padfuse_buffers *buffers = &planned.buffers;
    REQUIRE_INVALID(padfuse_run(NULL, buffers), "plan");
    REQUIRE_INVALID(padfuse_run(planned.plan, NULL), "buffers");
    REQUIRE_INVALID(padfuse_run_part(NULL, buffers, 0, 1), "plan");
    REQUIRE_INVALID(padfuse_run_part(planned.plan, NULL, 0, 1), "buffers");
    REQUIRE_INVALID(padfuse_run_parallel(NULL, buffers, 1, never_called, NULL), "plan");
    REQUIRE_INVALID(padfuse_run_parallel(planned.plan, NULL, 1, never_called, NULL), "buffers");
    REQUIRE_INVALID(padfuse_run_parallel(planned.plan, buffers, 1, NULL, NULL), "parallel_for");
    require_output_untouched(&planned);
    fixture_close(&planned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(tensor_calls), TEST(descriptor_calls), TEST(operator_calls),
        TEST(plan_calls),   TEST(run_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
