#include "layer/geometry.h"

#include "base/status.h"
#include "layer/descriptor.h"
#include "layer/view.h"

static void resolve_same(const padfuse_desc *desc, int axis, int64_t size, int64_t *before,
                         int64_t *after) {
    const int64_t stride = desc->stride[axis];
    const int64_t excess = pf_dilated_kernel(desc, axis) - stride;
    const bool transposed = desc->kind == PADFUSE_DECONV;
    const int64_t total = transposed ? excess : excess + pf_round_up(size, stride) - size;
    const int64_t shared = pf_max(total, 0);
    *before = (shared + (desc->pad_rule[axis] == PADFUSE_PAD_SAME_LOWER)) / 2;
    // A transposed kernel narrower than its stride lengthens the output instead of cropping it.
    *after = (transposed ? total : shared) - *before;
}

void pf_resolve_pads(const padfuse_desc *desc, int axis, int64_t size, int64_t *before,
                     int64_t *after) {
    *before = desc->pad_before[axis];
    *after = desc->pad_after[axis];
    switch (desc->pad_rule[axis]) {
    case PADFUSE_PAD_SAME:
    case PADFUSE_PAD_SAME_LOWER: resolve_same(desc, axis, size, before, after); break;
    case PADFUSE_PAD_CAUSAL: *before = pf_dilated_kernel(desc, axis) - 1; break;
    case PADFUSE_PAD_FULL: *before = *after = pf_dilated_kernel(desc, axis) - 1; break;
    case PADFUSE_PAD_HALF: *before = *after = pf_dilated_kernel(desc, axis) / 2; break;
    default: break;
    }
}

int64_t pf_output_size(const padfuse_desc *desc, int axis, int64_t size, int64_t before,
                       int64_t after) {
    if (pf_is_adaptive(desc))
        return desc->adaptive_size[axis];
    const int64_t stride = desc->stride[axis];
    const int64_t extent = pf_dilated_kernel(desc, axis);
    if (desc->kind == PADFUSE_DECONV)
        return (size - 1) * stride + extent - before - after + desc->extra[axis];
    const int64_t room = size + before + after - extent;
    if (desc->round == PADFUSE_ROUND_FLOOR)
        return pf_floor_div(room, stride) + 1;
    const int64_t last = pf_ceil_div(room, stride);
    return desc->round == PADFUSE_ROUND_CEIL && last * stride >= size + before ? last : last + 1;
}

padfuse_status pf_resolve(const padfuse_desc *desc, const padfuse_shape *input,
                          padfuse_geometry *geometry) {
    PF_TRY(pf_check_shape(desc->rank, input));
    if (desc->in_channels != PADFUSE_UNSET && input->channels != desc->in_channels)
        return pf_invalid("channels (in): the input's must equal the descriptor's in_channels");
    padfuse_geometry resolved;
    memset(&resolved, 0, sizeof resolved);
    resolved.output.batch = input->batch;
    resolved.output.channels = pf_is_pool(desc) ? input->channels : desc->out_channels;
    for (int axis = 0; axis < desc->rank; axis++) {
        int64_t *before = &resolved.pad_before[axis];
        int64_t *after = &resolved.pad_after[axis];
        pf_resolve_pads(desc, axis, input->size[axis], before, after);
        const int64_t size = pf_output_size(desc, axis, input->size[axis], *before, *after);
        if (size < 1)
            return pf_invalid("kernel: with this pad, the input's size leaves no output");
        if (size > PADFUSE_MAX_SIZE)
            return pf_too_large("size (in): with this pad and stride, the output's would pass "
                                "2147483647");
        resolved.output.size[axis] = size;
    }
    *geometry = resolved;
    return pf_ok();
}

padfuse_status padfuse_resolve(const padfuse_desc *desc, const padfuse_shape *input,
                               padfuse_geometry *geometry) {
    padfuse_desc checked;
    PF_TRY(pf_desc_read(desc, &checked));
    if (geometry == NULL)
        return pf_invalid("geometry: must not be NULL");
    padfuse_geometry resolved = {0};
    PF_TRY(pf_resolve(&checked, input, &resolved));
    // The caller will multiply these sizes to allocate the tensors.
    const int64_t element = pf_element_size(pf_output_type(&checked));
    pf_view view;
    PF_TRY(pf_view_make(PF_INPUT, pf_element_size(checked.type), checked.rank, input, NULL, &view));
    PF_TRY(pf_view_make(PF_OUTPUT, element, checked.rank, &resolved.output, NULL, &view));
    *geometry = resolved;
    return pf_ok();
}

padfuse_status padfuse_crop_to_size(padfuse_desc *desc, const padfuse_shape *input,
                                    const int64_t *size) {
    padfuse_desc checked;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(pf_check_shape(checked.rank, input));
    if (checked.kind != PADFUSE_DECONV)
        return pf_invalid("kind: only a transposed convolution crops its output");
    if (size == NULL)
        return pf_invalid("size: must not be NULL");
    int64_t totals[PADFUSE_MAX_RANK] = {0};
    for (int axis = 0; axis < checked.rank; axis++) {
        PF_TRY_COUNT(size[axis], "size");
        totals[axis] = pf_output_size(&checked, axis, input->size[axis], 0, 0) - size[axis];
        if (totals[axis] > PADFUSE_MAX_SIZE)
            return pf_too_large("size: the crop would pass 2147483647");
    }
    for (int axis = 0; axis < checked.rank; axis++) {
        desc->pad_before[axis] =
            (pf_max(totals[axis], 0) + (checked.pad_rule[axis] != PADFUSE_PAD_SAME)) / 2;
        desc->pad_after[axis] = totals[axis] - desc->pad_before[axis];
        desc->pad_rule[axis] = PADFUSE_PAD_EXPLICIT;
    }
    return pf_ok();
}

pf_axis pf_plain_axis(int64_t size) {
    return (pf_axis){.input = size,
                     .output = size,
                     .kernel = 1,
                     .stride = 1,
                     .dilation = 1,
                     .interior = {0, size}};
}

void pf_make_axes(const padfuse_desc *desc, const padfuse_shape *input,
                  const padfuse_geometry *geometry, pf_axis axes[PF_AXES]) {
    for (int a = 0; a < PF_AXES; a++)
        axes[a] = pf_plain_axis(a == PF_BATCH ? input->batch : 1);
    for (int given = 0; given < desc->rank; given++) {
        pf_axis *axis = &axes[pf_axis_of(desc->rank, given)];
        axis->input = input->size[given];
        axis->output = geometry->output.size[given];
        axis->border = desc->border[given];
        axis->before = geometry->pad_before[given];
        axis->after = geometry->pad_after[given];
        if (pf_is_adaptive(desc)) {
            axis->kernel = axis->stride = pf_max(axis->input / axis->output, 1);
            axis->interior = (pf_range){0, axis->output};
            continue;
        }
        axis->kernel = desc->kernel[given];
        axis->dilation = desc->dilation[given];
        if (desc->kind == PADFUSE_DECONV) {
            axis->input = (axis->input - 1) * desc->stride[given] + 1;
            axis->before = pf_axis_extent(axis) - 1 - axis->before;
            axis->after = pf_axis_extent(axis) - 1 - axis->after + desc->extra[given];
        } else {
            axis->stride = desc->stride[given];
        }
        pf_axis_find_interior(axis);
    }
}
