// What each kind of node should compute: one element at a time, in float64. It calls nothing in
// the library. Layers have their own reference.
#ifndef PADFUSE_TESTS_NETWORK_NODE_REFERENCE_H
#define PADFUSE_TESTS_NETWORK_NODE_REFERENCE_H

#include "graph.h"

// The node reads the results that the graph already holds.
layer_result reference_node(const graph *g, const padfuse_node *node);

typedef struct {
    double mean, variance;
} moments;

// What a norm or a mean takes for one channel of one image.
moments reference_moments(const padfuse_node *node, const node_data *input, int64_t image,
                          int64_t channel);

#endif
