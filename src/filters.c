#include "filters.h"

#include "dispatch.h"
#include "layer/phases.h"

static int64_t filters_with_taps(const padfuse_desc *desc) {
    return desc->kind == PADFUSE_DECONV ? pf_total_phases(desc) : 1;
}

int64_t pf_filter_count(const padfuse_desc *desc) {
    bool has_gaps = false;
    for (int axis = 0; axis < desc->rank && desc->kind == PADFUSE_DECONV; axis++)
        has_gaps |= pf_phase_count(desc, axis) < desc->stride[axis];
    return filters_with_taps(desc) + has_gaps;
}

pf_filter pf_filter_outline(const padfuse_desc *desc, int64_t index) {
    pf_filter filter = {
        .desc = desc, .kernels = pf_kernels_for(desc->max_isa, desc->type), .taps = 1};
    for (int a = 0; a < PF_AXES; a++)
        filter.kernel[a] = filter.stride[a] = filter.dilation[a] = 1;
    if (pf_is_pool(desc))
        return filter;
    filter.group_inputs = desc->in_channels / desc->groups;
    filter.group_outputs = desc->out_channels / desc->groups;
    if (index == filters_with_taps(desc)) {
        filter.choice.method = &pf_gaps_method;
        filter.kernel[PF_X] = filter.taps = 0;
        return filter;
    }
    for (int given = desc->rank - 1; given >= 0; given--) {
        const int a = pf_axis_of(desc->rank, given);
        pf_axis window = {.kernel = desc->kernel[given],
                          .stride = desc->stride[given],
                          .dilation = desc->dilation[given]};
        if (desc->kind == PADFUSE_DECONV) {
            filter.first_tap[a] = index % pf_phase_count(desc, given);
            index /= pf_phase_count(desc, given);
            window = pf_phase_window(desc, given, filter.first_tap[a]);
        }
        filter.kernel[a] = window.kernel;
        filter.stride[a] = window.stride;
        filter.dilation[a] = window.dilation;
        filter.taps *= window.kernel;
    }
    return filter;
}

pf_weights pf_filter_weights(const pf_filter *filter, const pf_weights *layer) {
    const padfuse_desc *desc = filter->desc;
    pf_weights weights = *layer;
    for (int given = 0; given < desc->rank && desc->kind == PADFUSE_DECONV && filter->taps != 0;
         given++) {
        const int a = pf_axis_of(desc->rank, given);
        const int64_t step = filter->kernel[a] > 1 ? pf_phase_tap_step(desc, given) : 0;
        weights.origin +=
            (filter->first_tap[a] + (filter->kernel[a] - 1) * step) * weights.tap_stride[a];
        weights.tap_stride[a] *= -step;
    }
    return weights;
}
