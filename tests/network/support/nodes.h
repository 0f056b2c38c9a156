// Short ways to add the usual nodes to a graph. Each returns the index of its node.
#ifndef PADFUSE_TESTS_NETWORK_NODES_H
#define PADFUSE_TESTS_NETWORK_NODES_H

#include "graph.h"

// One float32 image of rank 2.
int64_t add_image(graph *g, int64_t height, int64_t width, int64_t channels);
int64_t add_output(graph *g, int64_t input);

// The notation has no `in`, and no type: both are those of the input.
padfuse_desc desc_for(const graph *g, int64_t input, const char *notation);
int64_t add_layer(graph *g, int64_t input, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

int64_t add_plain(graph *g, padfuse_node_kind kind, int64_t input);
int64_t add_binary(graph *g, padfuse_node_kind kind, int64_t input, int64_t other);
// For arithmetic and PReLU: random values of either sign, and none near 0.
padfuse_node node_with_values(graph *g, padfuse_node_kind kind, int64_t input, bool per_channel);
int64_t add_with_values(graph *g, padfuse_node_kind kind, int64_t input, bool per_channel);
int64_t add_activation(graph *g, int64_t input, padfuse_activation activation);
// Any of the three norms, with a random scale and bias, each of which is at times left out.
padfuse_node norm_node(graph *g, padfuse_node_kind kind, int64_t input);
int64_t add_norm(graph *g, padfuse_node_kind kind, int64_t input);
// The same on every side. A constant border holds 0.75.
padfuse_node pad_node(const graph *g, int64_t input, int64_t pad, padfuse_border border);

int64_t add_concat(graph *g, const int64_t *inputs, size_t count);
#define ADD_CONCAT(g, ...)                                                                         \
    add_concat(g, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))
int64_t add_split(graph *g, int64_t input, int64_t part, int64_t parts);
int64_t add_slice(graph *g, int64_t input, int64_t first_channel, int64_t channels);
int64_t add_depth_to_space(graph *g, int64_t input, int64_t block, padfuse_block_order order);

#endif
