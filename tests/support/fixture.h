// A planned layer with plain buffers, for tests that call the interface themselves.
#ifndef PADFUSE_TESTS_FIXTURE_H
#define PADFUSE_TESTS_FIXTURE_H

#include "layer.h"

typedef struct {
    test_layer layer;
    padfuse_operator *op;
    padfuse_plan *plan;
    const padfuse_plan_info *info;
    size_t input_count, output_count;
    float *input, *output; // the output starts as canaries
    void *workspace;
    padfuse_buffers buffers;
} fixture;

// A float32 layer on the best instruction set.
fixture fixture_open(const char *notation);
// Replaces the plan and workspace with ones for these strides.
void fixture_replan(fixture *planned, const padfuse_plan_options *options);
// Whether a dense output holds the layer's result.
void require_fixture_result(const fixture *planned, const float *output);
void require_output_untouched(const fixture *planned);
void fixture_close(fixture *planned);

#endif
