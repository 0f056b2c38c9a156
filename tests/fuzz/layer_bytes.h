// Reads a fuzzer's bytes as a layer and a way of calling the library. The first make a small, valid
// layer, so that many inputs run; the rest overwrite any of its fields with wild values.
#ifndef PADFUSE_TESTS_FUZZ_LAYER_BYTES_H
#define PADFUSE_TESTS_FUZZ_LAYER_BYTES_H

#include "../support/rig.h"

typedef struct {
    padfuse_desc desc;
    padfuse_shape input;
    rig_options options; // all but the instruction set
    size_t parts;
    bool bias, residual, indices;
    // Only for calls that touch no tensor or weight.
    padfuse_strides strides;
    padfuse_weights weights;
    float scale;
} fuzzed_layer;

fuzzed_layer layer_from_bytes(const uint8_t *data, size_t size);

#endif
