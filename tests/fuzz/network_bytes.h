// Reads a fuzzer's bytes as a network. The first make a valid graph; the rest overwrite any fields
// of a copy of it with wild values.
#ifndef PADFUSE_TESTS_FUZZ_NETWORK_BYTES_H
#define PADFUSE_TESTS_FUZZ_NETWORK_BYTES_H

#include "bytes.h"
#include "network/support/graph.h"

graph *graph_from_bytes(reader *bytes);

// It points into itself and into its graph.
typedef struct {
    size_t count;
    padfuse_node nodes[GRAPH_CAPACITY];
    padfuse_desc descs[GRAPH_CAPACITY];
    padfuse_weights weights[GRAPH_CAPACITY];
    int64_t lists[GRAPH_CAPACITY][MOST_SOURCES];
    padfuse_shape shapes[GRAPH_CAPACITY]; // to plan with, if the node is an input
    padfuse_network_options options;
    padfuse_network_plan_options planning;
} wild_network;

void wild_network_from_bytes(reader *bytes, const graph *g, wild_network *wild);

#endif
