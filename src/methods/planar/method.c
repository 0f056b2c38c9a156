// The packed form is, for each panel, [bias][channel] and then [input][tap][channel].
#include "methods/planar/planar.h"

static bool applies(const pf_sublayer *layer, const pf_forecast *forecast) {
    (void)forecast;
    const int64_t lanes = layer->kernels->lanes;
    const bool fills_vectors =
        pf_is_depthwise(layer)
            ? layer->group_outputs == 1 && layer->desc->groups >= lanes
            : layer->group_outputs >= 2 * lanes || layer->group_outputs % lanes == 0;
    return layer->kernels->planar != NULL && !pf_is_pool(layer->desc) && layer->taps != 0 &&
           layer->joined_phases == 1 && !fills_vectors;
}

static pf_estimate estimate(const pf_sublayer *layer, const pf_forecast *forecast,
                            pf_budget budget) {
    (void)budget;
    return (pf_estimate){.cycles = pf_planar_cycles(layer, forecast),
                         .packed_size = pf_size_mul(pf_planar_depth(layer) + 1,
                                                    layer->desc->out_channels * PF_WORD_SIZE),
                         .channel_copies = pf_row_copies(layer)};
}

static void pack_panel(const pf_sublayer *layer, const pf_weights *weights, int64_t first,
                       int64_t width, float *to) {
    for (int64_t o = 0; o < width; o++) {
        pf_store_bias(weights, first + o, 0, to + o);
        const int64_t origin = pf_weights_of_output(weights, first + o);
        pf_tap_walk walk = pf_first_tap(weights, layer->kernel);
        for (int64_t tap = 0; tap < layer->taps; tap++, pf_next_tap(&walk))
            for (int64_t c = 0; c < layer->group_inputs; c++)
                to[(1 + c * layer->taps + tap) * width + o] =
                    pf_weight_at(weights, first + o, origin + walk.offset + c * weights->in_stride);
    }
}

static void pack(const pf_sublayer *layer, const pf_weights *weights) {
    for (int64_t first = 0, width = 0; first < layer->desc->out_channels; first += width) {
        width = pf_planar_panel(layer, first % layer->group_outputs);
        pack_panel(layer, weights, first, width,
                   (float *)layer->packed + first * (pf_planar_depth(layer) + 1));
    }
}

const pf_method pf_planar_method = {
    .applies = applies,
    .estimate = estimate,
    .cycles = pf_planar_cycles,
    .pack = pack,
    .blocking_size = sizeof(pf_planar_blocking),
    .plan = pf_planar_plan,
    .run = pf_planar_run,
};
