// A node's attributes and constant inputs.
#ifndef ATTRIBUTES_H
#define ATTRIBUTES_H

#include "graph.h"

int64_t int_attribute(const graph_node *node, const char *name, int64_t absent);
float float_attribute(const graph_node *node, const char *name, float absent);
// These return the list's length: 0 if it is absent, and more than `capacity` if it was not stored.
int ints_attribute(const graph_node *node, const char *name, int64_t *list, int capacity);
int floats_attribute(const graph_node *node, const char *name, float *list, int capacity);
// Later operator sets turned many attributes into inputs, which must then be constant.
int ints_attribute_or_input(const graph *g, const graph_node *node, const char *name, int position,
                            int64_t *list, int capacity);
// Returns the position of the text among `choices`: 0 if it is absent, NONE if it is another.
int choice_attribute(const graph_node *node, const char *name, const char *const *choices,
                     int count);

typedef struct {
    const void *data;
    const int64_t *dims;
    size_t dim_count, count;
    size_t size; // in bytes
    ONNXTensorElementDataType type;
    padfuse_quant quant; // unset unless it holds codes that stand for real values
} tensor_view;

// Returns false for NULL, and for what is not a tensor.
bool view_tensor(const OrtValue *source, tensor_view *view);

// An element of floats, or the real value of one of codes.
float real_at(const tensor_view *view, size_t index);

// Each returns false if the value is not a constant of that kind.
bool read_constant(const graph *g, int value, tensor_view *view);
bool constant_floats(const graph *g, int value, tensor_view *floats);
// These three also take codes that stand for real values.
bool constant_reals(const graph *g, int value, tensor_view *reals);
bool constant_float(const graph *g, int value, float *number);
bool constant_vector(const graph *g, int value, int64_t length, tensor_view *reals);
// One int8, uint8 or int32. NONE gives 0.
bool constant_zero_point(const graph *g, int value, int32_t *zero_point);
// Returns the count of integers, or more than `capacity` if they were not stored.
int constant_ints(const graph *g, int value, int64_t *list, int capacity);

#endif
