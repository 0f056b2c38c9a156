#include "reference.h"

static int64_t floor_quotient(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static int64_t ceil_quotient(int64_t dividend, int64_t divisor) {
    return -floor_quotient(-dividend, divisor);
}

static int64_t at_least_zero(int64_t value) {
    return value > 0 ? value : 0;
}

static void resolve_axis(const padfuse_desc *desc, int axis, int64_t size,
                         padfuse_geometry *geometry) {
    const int64_t stride = desc->stride[axis];
    const int64_t extent = (desc->kernel[axis] - 1) * desc->dilation[axis] + 1;
    const bool transposed = desc->kind == PADFUSE_DECONV;
    const int64_t same_total =
        transposed ? extent - stride
                   : at_least_zero((ceil_quotient(size, stride) - 1) * stride + extent - size);

    int64_t before = 0;
    int64_t after = 0;
    switch (desc->pad_rule[axis]) {
    case PADFUSE_PAD_EXPLICIT:
        before = desc->pad_before[axis];
        after = desc->pad_after[axis];
        break;
    case PADFUSE_PAD_SAME:
        before = floor_quotient(at_least_zero(same_total), 2);
        after = same_total - before;
        break;
    case PADFUSE_PAD_SAME_LOWER:
        before = ceil_quotient(at_least_zero(same_total), 2);
        after = same_total - before;
        break;
    case PADFUSE_PAD_CAUSAL: before = extent - 1; break;
    case PADFUSE_PAD_FULL: before = after = extent - 1; break;
    case PADFUSE_PAD_HALF: before = after = extent / 2; break;
    case PADFUSE_PAD_VALID: break;
    }

    const int64_t travel = size + before + after - extent;
    int64_t outputs;
    if (transposed) {
        outputs = (size - 1) * stride + extent - before - after + desc->extra[axis];
    } else if (desc->round == PADFUSE_ROUND_FLOOR) {
        outputs = floor_quotient(travel, stride) + 1;
    } else {
        outputs = ceil_quotient(travel, stride) + 1;
        if (desc->round == PADFUSE_ROUND_CEIL && (outputs - 1) * stride >= size + before)
            outputs--;
    }
    geometry->pad_before[axis] = before;
    geometry->pad_after[axis] = after;
    geometry->output.size[axis] = outputs;
}

bool reference_geometry(const padfuse_desc *desc, const padfuse_shape *input,
                        padfuse_geometry *geometry) {
    *geometry = (padfuse_geometry){.output = *input};
    if (is_convolution(desc))
        geometry->output.channels = desc->out_channels;
    for (int axis = 0; axis < desc->rank; axis++) {
        if (is_adaptive(desc))
            geometry->output.size[axis] = desc->adaptive_size[axis];
        else
            resolve_axis(desc, axis, input->size[axis], geometry);
        if (geometry->output.size[axis] < 1)
            return false;
    }
    return true;
}

// Bounces or wraps one length at a time, where the library uses modular arithmetic.
int64_t reference_source(padfuse_border border, int64_t size, int64_t position) {
    const int64_t last = size - 1;
    while (position < 0 || position > last) {
        const bool is_before = position < 0;
        switch (border) {
        case PADFUSE_BORDER_ZERO:
        case PADFUSE_BORDER_CONSTANT: return SOURCE_FILL;
        case PADFUSE_BORDER_IGNORE: return SOURCE_SKIPPED;
        case PADFUSE_BORDER_REPLICATE: return is_before ? 0 : last;
        case PADFUSE_BORDER_CIRCULAR: position += is_before ? size : -size; break;
        case PADFUSE_BORDER_SYMMETRIC:
            position = is_before ? -1 - position : last + size - position;
            break;
        case PADFUSE_BORDER_REFLECT:
            if (size == 1)
                return 0;
            position = is_before ? -position : 2 * last - position;
            break;
        }
    }
    return position;
}
