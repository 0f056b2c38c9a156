// Direct convolution for groups of too few channels to fill a vector. A box of the input is staged
// as planes, one for each channel and each phase of the strides, and the vectors lie along those.
// The rows of a plane follow each other as one line, so the outputs under its halo are computed
// too.
#ifndef PF_METHODS_PLANAR_PLANAR_H
#define PF_METHODS_PLANAR_PLANAR_H

#include "methods/method.h"
#include "methods/planar/contract.h"
#include "methods/rows.h"

// Tap t of output i is in plane t % planes, at i + t / planes * shift.
typedef struct {
    int64_t outputs; // in a box
    int64_t planes, shift;
    int64_t length; // of a plane, with its halo
} pf_plane_axis;

typedef struct {
    pf_plane_axis axes[PF_AXES];
    int64_t groups;                // that are staged together
    int64_t plane_size, sums_size; // for one channel, in floats
    // Offsets in the workspace, which starts with the taps'. The last is for interleaved pixels.
    size_t planes, sums, pixels;
} pf_planar_blocking;

// Fewer channels than this are staged one by one, which is faster than a transpose.
enum { PF_LEAST_TRANSPOSED = 4 };

// Along each axis, and then of slabs of groups. Returns their product.
static inline int64_t pf_count_planar_boxes(const pf_pass *pass, pf_range counts[PF_AXES + 1]) {
    const pf_planar_blocking *blocking = pass->blocking;
    int64_t boxes = pf_ceil_div(pass->layer->desc->groups, blocking->groups);
    counts[PF_AXES] = (pf_range){0, boxes};
    for (int a = 0; a < PF_AXES; a++) {
        counts[a] = (pf_range){0, pf_ceil_div(pass->axes[a].output, blocking->axes[a].outputs)};
        boxes = pf_size_mul(boxes, counts[a].end);
    }
    return boxes;
}

static inline int64_t pf_planar_depth(const pf_sublayer *layer) {
    return pf_size_mul(layer->taps, layer->group_inputs);
}

// The channels of the panel that starts at this one of its group. Panels are near-equal.
static inline int64_t pf_planar_panel(const pf_sublayer *layer, int64_t first) {
    return pf_even_piece(layer->group_outputs - first, PF_PLANAR_OUTPUTS, 1);
}

static inline int64_t pf_planes_of_channel(const pf_planar_blocking *blocking) {
    return blocking->axes[PF_Z].planes * blocking->axes[PF_Y].planes * blocking->axes[PF_X].planes;
}

double pf_planar_cycles(const pf_sublayer *layer, const pf_forecast *forecast);
void pf_planar_plan(pf_pass *pass);
void pf_planar_run(const pf_pass *pass, const pf_call *call);

#endif
