// What docs/streams.md says that a stream takes. It calls nothing in the library.
#ifndef PADFUSE_TESTS_NETWORK_STREAMABLE_H
#define PADFUSE_TESTS_NETWORK_STREAMABLE_H

#include "graph.h"

// The node's frames for each frame of the graph's first input, or 0 if it is timeless.
double rate_of(const graph *g, int64_t node);

// Given that the nodes in front of it can.
bool can_be_streamed(const graph *g, int64_t node);

#endif
