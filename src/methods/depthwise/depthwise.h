// Depthwise convolution. A tile is a line of outputs along one axis, with a table of the inputs
// that it meets. Rows are cut into strips, and a band of a strip's rows is queued at a time.
//
// With few channels and no gaps, several pixels along a row are folded into one with as many times
// the channels, and the line runs down the column instead.
#ifndef PF_METHODS_DEPTHWISE_DEPTHWISE_H
#define PF_METHODS_DEPTHWISE_DEPTHWISE_H

#include "methods/depthwise/contract.h"
#include "methods/method.h"

typedef struct {
    int64_t fold; // adjacent pixels whose channels may share vectors
} pf_depthwise_variant;

typedef struct {
    const pf_depthwise_kernel *kernel;
    int axis;         // that tiles lie along
    int64_t strip;    // steps along the row
    int64_t columns;  // the most that a strip's steps merge into
    int64_t band;     // steps down the image that are queued together
    int64_t channels; // that the queue goes through at a time
    bool staged;      // those channels of the image are gathered in the workspace
} pf_depthwise_blocking;

static inline int64_t pf_most_fold(const pf_sublayer *layer) {
    pf_depthwise_variant variant;
    memcpy(&variant, &layer->variant, sizeof variant);
    return variant.fold;
}

static inline const pf_depthwise_blocking *pf_depthwise_blocking_of(const pf_pass *pass) {
    return pass->blocking;
}

static inline int64_t packed_channels(const pf_sublayer *layer) {
    return pf_round_up(layer->desc->out_channels * pf_most_fold(layer), layer->kernels->lanes);
}

static inline bool has_overlap(const pf_sublayer *layer) {
    const int64_t channels = layer->desc->out_channels;
    const int64_t lanes = layer->kernels->lanes;
    return layer->group_outputs == 1 && channels > lanes && channels % lanes != 0;
}

// How a tile's table covers one axis: `lines` lists of `entries` inputs each.
typedef struct {
    int64_t lines, entries;
    int64_t entry_step; // in positions
    int64_t taps;       // that slide over one list
    int64_t pixels;     // outputs in a tile
    int64_t spacing;    // between them
    int64_t steps;      // tiles along the axis
} pf_tiling;

static inline pf_tiling tiling_by_line(const pf_axis *axis, const pf_depthwise_kernel *kernel) {
    pf_tiling c = {axis->kernel, kernel->pixels, axis->stride, 1, kernel->pixels, 1, 0};
    if (kernel->width > 1) {
        // Outputs this far apart share inputs although the kernel is dilated.
        c.spacing = axis->dilation / pf_gcd(axis->stride, axis->dilation);
        c.lines = 1;
        c.entries = (c.pixels - 1) * kernel->stride + axis->kernel;
        c.entry_step = axis->dilation;
        c.taps = axis->kernel;
    }
    c.steps = pf_spaced_tile_count(axis->output, c.pixels, c.spacing);
    return c;
}

static inline pf_tiling pf_tiling_of(const pf_pass *pass, int a) {
    const pf_axis *axis = &pass->axes[a];
    if (a == pf_depthwise_blocking_of(pass)->axis)
        return tiling_by_line(axis, pf_depthwise_blocking_of(pass)->kernel);
    return (pf_tiling){axis->kernel, 1, 0, 1, 1, 1, axis->output};
}

static inline int64_t pf_fold_of(const pf_pass *pass) {
    return pf_depthwise_blocking_of(pass)->axis == PF_X ? 1 : pf_most_fold(pass->layer);
}

// Where the weights of the overlapping last vector are, or 0 if there is none.
size_t pf_overlap_offset(const pf_sublayer *layer);

enum { PF_STAGED_CHANNELS = 32 };

int64_t pf_depthwise_packed_size(const pf_sublayer *layer);
void pf_depthwise_pack(const pf_sublayer *layer, const pf_weights *weights);
void pf_depthwise_plan(pf_pass *pass);
int64_t pf_depthwise_workspace_size(const pf_pass *pass);
void pf_depthwise_run(const pf_pass *pass, const pf_call *call);

#endif
