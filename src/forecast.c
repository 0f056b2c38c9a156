#include "forecast.h"

#include "layer/geometry.h"
#include "layer/phases.h"

// Also gives the share of the taps that are not zeros.
static pf_forecast expect_size(const pf_sublayer *layer, double *live) {
    const padfuse_desc *desc = layer->desc;
    // Networks tend to have fewer pixels where they have more channels.
    const int64_t side = pf_clamp(4096 / pf_max(layer->group_inputs, layer->group_outputs), 16, 96);
    const int64_t guess[] = {side * side, side, side / 2};
    pf_forecast size = {.outputs = {pf_max(desc->input_hint.batch, 1), 1, 1, 1},
                        .is_hinted = {true, true, true, true}};
    padfuse_shape input = {.batch = 1, .channels = desc->in_channels};
    for (int given = 0; given < desc->rank; given++) {
        const int a = pf_axis_of(desc->rank, given);
        size.outputs[a] = guess[desc->rank - 1];
        size.is_hinted[a] = false;
        input.size[given] = desc->input_hint.size[given];
        if (input.size[given] == 0)
            input.size[given] = pf_min(size.outputs[a] * layer->stride[a] +
                                           (layer->kernel[a] - 1) * layer->dilation[a],
                                       PADFUSE_MAX_SIZE);
    }
    *live = 1;
    padfuse_geometry geometry;
    if (pf_resolve(desc, &input, &geometry).code != PADFUSE_OK)
        return size;
    pf_axis axes[PF_AXES];
    pf_make_axes(desc, &input, &geometry, axes);
    for (int given = 0; given < desc->rank; given++) {
        const int a = pf_axis_of(desc->rank, given);
        if (desc->input_hint.size[given] == 0)
            continue;
        if (desc->kind == PADFUSE_DECONV)
            axes[a] =
                pf_phase_of(desc, given, layer->first_tap[a], input.size[given], &geometry).axis;
        size.outputs[a] = pf_max(axes[a].output, 1);
        size.is_hinted[a] = true;
        // 8 bits skip no taps, and counting a huge kernel's takes too long for what it changes.
        if (!layer->type->is_quantised && axes[a].kernel < 1024 && axes[a].output > 0)
            *live *= pf_axis_live_taps(&axes[a]) / (double)(axes[a].output * axes[a].kernel);
    }
    return size;
}

pf_forecast pf_forecast_of(const pf_sublayer *layer) {
    // The other sublayers have one method each, which needs none.
    if (pf_is_pool(layer->desc) || layer->taps == 0)
        return (pf_forecast){.pixels = 0};
    double live = 1;
    pf_forecast forecast = expect_size(layer, &live);
    forecast.pixels = live;
    for (int a = 0; a < PF_AXES; a++)
        forecast.pixels *= (double)forecast.outputs[a];
    return forecast;
}
