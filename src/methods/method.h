// A method is one algorithm for one kind of layer: it packs weights, blocks the work and drives
// the kernels. It knows no instruction set.
#ifndef PF_METHODS_METHOD_H
#define PF_METHODS_METHOD_H

#include "kernels/contracts.h"
#include "layer/descriptor.h"
#include "layer/view.h"
#include "layer/weights.h"

typedef struct pf_method pf_method;

// Winograd's F(outputs, taps) along one axis. F(1, 1) leaves the axis as it is.
typedef struct {
    int outputs, taps;
} pf_scheme;

// What create decides.
typedef struct {
    const pf_method *method;
    bool narrow; // takes the kernels that pf_narrower_kernels gives
    const pf_dense_kernel *dense;
    int64_t fold; // depthwise: adjacent pixels whose channels may share vectors
    pf_scheme scheme[PF_AXES];
} pf_choice;

// A sliding window with its packed weights: a layer, or one phase of a transposed one.
typedef struct {
    const padfuse_desc *desc;
    const pf_kernels *kernels;
    int64_t kernel[PF_AXES], stride[PF_AXES], dilation[PF_AXES];
    int64_t taps, group_inputs, group_outputs;
    int64_t first_tap[PF_AXES]; // transposed: of the layer's kernel, which says the phase
    int64_t weight_sum; // 8 bits: the largest sum of one channel's magnitudes, or 0 if unknown
    pf_choice choice;
    char *packed;
    const void *fill; // what a filled tap reads, for each input channel
} pf_filter;

// How a plan splits the work, for each method.
typedef struct {
    int64_t box[PF_AXES]; // outputs that are tiled on their own
    int64_t pixels;       // whose input stays in cache
    int64_t panels;       // that meet them at a time
} pf_dense_blocking;

typedef struct {
    int64_t tiles;    // that go through the three stages together
    int64_t channels; // that are transformed together
    bool prefetch;
} pf_winograd_blocking;

typedef struct {
    const pf_slide_kernel *kernel;
    int axis;         // that tiles slide along
    int64_t strip;    // steps along the row
    int64_t columns;  // the most that a strip's steps merge into
    int64_t band;     // steps down the image that are queued together
    int64_t channels; // that meet the queue at a time
    bool staged;      // those channels of the image are gathered in the workspace
} pf_depthwise_blocking;

typedef struct {
    int variant;
    int64_t strip, channels; // outputs along the row, and their channels
    int64_t rows;            // that are pooled together
} pf_pool_blocking;

typedef union {
    pf_dense_blocking dense;
    pf_winograd_blocking winograd;
    pf_depthwise_blocking depthwise;
    pf_pool_blocking pool;
} pf_blocking;

// A filter over one input shape.
typedef struct {
    const pf_filter *filter;
    pf_axis axes[PF_AXES];
    int64_t channels; // of the output
    pf_view input, output, residual;
    pf_steps origin; // where its first pixel is in those
    // Set by the method:
    pf_blocking blocking;
    int64_t workspace_size, units;
    char name[40];
    double multiply_adds;
} pf_pass;

// One part of one run.
typedef struct {
    pf_address input, output, residual;
    int64_t *indices;
    char *workspace; // on a cache line
    pf_epilogue epilogue;
    int64_t part, parts;
} pf_call;

struct pf_method {
    // Both are NULL for pools. The size may be saturated, and the memory starts as zeros.
    int64_t (*packed_size)(const pf_filter *filter);
    void (*pack)(const pf_filter *filter, const pf_weights *weights);
    void (*plan)(pf_pass *pass);
    void (*run)(const pf_pass *pass, const pf_call *call);
};

extern const pf_method pf_dense_method, pf_winograd_method, pf_depthwise_method, pf_gaps_method,
    pf_pool_method;

static inline bool pf_is_integer(const pf_filter *filter) {
    return filter->desc->type != PADFUSE_F32;
}

// Words that hold this much of the depth.
static inline int64_t pf_words_for(const pf_filter *filter, int64_t elements) {
    return pf_ceil_div(elements, filter->kernels->word_elements);
}

// Some 32nds of the cache that blocks are sized for.
static inline int64_t pf_cache_share(const pf_filter *filter, int64_t share) {
    return filter->kernels->memory.near_cache / 32 * share;
}

static inline void pf_name_pass(pf_pass *pass, const char *name) {
    memcpy(pass->name, name, strlen(name) + 1);
}

static inline pf_steps pf_moved(pf_steps from, pf_steps step, int64_t count) {
    return (pf_steps){from.input + (size_t)count * step.input,
                      from.output + (size_t)count * step.output,
                      from.residual + (size_t)count * step.residual};
}

// The steps that move `count` outputs along an axis.
static inline pf_steps pf_steps_along(const pf_pass *pass, int axis, int64_t count) {
    return (pf_steps){(size_t)count * (size_t)pass->axes[axis].stride * pass->input.stride[axis],
                      (size_t)count * pass->output.stride[axis],
                      (size_t)count * pass->residual.stride[axis]};
}

// Multiply-adds of a direct convolution, with or without the taps that land on zeros.
static inline double pf_direct_multiply_adds(const pf_pass *pass, bool skips_zeros) {
    double count = (double)pass->filter->group_inputs * (double)pass->channels;
    for (int a = 0; a < PF_AXES; a++) {
        const pf_axis *axis = &pass->axes[a];
        count *= skips_zeros ? pf_axis_live_taps(axis) : (double)(axis->output * axis->kernel);
    }
    return count;
}

// Marks a tap that does not read the input: no tensor is this long.
#define PF_NO_OFFSET SIZE_MAX

// The offset along one axis that a position reads, or PF_NO_OFFSET.
static inline size_t pf_source_offset(const pf_pass *pass, int axis, int64_t position) {
    const int64_t source = pf_axis_source(&pass->axes[axis], position);
    return source < 0 ? PF_NO_OFFSET : (size_t)source * pass->input.stride[axis];
}

static inline size_t pf_add_offsets(size_t a, size_t b) {
    return a == PF_NO_OFFSET || b == PF_NO_OFFSET ? PF_NO_OFFSET : a + b;
}

#endif
