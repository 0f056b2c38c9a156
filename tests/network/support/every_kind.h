// One small graph with a node of every kind, for tests of the interface.
#ifndef PADFUSE_TESTS_NETWORK_EVERY_KIND_H
#define PADFUSE_TESTS_NETWORK_EVERY_KIND_H

#include "graph.h"

// Its first four nodes are inputs, and its last two are outputs.
enum { IMAGE_INPUT, GATE_INPUT, ROW_INPUT, BYTES_INPUT };

graph *graph_of_every_kind(void);
int64_t first_of_kind(const graph *g, padfuse_node_kind kind);

#endif
