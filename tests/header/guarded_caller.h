// A caller that keeps each growable struct right against a guard page. The structs have the sizes
// of whichever copy of padfuse.h was included first.
#ifndef PADFUSE_TESTS_GUARDED_CALLER_H
#define PADFUSE_TESTS_GUARDED_CALLER_H

#include "support/check.h"
#include "support/guarded.h"

typedef struct {
    guarded pages[4];
    padfuse_desc *desc;
    padfuse_weights *weights;
    padfuse_plan_options *options;
    padfuse_buffers *buffers;
} caller;

static const padfuse_shape row_shape = {1, {4}, 1};
static const float row[] = {3, 4, 0, -8};

static inline void *against_a_guard(guarded *pages, size_t size) {
    *pages = guarded_new(size, AGAINST_BACK, 0);
    return pages->data;
}

// A window of two taps over `row`. A convolution's weights are 1 and 10, and its bias is 100.
static inline caller caller_new(padfuse_kind kind) {
    static const float taps[] = {1, 10}, bias = 100;
    static char workspace[1 << 20];
    static float output[16];
    caller c;
    c.desc = against_a_guard(&c.pages[0], sizeof *c.desc);
    c.weights = against_a_guard(&c.pages[1], sizeof *c.weights);
    c.options = against_a_guard(&c.pages[2], sizeof *c.options);
    c.buffers = against_a_guard(&c.pages[3], sizeof *c.buffers);
    padfuse_desc_defaults(c.desc, sizeof *c.desc, kind, 1);
    c.desc->kernel[0] = 2;
    c.desc->stride[0] = 1;
    if (kind == PADFUSE_CONV || kind == PADFUSE_DECONV)
        c.desc->in_channels = c.desc->out_channels = 1;
    *c.weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, taps, &bias);
    *c.options = padfuse_plan_options_init();
    *c.buffers = padfuse_buffers_init(row, output, workspace, sizeof workspace);
    return c;
}

static inline void caller_free(caller *c) {
    for (size_t i = 0; i < COUNT_OF(c->pages); i++)
        guarded_free(&c->pages[i], "a struct");
}

static inline void in_turn(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
    (void)pool;
    for (size_t i = 0; i < count; i++)
        task(context, i);
}

typedef enum { RUN_WHOLE, RUN_PART, RUN_PARALLEL } way_to_run;

// Creates, plans and runs, and gives the first failure.
static inline padfuse_status caller_run(const caller *c, way_to_run way) {
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    const bool has_weights = c->desc->out_channels != PADFUSE_UNSET;
    padfuse_status status = padfuse_operator_create(c->desc, has_weights ? c->weights : NULL, &op);
    if (status.code == PADFUSE_OK)
        status = padfuse_plan_create(op, &row_shape, c->options, &plan);
    if (status.code == PADFUSE_OK && way == RUN_WHOLE)
        status = padfuse_run(plan, c->buffers);
    if (status.code == PADFUSE_OK && way == RUN_PART)
        status = padfuse_run_part(plan, c->buffers, 0, 1);
    if (status.code == PADFUSE_OK && way == RUN_PARALLEL)
        status = padfuse_run_parallel(plan, c->buffers, 2, in_turn, NULL);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    return status;
}

static inline void require_output(const caller *c, const float *expected, size_t count) {
    size_t packed_size = 0;
    padfuse_geometry geometry;
    REQUIRE_OK(padfuse_check(c->desc));
    REQUIRE_OK(padfuse_packed_size(c->desc, &packed_size));
    REQUIRE_OK(padfuse_resolve(c->desc, &row_shape, &geometry));
    assert_int_equal(geometry.output.size[0], count);
    float *output = c->buffers->output;
    for (way_to_run way = RUN_WHOLE; way <= RUN_PARALLEL; way++) {
        memset(output, 0xFF, count * sizeof *output);
        REQUIRE_OK(caller_run(c, way));
        for (size_t i = 0; i < count; i++)
            REQUIRE(output[i] > expected[i] - 1e-3F && output[i] < expected[i] + 1e-3F,
                    "output %zu is %g, not %g", i, output[i], expected[i]);
    }
}

#define REQUIRE_OUTPUT(c, ...)                                                                     \
    require_output(c, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))

#endif
