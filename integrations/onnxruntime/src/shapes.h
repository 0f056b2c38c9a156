// Follows ranks, channels and likely sizes through a graph.
//
// Declared shapes are not enough. ONNX's inference forgets a dynamic size at the first convolution,
// and a model whose input was made dynamic by hand still declares its old sizes inside.
#ifndef SHAPES_H
#define SHAPES_H

#include "translation.h"

// Reads an ONNX tensor's dimensions in this form. There may be no more than the rank has room for.
padfuse_shape shape_of_dims(const int64_t *given, int dim_count, port_form form, int rank);

// A tensor of a middling size, whose channels are unknown.
tensor guessed_tensor(int rank);
// The declared dimensions read in this form, with guesses for the rest.
tensor declared_tensor(const graph_value *value, port_form form, int rank);

// Sets the tensors of the graph's inputs and constants.
void infer_sources(translation *t);
// Sets those of a node's outputs from what the model declares.
void infer_declared(translation *t, const graph_node *node);
// Sets the step's tensors from its operations. Returns why the shapes do not suit it, or NULL.
const char *infer_step(translation *t, step *s);

double count_pixels(const tensor *x);
double count_elements(const tensor *x);

#endif
