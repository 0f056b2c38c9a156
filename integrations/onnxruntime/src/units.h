// Rewrites a quantised graph so that the readers need not know how it was spelt.
//
// A unit is an operator with the DequantizeLinear nodes in front of it and the QuantizeLinear nodes
// behind. It becomes one node from codes to codes, and so does a QLinear operator. Scales and zero
// points move to the values. A unit is claimed or left whole, so the CPU provider can still fuse
// it.
#ifndef UNITS_H
#define UNITS_H

#include "graph.h"

// The graph's values can no longer be found by name afterwards.
void form_units(graph *g);

#endif
