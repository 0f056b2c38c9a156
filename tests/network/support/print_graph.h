// Lists a graph's nodes, to explain a failure.
#ifndef PADFUSE_TESTS_NETWORK_PRINT_GRAPH_H
#define PADFUSE_TESTS_NETWORK_PRINT_GRAPH_H

#include "graph.h"

void print_graph(const graph *g);

#endif
