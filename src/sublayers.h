// The sublayers that make up a layer: one, or for a transposed convolution one for each phase with
// taps, or for several that are joined, and one for the outputs that have none.
#ifndef PF_SUBLAYERS_H
#define PF_SUBLAYERS_H

#include "methods/method.h"

int64_t pf_sublayer_count(const padfuse_desc *desc);

// Everything but its choice and its memory.
pf_sublayer pf_sublayer_outline(const padfuse_desc *desc, const pf_tuning *tuning, int64_t index);

// Below PF_SUBLAYER_SHAPES, and the same for a layer's sublayers only if their windows are.
size_t pf_shape_of(const pf_sublayer *layer);

// The sublayer's own weights among the layer's.
pf_weights pf_sublayer_weights(const pf_sublayer *layer, const pf_weights *all);

#endif
