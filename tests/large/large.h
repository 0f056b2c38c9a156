// Measures and checks layers that are too large for CI. scripts/limits runs it.
#ifndef PADFUSE_TESTS_LARGE_H
#define PADFUSE_TESTS_LARGE_H

#include "../support/layer.h"

// Bytes that differ at any distance, so that an offset that wraps shows. Floats are within 1 of 0.
void *random_tensor(padfuse_type type, size_t elements);

typedef struct {
    const void *input, *output;
    const int64_t *indices; // or NULL
} layer_tensors;

// Checks whole pixels: at random, at both ends, and on both sides of each place where the output
// or the input passes 2^31 or 2^32 bytes or elements. Returns how many outputs that was.
size_t check_samples(const test_layer *layer, const layer_tensors *tensors);

// Tests, on tensors of more than 2^32 bytes.
void conversions_move_every_element(void **state);
void frame_is_filled_all_round(void **state);

#endif
