#include "layer/view.h"

#include "base/status.h"
#include "layer/descriptor.h"

#define TOO_SMALL ": negative, or so small that pixels would overlap"
#define TOO_LARGE "the tensor is too large for the address space"

static const struct {
    const char *small_stride, *large_stride, *large_shape;
} messages[] = {
    [PF_INPUT] = {"input_strides" TOO_SMALL, "input_strides: " TOO_LARGE, "input (in): " TOO_LARGE},
    [PF_OUTPUT] = {"output_strides" TOO_SMALL, "output_strides: " TOO_LARGE,
                   "output (in): " TOO_LARGE},
    [PF_RESIDUAL] = {"residual_strides" TOO_SMALL, "residual_strides: " TOO_LARGE,
                     "residual (in): " TOO_LARGE},
    [PF_INDICES] = {NULL, NULL, "indices: " TOO_LARGE},
    [PF_TENSOR] = {"strides" TOO_SMALL, "strides: " TOO_LARGE, "shape: " TOO_LARGE},
};

padfuse_status pf_check_shape(int rank, const padfuse_shape *shape) {
    if (shape == NULL)
        return pf_invalid("shape: the input's must not be NULL");
    if (shape->batch < 0)
        return pf_invalid("batch (in): must be at least 0");
    if (shape->batch > PADFUSE_MAX_SIZE)
        return pf_too_large("batch (in): must be at most 2147483647");
    for (int axis = 0; axis < rank; axis++)
        PF_TRY_COUNT(shape->size[axis], "size (in)");
    PF_TRY_COUNT(shape->channels, "channels (in)");
    return pf_ok();
}

// Returns the element count, which may be saturated.
static int64_t dense_strides(int rank, const padfuse_shape *shape, padfuse_strides *strides) {
    memset(strides, 0, sizeof *strides);
    int64_t elements = shape->channels;
    for (int axis = rank - 1; axis >= 0; axis--) {
        strides->axis[axis] = elements;
        elements = pf_size_mul(elements, shape->size[axis]);
    }
    strides->batch = elements;
    return pf_size_mul(elements, pf_max(shape->batch, 1));
}

padfuse_status padfuse_dense_strides(int rank, const padfuse_shape *shape,
                                     padfuse_strides *strides) {
    PF_TRY(pf_check_tensor_kind(PADFUSE_F32, rank));
    PF_TRY(pf_check_shape(rank, shape));
    if (strides == NULL)
        return pf_invalid("strides: must not be NULL");
    padfuse_strides dense;
    if (!pf_size_fits(dense_strides(rank, shape, &dense)))
        return pf_too_large(messages[PF_TENSOR].large_shape);
    *strides = dense;
    return pf_ok();
}

// The unvisited axis of more than one pixel with the smallest stride, or -1.
static int next_innermost(const pf_view *view, const int64_t *steps) {
    int next = -1;
    for (int a = 0; a < PF_AXES; a++)
        if (view->size[a] > 1 && view->stride[a] == 0 && (next < 0 || steps[a] < steps[next]))
            next = a;
    return next;
}

padfuse_status pf_view_make(pf_role role, int64_t element_size, int rank,
                            const padfuse_shape *shape, const padfuse_strides *strides,
                            pf_view *view) {
    padfuse_strides dense;
    if (!pf_size_fits(pf_size_mul(dense_strides(rank, shape, &dense), element_size)))
        return pf_too_large(messages[role].large_shape);
    if (strides == NULL)
        strides = &dense;

    *view = (pf_view){.size = {shape->batch, 1, 1, 1}};
    int64_t steps[PF_AXES] = {strides->batch};
    for (int axis = 0; axis < rank; axis++) {
        view->size[pf_axis_of(rank, axis)] = shape->size[axis];
        steps[pf_axis_of(rank, axis)] = strides->axis[axis];
    }
    // Axes may nest in any order, as long as each steps over all that lies inside it.
    int64_t extent = shape->channels;
    int64_t period = 0;
    for (int a = next_innermost(view, steps); a >= 0; a = next_innermost(view, steps)) {
        if (steps[a] < extent)
            return pf_invalid(messages[role].small_stride);
        extent = pf_size_add(extent, pf_size_mul(steps[a], view->size[a] - 1));
        if (!pf_size_fits(pf_size_mul(extent, element_size)))
            return pf_too_large(messages[role].large_stride);
        view->stride[a] = (size_t)(steps[a] * element_size);
        period = pf_gcd(steps[a], period);
    }
    view->pixel = (size_t)(shape->channels * element_size);
    view->extent = shape->batch == 0 ? 0 : (size_t)(extent * element_size);
    view->period = (size_t)(period * element_size);
    return pf_ok();
}
