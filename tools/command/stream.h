// Runs a layer as a stream, for --chunk.
#ifndef PADFUSE_COMMAND_STREAM_H
#define PADFUSE_COMMAND_STREAM_H

#include "arguments.h"

// The tensors are whole, and the weights are NULL for a pool.
typedef struct {
    const padfuse_weights *weights;
    const void *input;
    void *output;
    padfuse_shape output_shape;
} layer_data;

outcome stream_layer(const arguments *given, const layer_data *data);

#endif
