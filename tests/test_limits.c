// Every operator takes each limit, and every call refuses one past it by name.
#include "support/caps.h"
#include "support/check.h"
#include "support/layer.h"

#define MOST PADFUSE_MAX_SIZE
#define S8 " type=s8 in_quant=0.5:3 out_quant=0.5:3"

static const char *const operators[] = {
    "conv in=1,1,1,2 out=2 kernel=1",          "conv in=1,1,1,2 out=2 kernel=1" S8,
    "conv in=1,1,1,2 out=2 groups=2 kernel=1", "conv in=1,1,1,2 out=2 groups=2 kernel=1" S8,
    "deconv in=1,1,1,2 out=2 kernel=1",        "deconv in=1,1,1,2 out=2 kernel=1" S8,
    "maxpool in=1,1,1,2 kernel=1 stride=1",    "maxpool in=1,1,1,2 kernel=1 stride=1" S8,
    "avgpool in=1,1,1,2 kernel=1 stride=1",    "avgpool in=1,1,1,2 kernel=1 stride=1" S8,
    "lppool in=1,1,1,2 kernel=1 stride=1",
};

typedef enum {
    STRIDE,
    DILATION,
    EXTENT,
    KERNEL,
    VOLUME,
    PAD_BEFORE,
    PAD_AFTER,
    CROP_BEFORE,
    CROP_AFTER,
    EXTRA,
    PHASES,
    DIVISOR,
    POWER,
    HINTED_SIZE,
    HINTED_BATCH,
    IN_CHANNELS,
    OUT_CHANNELS,
    ADAPTIVE_SIZE,
    BATCH,
    SIZE,
    CHANNELS,
    OUTPUT_SIZE,
    QUANTITIES
} quantity;

enum { IN_FRAME = 1, IN_SHAPE = 2, IN_GEOMETRY = 4, MANY_WEIGHTS = 8, LARGE_TENSOR = 16 };

static const struct {
    int64_t most;
    const char *field;
    int flags;
} limits[QUANTITIES] = {
    [STRIDE] = {MOST, "stride", 0},
    [DILATION] = {MOST, "dilation", 0},
    [EXTENT] = {MOST, "dilation", IN_FRAME},
    [KERNEL] = {PADFUSE_MAX_KERNEL, "kernel", IN_FRAME | MANY_WEIGHTS},
    [VOLUME] = {MOST / 32768, "kernel", MANY_WEIGHTS},
    [PAD_BEFORE] = {MOST, "pad_before", IN_FRAME},
    [PAD_AFTER] = {MOST, "pad_after", IN_FRAME},
    [CROP_BEFORE] = {MOST, "pad_before", IN_FRAME},
    [CROP_AFTER] = {MOST, "pad_after", IN_FRAME},
    [EXTRA] = {MOST, "extra", 0},
    [PHASES] = {PADFUSE_MAX_PHASES, "stride", MANY_WEIGHTS},
    [DIVISOR] = {MOST, "divisor", 0},
    [POWER] = {MOST, "p", 0},
    [HINTED_SIZE] = {MOST, "input_hint", 0},
    [HINTED_BATCH] = {MOST, "input_hint", 0},
    [IN_CHANNELS] = {MOST, "in_channels", MANY_WEIGHTS | LARGE_TENSOR},
    [OUT_CHANNELS] = {MOST, "out_channels", MANY_WEIGHTS | LARGE_TENSOR},
    [ADAPTIVE_SIZE] = {MOST, "adaptive_size", LARGE_TENSOR},
    [BATCH] = {MOST, "batch", IN_SHAPE | LARGE_TENSOR},
    [SIZE] = {MOST, "size", IN_SHAPE | LARGE_TENSOR},
    [CHANNELS] = {MOST, "channels", IN_SHAPE | LARGE_TENSOR},
    [OUTPUT_SIZE] = {MOST, "size", IN_GEOMETRY | LARGE_TENSOR},
};

static void set_pads(padfuse_desc *desc, int64_t before, int64_t after) {
    desc->pad_before[1] = before;
    desc->pad_after[1] = after;
}

static void set_window(padfuse_desc *desc, int axis, int64_t kernel, int64_t dilation) {
    desc->kernel[axis] = kernel;
    desc->dilation[axis] = dilation;
    desc->pad_rule[axis] = PADFUSE_PAD_SAME;
}

