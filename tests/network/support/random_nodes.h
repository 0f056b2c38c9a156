// Adds one random node behind `x`, and returns its index. If the node that was drawn has no output,
// is too large, or would make the bound on the error too wide to mean anything, it returns `x`.
#ifndef PADFUSE_TESTS_NETWORK_RANDOM_NODES_H
#define PADFUSE_TESTS_NETWORK_RANDOM_NODES_H

#include "nodes.h"

// Keeps the graph's last node, or drops it and returns `fallback`.
int64_t keep_if_tame(graph *g, int64_t fallback);

int64_t draw_any_layer(graph *g, int64_t x);
// The output has the input's sizes, and `channels` channels unless that is 0.
int64_t draw_same_size_layer(graph *g, int64_t x, int64_t channels);

// In 8 bits, those that may have a quantisation of their own often do.
int64_t draw_elementwise(graph *g, int64_t x);
int64_t draw_statistics(graph *g, int64_t x);
int64_t draw_pad_node(graph *g, int64_t x);
// To the sizes of `like`, unless that is PADFUSE_NO_NODE.
int64_t draw_resize(graph *g, int64_t x, int64_t like);
int64_t draw_depth_to_space(graph *g, int64_t x);
int64_t draw_arithmetic(graph *g, int64_t x, int64_t other);

// Between floats and 8 bits, or from 8 bits to others.
int64_t draw_conversion(graph *g, int64_t x);
// A convolution of an 8-bit tensor with a zero point that is an input. Few nodes can read its
// result.
int64_t draw_integer_layer(graph *g, int64_t x);
// Adds the node, in 8 bits often with a new quantisation.
int64_t draw_quantised(graph *g, padfuse_node node, int64_t fallback);

// A split or a slice.
int64_t draw_channel_range(graph *g, int64_t x);

#endif
