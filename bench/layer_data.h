#ifndef PADFUSE_BENCH_LAYER_DATA_H
#define PADFUSE_BENCH_LAYER_DATA_H

#include <vector>

#include "buffer.h"
#include "layer.h"

namespace bench {

// One for all channels, and near the middle of the type but not in it, as a quantiser's is.
int weight_zero_point(const padfuse_desc &desc);

// Random input and weights, the same in every run. 8-bit codes cover their full range, and the
// weights are scaled so that the outputs spread over theirs.
struct LayerData {
    explicit LayerData(const Layer &layer);

    padfuse_weights as_padfuse_weights() const;

    Buffer input;
    Buffer weights; // OHWI; empty for pools
    Buffer bias;
    Buffer residual; // its data is null unless the layer has one
    std::vector<float> scales;
    std::vector<uint8_t> zero_points; // the bytes of weight_zero_point, if the weights have one
};

} // namespace bench

#endif