// Other fields follow, to keep the job as small as it can be. False if the operator has no such
// quantity.
static bool set_quantity(test_layer *layer, quantity which, int64_t value) {
    padfuse_desc *desc = &layer->desc;
    padfuse_shape *input = &layer->input_shape;
    const bool transposed = desc->kind == PADFUSE_DECONV;
    switch (which) {
    case STRIDE: desc->stride[1] = value; return true;
    case DILATION: desc->dilation[1] = value; return true;
    case EXTENT: set_window(desc, 1, 2, value - 1); return true;
    case KERNEL: set_window(desc, 1, value, 1); return true;
    case VOLUME:
        set_window(desc, 0, 32768, 1);
        set_window(desc, 1, value, 1);
        return true;
    case PAD_BEFORE: set_pads(desc, value, -MOST); return true;
    case PAD_AFTER: set_pads(desc, -MOST, value); return true;
    case CROP_BEFORE: set_pads(desc, -value, MOST); return true;
    case CROP_AFTER: set_pads(desc, MOST, -value); return true;
    case EXTRA:
        desc->extra[1] = value;
        set_pads(desc, 0, MOST);
        return transposed;
    case PHASES: desc->kernel[1] = desc->stride[1] = value; return transposed;
    case DIVISOR:
        desc->divisor = value;
        return desc->kind == PADFUSE_AVGPOOL && desc->type == PADFUSE_F32;
    case POWER: desc->p = value; return desc->kind == PADFUSE_LPPOOL;
    case HINTED_SIZE: desc->input_hint.size[0] = desc->input_hint.size[1] = value; return true;
    case HINTED_BATCH: desc->input_hint.batch = value; return true;
    case IN_CHANNELS:
        desc->in_channels = input->channels = value;
        if (desc->groups > 1)
            desc->groups = desc->out_channels = value;
        return true;
    case OUT_CHANNELS: desc->out_channels = value; return is_convolution(desc) && desc->groups == 1;
    case ADAPTIVE_SIZE:
        desc->kernel[0] = desc->kernel[1] = desc->stride[0] = desc->stride[1] = PADFUSE_UNSET;
        desc->adaptive_size[0] = 1;
        desc->adaptive_size[1] = value;
        return !is_convolution(desc);
    case BATCH: input->batch = value; return true;
    case SIZE: input->size[1] = value; return true;
    case CHANNELS:
        desc->in_channels = PADFUSE_UNSET;
        input->channels = value;
        return !is_convolution(desc);
    default: set_pads(desc, 0, transposed ? 1 - value : value - 1); return true;
    }
}

// With one weight that stands for all.
static padfuse_status create(padfuse_desc desc, padfuse_operator **op) {
    static const float one = 1;
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_STRIDED, &one, NULL);
    weights.scales = desc.type == PADFUSE_F32 ? NULL : &one;
    weights.scale_count = weights.scales != NULL;
    cap_allocator(&desc);
    return padfuse_operator_create(&desc, is_convolution(&desc) ? &weights : NULL, op);
}

static void run_one_pixel(const padfuse_plan *plan) {
    const float input[2] = {1, 2};
    float output[2];
    const padfuse_plan_info *info = padfuse_plan_get_info(plan);
    assert_int_equal(shape_elements(2, &info->geometry.output), COUNT_OF(output));
    void *workspace = allocate(info->workspace_size, 1);
    const padfuse_buffers buffers =
        padfuse_buffers_init(input, output, workspace, info->workspace_size);
    REQUIRE_OK(padfuse_run(plan, &buffers));
    free(workspace);
}

