// Keeps the sums of an 8-bit convolution within int32, as the library requires.
//
// Pretrained models have channels whose weights are all but 0. ONNX Runtime's quantiser gives those
// a bias within 0.01% of the end of int32, which leaves no room for the largest inputs.
#ifndef HEADROOM_H
#define HEADROOM_H

#include "api.h"

// Returns false if a sum could still overflow. If a bias has to move, which changes no result by
// more than half a step, the weights are pointed at `spare`. That has room for the whole bias.
bool make_headroom(const padfuse_desc *desc, padfuse_weights *weights, int32_t *spare);

#endif
