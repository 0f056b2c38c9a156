// Sizes as formulas of the graph's unknown dimensions. ONNX's shape inference forgets a dynamic
// size at the first convolution, so it cannot show that a residual has the shape of its sum.
#ifndef EXTENTS_H
#define EXTENTS_H

#include "layers.h"

// floor((unknown + shift) / divisor) * scale + offset, with 0 <= shift < divisor.
// A known size has only an offset, and a divisor of 1.
typedef struct {
    int64_t unknown, shift, divisor, scale, offset;
} extent;

typedef struct {
    int dim_count; // may be UNKNOWN
    extent dims[MAX_DIMS];
} extents;

// Fills in one entry for each value, and refuses each Add that might broadcast.
void infer_extents(network *net, extents *shapes);

// The dimension, or a middling guess where it is dynamic.
double likely_size(const extents *shape, int dim);

#endif