static void require_accepted(const test_layer *layer, int flags) {
    const bool is_32_bit = sizeof(size_t) == 4;
    const padfuse_status checked = padfuse_check(&layer->desc);
    const bool heavy = (flags & MANY_WEIGHTS) && is_convolution(&layer->desc);
    if (heavy && is_32_bit && checked.code != PADFUSE_OK) {
        REQUIRE_REFUSED(checked, PADFUSE_TOO_LARGE, "kernel");
        return;
    }
    REQUIRE_OK(checked);
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    if (heavy) {
        REQUIRE_REFUSED(create(layer->desc, &op), PADFUSE_NO_MEMORY, "allocate");
        return;
    }
    REQUIRE_OK(create(layer->desc, &op));
    const padfuse_status planned = padfuse_plan_create(op, &layer->input_shape, NULL, &plan);
    if ((flags & LARGE_TENSOR) && is_32_bit) {
        REQUIRE_REFUSED(planned, PADFUSE_TOO_LARGE, "in");
    } else {
        REQUIRE_OK(planned);
        assert_in_range(padfuse_plan_get_info(plan)->workspace_size, 1, 1 << 20);
        if (!(flags & LARGE_TENSOR))
            run_one_pixel(plan);
    }
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
}

static void require_refused(const test_layer *layer, int flags, const char *field) {
    const padfuse_desc *desc = &layer->desc;
    const padfuse_shape *shape = &layer->input_shape;
    const padfuse_code code = PADFUSE_TOO_LARGE;
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    padfuse_geometry geometry;
    padfuse_strides strides = {0};
    size_t size = 0;
    float tensors[2];
    REQUIRE_REFUSED(padfuse_resolve(desc, shape, &geometry), code, field);
    if (flags & (IN_SHAPE | IN_GEOMETRY)) {
        REQUIRE_OK(create(*desc, &op));
        REQUIRE_REFUSED(padfuse_plan_size(op, shape, &size), code, field);
        REQUIRE_REFUSED(padfuse_plan_create(op, shape, NULL, &plan), code, field);
        padfuse_operator_destroy(op);
    } else {
        REQUIRE_REFUSED(padfuse_check(desc), code, field);
        REQUIRE_REFUSED(padfuse_packed_size(desc, &size), code, field);
        REQUIRE_REFUSED(create(*desc, &op), code, field);
    }
    if (flags & IN_SHAPE) {
        REQUIRE_REFUSED(padfuse_dense_strides(2, shape, &strides), code, field);
        REQUIRE_REFUSED(padfuse_to_channels_last(desc->type, 2, shape, NULL, tensors, tensors + 1),
                        code, field);
        REQUIRE_REFUSED(padfuse_to_channels_first(desc->type, 2, shape, NULL, tensors, tensors + 1),
                        code, field);
    }
    padfuse_desc cropped = *desc;
    if (desc->kind == PADFUSE_DECONV && !(flags & IN_GEOMETRY))
        REQUIRE_REFUSED(padfuse_crop_to_size(&cropped, shape, shape->size), code, field);
    if (desc->kind != PADFUSE_DECONV && (flags & (IN_FRAME | IN_SHAPE)))
        REQUIRE_REFUSED(padfuse_fill_frame(desc, shape, &strides, tensors), code, field);
}

static void each_limit_is_the_last_value_accepted(void **state) {
    (void)state;
    for (quantity which = 0; which < QUANTITIES; which++) {
        size_t tried = 0;
        for (size_t i = 0; i < COUNT_OF(operators); i++) {
            set_context("%s, with quantity %d, %s", operators[i], which, limits[which].field);
            test_layer at = layer_parse(operators[i]);
            test_layer past = at;
            if (!set_quantity(&at, which, limits[which].most))
                continue;
            set_quantity(&past, which, limits[which].most + 1);
            require_accepted(&at, limits[which].flags);
            require_refused(&past, limits[which].flags, limits[which].field);
            tried++;
        }
        assert_true(tried > 0);
    }
    clear_context();
}

static void tensors_past_the_address_space_are_refused(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        set_context("%s", operators[i]);
        test_layer layer = layer_parse(operators[i]);
        // Each of these products is 0 modulo the size of the address space.
        const int64_t side = sizeof(size_t) == 4 ? 1 << 11 : 1 << 22;
        layer.input_shape = (padfuse_shape){side, {side, side}, 2};
        require_refused(&layer, IN_GEOMETRY, "input");
        layer.input_shape = (padfuse_shape){side, {1, 1}, 2};
        layer.desc.pad_after[0] = layer.desc.pad_after[1] =
            layer.desc.kind == PADFUSE_DECONV ? 1 - side : side - 1;
        require_refused(&layer, IN_GEOMETRY, "output");
    }
    clear_context();
}

