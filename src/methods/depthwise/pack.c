// Packs the weights as [vector of channels][bias, then taps][lane]: those of one pixel, and then
// those of a folded one, whose taps go down each column of the window.
#include "methods/depthwise/depthwise.h"

int64_t pf_depthwise_packed_size(const pf_sublayer *layer) {
    const int64_t channels = layer->desc->out_channels;
    const int64_t fold = pf_most_fold(layer);
    return pf_size_add(pf_depthwise_weights_size(layer, channels),
                       pf_depthwise_weights_size(layer, fold > 1 ? fold * channels : 0));
}

static int64_t place_of(const pf_sublayer *layer, int64_t tap, bool by_columns) {
    const int64_t height = layer->kernel[PF_Y];
    const int64_t width = layer->kernel[PF_X];
    const int64_t in_plane = tap % (height * width);
    return by_columns ? tap - in_plane + in_plane % width * height + in_plane / width : tap;
}

static void pack_pixel(const pf_sublayer *layer, const pf_weights *weights, int64_t channels,
                       float *to) {
    const int64_t lanes = layer->kernels->lanes;
    for (int64_t c = 0; c < channels; c += lanes, to += (layer->taps + 1) * lanes) {
        const int64_t first = pf_max(pf_min(c, channels - lanes), 0);
        for (int64_t lane = 0; lane < pf_min(lanes, channels); lane++) {
            const int64_t channel = (first + lane) % layer->desc->out_channels;
            const int64_t origin = pf_weights_of_output(weights, channel);
            pf_store_bias(weights, channel, 0, to + lane);
            for (int64_t tap = 0; tap < layer->taps; tap++)
                to[(place_of(layer, tap, channels > layer->desc->out_channels) + 1) * lanes +
                   lane] =
                    pf_weight_at(weights, origin + pf_weights_to_tap(weights, layer->kernel, tap));
        }
    }
}

void pf_depthwise_pack(const pf_sublayer *layer, const pf_weights *weights) {
    const int64_t channels = layer->desc->out_channels;
    const int64_t fold = pf_most_fold(layer);
    pack_pixel(layer, weights, channels, (float *)layer->packed);
    if (fold > 1)
        pack_pixel(layer, weights, fold * channels,
                   (float *)(layer->packed + pf_depthwise_weights_size(layer, channels)));
}
