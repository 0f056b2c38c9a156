#include "sublayers.h"

#include "layer/phases.h"

// A few output channels leave a vector empty, but those of all the phases along a row fill it. Long
// phases are left apart, for the fast algorithms.
static bool joins_phases(const padfuse_desc *desc) {
    const int x = desc->rank - 1;
    const bool can_join =
        desc->kind == PADFUSE_DECONV && desc->groups == 1 && desc->dilation[x] == 1;
    return can_join && desc->out_channels <= 8 && desc->kernel[x] <= 32 * desc->stride[x] &&
           (desc->in_channels >= 8 || pf_phase_count(desc, x) * desc->out_channels >= 8);
}

// The first phases may have one tap more. They join apart from the rest, since a zero for a missing
// tap would spread a NaN.
static int64_t longer_phases(const padfuse_desc *desc, int axis) {
    return (desc->kernel[axis] - 1) % desc->stride[axis] + 1;
}

static int64_t sublayers_along(const padfuse_desc *desc, int axis) {
    const int64_t phases = pf_phase_count(desc, axis);
    if (axis != desc->rank - 1 || !joins_phases(desc))
        return phases;
    return longer_phases(desc, axis) < phases ? 2 : 1;
}

static int64_t sublayers_with_taps(const padfuse_desc *desc) {
    int64_t count = 1;
    for (int axis = 0; axis < desc->rank && desc->kind == PADFUSE_DECONV; axis++)
        count *= sublayers_along(desc, axis);
    return count;
}

// Gives the sublayer its first tap along one axis, and any phases that are joined to that one.
static void take_phases(pf_sublayer *layer, int given, int64_t index) {
    const padfuse_desc *desc = layer->desc;
    const int a = pf_axis_of(desc->rank, given);
    layer->first_tap[a] = index;
    if (a != PF_X || !joins_phases(desc))
        return;
    const int64_t longer = longer_phases(desc, given);
    layer->first_tap[a] *= longer;
    layer->joined_phases = index == 0 ? longer : pf_phase_count(desc, given) - longer;
    layer->group_outputs *= layer->joined_phases;
}

int64_t pf_sublayer_count(const padfuse_desc *desc) {
    bool has_bias_only = false;
    for (int axis = 0; axis < desc->rank && desc->kind == PADFUSE_DECONV; axis++)
        has_bias_only |= pf_phase_count(desc, axis) < desc->stride[axis];
    return sublayers_with_taps(desc) + has_bias_only;
}

pf_sublayer pf_sublayer_outline(const padfuse_desc *desc, const pf_tuning *tuning, int64_t index) {
    pf_sublayer layer = {.desc = desc,
                         .type = pf_traits_of(desc->type),
                         .output_size = pf_element_size(pf_output_type(desc)),
                         .tuning = tuning,
                         .taps = 1,
                         .joined_phases = 1,
                         .packed_axis = {PF_BATCH, PF_Z, PF_Y, PF_X}};
    for (int a = 0; a < PF_AXES; a++)
        layer.kernel[a] = layer.stride[a] = layer.dilation[a] = 1;
    if (pf_is_pool(desc))
        return layer;
    layer.group_inputs = desc->in_channels / desc->groups;
    layer.group_outputs = desc->out_channels / desc->groups;
    if (index == sublayers_with_taps(desc)) {
        layer.kernel[PF_X] = layer.taps = 0;
        return layer;
    }
    for (int given = desc->rank - 1; given >= 0; given--) {
        const int a = pf_axis_of(desc->rank, given);
        pf_axis window = {.kernel = desc->kernel[given],
                          .stride = desc->stride[given],
                          .dilation = desc->dilation[given]};
        if (desc->kind == PADFUSE_DECONV) {
            take_phases(&layer, given, index % sublayers_along(desc, given));
            index /= sublayers_along(desc, given);
            window = pf_phase_window(desc, given, layer.first_tap[a]);
        }
        layer.kernel[a] = window.kernel;
        layer.stride[a] = window.stride;
        layer.dilation[a] = window.dilation;
        layer.taps *= window.kernel;
    }
    return layer;
}

size_t pf_shape_of(const pf_sublayer *layer) {
    if (layer->taps == 0)
        return PF_SUBLAYER_SHAPES - 1;
    // The two lengths of the phases along an axis differ by one.
    size_t shape = 0;
    for (int a = PF_Z; a < PF_AXES; a++)
        shape = 2 * shape + (size_t)(layer->kernel[a] % 2);
    return shape;
}

pf_weights pf_sublayer_weights(const pf_sublayer *layer, const pf_weights *all) {
    const padfuse_desc *desc = layer->desc;
    pf_weights weights = *all;
    // Each joined phase is read as a group, which starts one tap after the last.
    if (layer->joined_phases > 1)
        weights.group_stride = weights.tap_stride[PF_X];
    for (int given = 0; given < desc->rank && desc->kind == PADFUSE_DECONV && layer->taps != 0;
         given++) {
        const int a = pf_axis_of(desc->rank, given);
        const int64_t step = layer->kernel[a] > 1 ? pf_phase_tap_step(desc, given) : 0;
        weights.origin +=
            (layer->first_tap[a] + (layer->kernel[a] - 1) * step) * weights.tap_stride[a];
        weights.tap_stride[a] *= -step;
    }
    return weights;
}
