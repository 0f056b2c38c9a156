// The library's operator for a layer. The input's size steers its choice of algorithm, so where
// the model declares none, it is created for the first size that comes.
#ifndef OPERATORS_H
#define OPERATORS_H

#include "layers.h"

typedef struct {
    padfuse_desc desc;
    bool fixed_input_size; // only that of desc.input_hint is right
    padfuse_operator *created;
    float *weights, *bias; // copies, held until it is created
} layer_operator;

// `op` starts zeroed; call operator_free even if this fails. `name` is for messages.
OrtStatus *operator_prepare(layer_operator *op, const padfuse_desc *desc, const layer *core,
                            const graph_value *input, const char *name);
// Checks that it takes this input, and gives the output's shape.
OrtStatus *operator_resolve(const layer_operator *op, const padfuse_shape *input, const char *name,
                            padfuse_shape *output);
// Creates it if that was put off. Not for two threads at once.
OrtStatus *operator_complete(layer_operator *op, const padfuse_shape *input, const char *name);
void operator_free(layer_operator *op);

#endif
