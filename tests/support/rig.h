// Runs a layer through the library with every buffer between guard pages.
#ifndef PADFUSE_TESTS_RIG_H
#define PADFUSE_TESTS_RIG_H

#include "allocator.h"
#include "cpu/tuning.h"
#include "layer.h"
#include "view.h"

// All zero but for the instruction set, it is the plainest way to call the library.
typedef struct {
    padfuse_isa isa;
    pf_tuning tuning; // unless its sizes are 0, in place of the CPU's
    padfuse_weight_layout layout;
    guard_side side; // of the weights, the operator and the plan
    bool input_gaps, output_gaps, residual_gaps;
    int64_t batch_stride; // unless 0, that of every tensor
    bool residual_in_place;
    bool plan_in_caller_memory;
    uint64_t seed; // of the gaps, the misalignments and the order of parts
} rig_options;

// It points into itself, so it must stay where it was opened.
typedef struct {
    const test_layer *layer;
    rig_options options;
    rng random;
    test_allocator allocator;
    guarded plan_memory;
    padfuse_strides input_strides, output_strides, residual_strides;
    padfuse_operator *op;
    padfuse_plan *plan;
    const padfuse_plan_info *info;
} test_rig;

// The tensors and the workspace of one run.
typedef struct {
    view input, output, residual, indices;
    guarded workspace;
    padfuse_buffers buffers;
} rig_buffers;

// Creates and plans, and checks the plan's geometry against the reference.
void rig_open(test_rig *rig, const test_layer *layer, rig_options options);
// With 0 parts: padfuse_run, on an output and a workspace full of NaNs. Otherwise the parts in a
// random order, on buffers that hold something else.
layer_result rig_run(test_rig *rig, guard_side side, size_t parts);
void rig_close(test_rig *rig);

// The two ends of rig_run, for a test that makes the calls itself. The second frees the buffers.
rig_buffers rig_lay_out(test_rig *rig, guard_side side, size_t workers);
layer_result rig_collect(const test_rig *rig, rig_buffers *run);

// Open, run and close.
layer_result run_layer(const test_layer *layer, rig_options options);

#endif
