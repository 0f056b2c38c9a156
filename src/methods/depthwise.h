// Depthwise convolution. A tile is a line of outputs along one axis, with a table of the inputs
// that it meets. Rows are cut into strips, and a band of a strip's rows is queued at a time.
//
// With few channels and no gaps, several pixels along a row are folded into one with as many times
// the channels, and the line runs down the column instead.
#ifndef PF_METHODS_DEPTHWISE_H
#define PF_METHODS_DEPTHWISE_H

#include "methods/method.h"

// How a tile's table covers one axis: `lines` lists of `entries` inputs each.
typedef struct {
    int64_t lines, entries;
    int64_t entry_step; // in positions
    int64_t taps;       // that slide over one list
    int64_t pixels;     // outputs in a tile
    int64_t spacing;    // between them
    int64_t steps;      // tiles along the axis
} pf_cover;

pf_cover pf_cover_of(const pf_pass *pass, int a);

static inline int64_t pf_fold_of(const pf_pass *pass) {
    return pass->blocking.depthwise.axis == PF_X ? 1 : pass->filter->choice.fold;
}

// Where the weights of the overlapping last vector are, or 0 if there is none.
size_t pf_overlap_offset(const pf_filter *filter);

enum { PF_STAGED_CHANNELS = 32 };

int64_t pf_depthwise_workspace_size(const pf_pass *pass);
void pf_depthwise_run(const pf_pass *pass, const pf_call *call);

#endif
