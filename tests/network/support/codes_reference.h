// What a node that reads or gives 8-bit values should compute. Its sources become floats, the
// reference for floats does the node's work, and the result is quantised.
#ifndef PADFUSE_TESTS_NETWORK_CODES_REFERENCE_H
#define PADFUSE_TESTS_NETWORK_CODES_REFERENCE_H

#include "graph.h"

// Sets the result and the error of a node whose type and quantisation are in `own` already. The
// error is 0, unless the node goes through floats that could round a value either way.
void reference_on_codes(const graph *g, const padfuse_node *node, node_data *own);

#endif
