// Packs the weights as [vector of channels][bias, then taps][lane].
#include "methods/depthwise/depthwise.h"

static int64_t size_of_channels(const pf_sublayer *layer, int64_t channels) {
    return pf_size_mul(channels, (layer->taps + 1) * (int64_t)sizeof(float));
}

size_t pf_overlap_offset(const pf_sublayer *layer) {
    return has_overlap(layer) ? (size_t)size_of_channels(layer, packed_channels(layer)) : 0;
}

int64_t pf_depthwise_packed_size(const pf_sublayer *layer) {
    return size_of_channels(layer, packed_channels(layer) +
                                       has_overlap(layer) * (int64_t)layer->kernels->lanes);
}

static void pack_channel(const pf_sublayer *layer, const pf_weights *weights, int64_t channel,
                         int64_t place) {
    const int64_t lanes = layer->kernels->lanes;
    float *to = (float *)layer->packed + place / lanes * (layer->taps + 1) * lanes + place % lanes;
    const int64_t first = pf_weights_of_output(weights, channel);
    pf_store_bias(weights, channel, 0, to);
    for (int64_t tap = 0; tap < layer->taps; tap++)
        to[(tap + 1) * lanes] =
            pf_weight_at(weights, first + pf_weights_to_tap(weights, layer->kernel, tap));
}

void pf_depthwise_pack(const pf_sublayer *layer, const pf_weights *weights) {
    const int64_t lanes = layer->kernels->lanes;
    const int64_t channels = layer->desc->out_channels;
    for (int64_t c = 0; c < channels * pf_most_fold(layer); c++)
        pack_channel(layer, weights, c % channels, c);
    for (int64_t lane = 0; lane < lanes && has_overlap(layer); lane++)
        pack_channel(layer, weights, channels - lanes + lane, packed_channels(layer) + lane);
}
