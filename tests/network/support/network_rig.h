// Runs a graph through the library with every buffer between guard pages.
#ifndef PADFUSE_TESTS_NETWORK_RIG_H
#define PADFUSE_TESTS_NETWORK_RIG_H

#include "graph.h"
#include "support/allocator.h"
#include "support/view.h"

enum { MOST_ENDS = 40 }; // inputs, or outputs

// All zero, it is the plainest way to call the library.
typedef struct {
    int64_t band_rows;
    size_t workers;
    uint64_t first_inputs, first_outputs; // a bit for each that is channels-first
    guard_side side;
    bool is_stale; // the arena and the outputs hold large numbers, rather than NaNs
    bool has_pool; // which takes its tasks in a random order
} run_options;

// It points into itself, so it must stay where it was opened.
typedef struct {
    const graph *g;
    padfuse_isa isa;
    rng random;
    int64_t inputs[MOST_ENDS], outputs[MOST_ENDS]; // their nodes
    size_t input_count, output_count;
    padfuse_shape shapes[MOST_ENDS]; // of the inputs
    test_allocator allocator;
    padfuse_network *network;
    run_options options; // of the plan
    padfuse_network_plan *plan;
    const padfuse_network_plan_info *info;
} network_rig;

typedef struct {
    layer_result at[MOST_ENDS]; // channels-last, whatever the layout
    size_t count;
} network_results;

// The tensors and the arena of one run. It points into itself too.
typedef struct {
    view inputs[MOST_ENDS], outputs[MOST_ENDS];
    const void *input_pointers[MOST_ENDS];
    void *output_pointers[MOST_ENDS];
    guarded arena;
    padfuse_network_buffers buffers;
} network_run;

padfuse_network_options options_for(padfuse_isa isa);
void attach_allocator(test_allocator *allocator, padfuse_network_options *options);

void network_open(network_rig *rig, const graph *g, padfuse_network_options options);
// Replaces the plan, and checks what it says of each node.
void network_plan(network_rig *rig, run_options options);
network_results network_results_of(network_rig *rig);
void network_close(network_rig *rig);

// The two ends of network_results_of, for a test that makes the call itself.
void network_lay_out(network_rig *rig, network_run *run);
network_results network_collect(const network_rig *rig, network_run *run);
void network_results_free(network_results *results);

// Each image is a matrix of this many rows and columns.
array transposed(array values, size_t rows, size_t columns);

const padfuse_node_info *node_info(const network_rig *rig, int64_t node);

#endif
