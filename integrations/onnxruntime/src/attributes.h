// A node's attributes and constant inputs.
#ifndef ATTRIBUTES_H
#define ATTRIBUTES_H

#include "graph.h"

int64_t int_attribute(const graph_node *node, const char *name, int64_t absent);
float float_attribute(const graph_node *node, const char *name, float absent);
// Returns the list's length: 0 if it is absent, and more than `capacity` if it was not stored.
int ints_attribute(const graph_node *node, const char *name, int64_t *list, int capacity);
// Returns the position of the text among `choices`: 0 if it is absent, NONE if it is another.
int choice_attribute(const graph_node *node, const char *name, const char *const *choices,
                     int count);

typedef struct {
    const void *data;
    const int64_t *dims;
    size_t dim_count, count;
    ONNXTensorElementDataType type;
} constant;

// Each returns false if the value is not a constant of that kind.
bool constant_floats(const graph *g, int value, constant *floats);
bool constant_float(const graph *g, int value, float *number);
bool constant_ints(const graph *g, int value, int64_t *list, int capacity, int *count);

#endif
