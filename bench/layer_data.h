#ifndef PADFUSE_BENCH_LAYER_DATA_H
#define PADFUSE_BENCH_LAYER_DATA_H

#include <vector>

#include "buffer.h"
#include "layer.h"

namespace bench {

// Random input and weights, the same in every run. 8-bit codes cover their full range, and the
// weights are scaled so that the outputs spread over theirs.
struct LayerData {
    explicit LayerData(const Layer &layer);

    padfuse_weights as_padfuse_weights() const;

    Buffer input;
    Buffer weights; // OHWI; empty for pools
    Buffer bias;
    std::vector<float> scales;
};

} // namespace bench

#endif
