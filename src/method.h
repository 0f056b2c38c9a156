// A method is one algorithm for one kind of layer: it packs weights, blocks the work and drives
// the kernels. It knows no instruction set.
#ifndef PF_METHOD_H
#define PF_METHOD_H

#include "descriptor.h"
#include "kernels/contracts.h"
#include "view.h"
#include "weights.h"

typedef struct pf_method pf_method;

// What create decides.
typedef struct {
    const pf_method *method;
    const pf_dense_kernel *dense;
    int64_t fold; // depthwise: adjacent pixels whose channels may share vectors
} pf_choice;

// A sliding window with its packed weights.
typedef struct {
    const padfuse_desc *desc;
    const pf_kernels *kernels;
    int64_t kernel[PF_AXES], stride[PF_AXES], dilation[PF_AXES];
    int64_t taps, group_inputs, group_outputs;
    pf_choice choice;
    char *packed;
    const void *fill; // what a filled tap reads, for each input channel
} pf_filter;

// How a plan splits the work. Each method says what it means by these.
typedef struct {
    int64_t box[PF_AXES];
    int64_t channels, batch;
    int variant;
    const pf_slide_kernel *slide;
} pf_blocking;

// A filter over one input shape.
typedef struct {
    const pf_filter *filter;
    pf_axis axes[PF_AXES];
    int64_t channels; // of the output
    pf_view input, output, residual;
    // Set by the method:
    pf_blocking blocking;
    int64_t workspace_size, units;
    const char *name;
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

extern const pf_method pf_dense_method, pf_depthwise_method, pf_pool_method;

// Sets one pixel of a tile's targets.
static inline void pf_aim(pf_targets *to, size_t pixel, const pf_pass *pass, const pf_call *call,
                          const int64_t position[PF_AXES]) {
    to->output[pixel] = call->output + pf_view_offset(&pass->output, position);
    to->residual[pixel] =
        call->epilogue.residual ? call->residual + pf_view_offset(&pass->residual, position) : 0;
}

// The steps that move `count` outputs along an axis.
static inline pf_steps pf_steps_along(const pf_pass *pass, int axis, int64_t count) {
    return (pf_steps){(size_t)count * (size_t)pass->axes[axis].stride * pass->input.stride[axis],
                      (size_t)count * pass->output.stride[axis],
                      (size_t)count * pass->residual.stride[axis]};
}

// Multiply-adds of a direct convolution, without the taps that land on zeros.
static inline double pf_direct_multiply_adds(const pf_pass *pass) {
    double count = (double)pass->filter->group_inputs * (double)pass->channels;
    for (int a = 0; a < PF_AXES; a++)
        count *= pf_axis_live_taps(&pass->axes[a]);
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
