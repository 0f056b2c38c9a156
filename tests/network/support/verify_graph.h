// All that is promised of a network's results.
#ifndef PADFUSE_TESTS_NETWORK_VERIFY_GRAPH_H
#define PADFUSE_TESTS_NETWORK_VERIFY_GRAPH_H

#include "network_rig.h"

// These are the results of the rig's plan, which says where the wider bound of a fast algorithm
// holds.
void require_reference_results(const network_rig *rig, const network_results *actual);
void require_same_results(const network_rig *rig, const network_results *actual,
                          const network_results *expected);

// A run without bands matches the reference. Then `variants` further plans give the same bits, each
// with another height of bands, and with random workers, layouts and contents of memory.
enum { EVERY_BAND_HEIGHT = 7 };
void verify_network(network_rig *rig, size_t variants);
// Open, verify and close, on each instruction set.
void verify_graph(const graph *g, size_t variants);

// The network matches its nodes when each is run as a network of its own.
void verify_one_by_one(network_rig *rig);

// How many nodes the plans of verify_network have kept in bands, in chains that had several.
size_t nodes_run_in_bands(void);

#endif
