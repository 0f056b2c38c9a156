// A layer's weights and their lists in one of the library's layouts, read-only between guards.
#ifndef PADFUSE_TESTS_STORED_WEIGHTS_H
#define PADFUSE_TESTS_STORED_WEIGHTS_H

#include "guarded.h"
#include "layer.h"

typedef struct {
    padfuse_weights weights;
    guarded data, bias, scales, zero_points;
} stored_weights;

stored_weights weights_store(const test_layer *layer, padfuse_weight_layout layout,
                             guard_side side);
void weights_free(stored_weights *stored);

// padfuse_operator_create on weights that are inaccessible as soon as it returns.
padfuse_status create_operator(const test_layer *layer, padfuse_weight_layout layout,
                               guard_side side, padfuse_operator **op);

#endif