static void strides_past_the_address_space_are_refused(void **state) {
    (void)state;
    const padfuse_shape shape = {1, {5, 5}, 2};
    const int64_t wraps = sizeof(size_t) == 4 ? INT64_C(1) << 30 : INT64_C(1) << 62;
    const int64_t rows[] = {wraps, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(operators) * COUNT_OF(rows); i++) {
        const padfuse_strides strides = {0, {rows[i % COUNT_OF(rows)], 2}};
        padfuse_operator *op = NULL;
        padfuse_plan *plan = NULL;
        REQUIRE_OK(create(layer_parse(operators[i / COUNT_OF(rows)]).desc, &op));
        padfuse_plan_options options = padfuse_plan_options_init();
        options.residual_strides = &strides;
        REQUIRE_REFUSED(padfuse_plan_create(op, &shape, &options, &plan), PADFUSE_TOO_LARGE,
                        "residual_strides");
        options.output_strides = &strides;
        REQUIRE_REFUSED(padfuse_plan_create(op, &shape, &options, &plan), PADFUSE_TOO_LARGE,
                        "output_strides");
        options.input_strides = &strides;
        REQUIRE_REFUSED(padfuse_plan_create(op, &shape, &options, &plan), PADFUSE_TOO_LARGE,
                        "input_strides");
        padfuse_operator_destroy(op);
    }
}

static void weights_past_the_address_space_are_refused(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,1,2147483647 out=2147483647 kernel=1048576 pad=same",
        ("conv in=1,1,1,2147483647 out=2147483647 kernel=46340 pad=same" S8),
        "conv in=1,1,1,2147483647 out=2147483647 groups=2147483647 kernel=46340 pad=same",
        "deconv in=1,1,1,1073741824 out=1073741824 kernel=4 stride=2",
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        padfuse_operator *op = NULL;
        REQUIRE_REFUSED(create(layer_parse(layers[i]).desc, &op), PADFUSE_TOO_LARGE, "kernel");
    }
}

static void indices_past_the_address_space_are_refused(void **state) {
    (void)state;
    const int64_t side = sizeof(size_t) == 4 ? 1 << 14 : 1 << 29;
    const padfuse_shape shape = {1, {side, side}, 2};
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    int64_t memory[4];
    REQUIRE_OK(create(layer_parse("maxpool in=1,1,1,2 kernel=1 stride=1" S8).desc, &op));
    REQUIRE_OK(padfuse_plan_create(op, &shape, NULL, &plan));
    padfuse_buffers buffers = padfuse_buffers_init(memory, memory + 1, memory + 2, SIZE_MAX);
    buffers.indices = memory + 3;
    REQUIRE_REFUSED(padfuse_run(plan, &buffers), PADFUSE_TOO_LARGE, "indices");
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
}

static void never_called(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
    (void)pool;
    (void)task;
    (void)context;
    FAIL("%zu tasks were started", count);
}

static void workspace_times_workers_cannot_wrap(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        const test_layer layer = layer_parse(operators[i]);
        padfuse_operator *op = NULL;
        padfuse_plan *plan = NULL;
        float memory[6];
        REQUIRE_OK(create(layer.desc, &op));
        REQUIRE_OK(padfuse_plan_create(op, &layer.input_shape, NULL, &plan));
        const size_t workers = SIZE_MAX / padfuse_plan_get_info(plan)->workspace_size + 1;
        const padfuse_buffers buffers =
            padfuse_buffers_init(memory, memory + 2, memory + 4, SIZE_MAX);
        REQUIRE_REFUSED(padfuse_run_parallel(plan, &buffers, workers, never_called, NULL),
                        PADFUSE_INVALID, "workspace_size");
        padfuse_plan_destroy(plan);
        padfuse_operator_destroy(op);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_limit_is_the_last_value_accepted),
        TEST(tensors_past_the_address_space_are_refused),
        TEST(strides_past_the_address_space_are_refused),
        TEST(weights_past_the_address_space_are_refused),
        TEST(indices_past_the_address_space_are_refused),
        TEST(workspace_times_workers_cannot_wrap),
    };
    return cmocka_run_group_tests(tests, cap_time_and_memory, NULL);
}
