// One axis of a sliding window: where each tap of each output lands, and the spans of outputs
// that land alike.
#ifndef PF_LAYER_AXIS_H
#define PF_LAYER_AXIS_H

#include <stdbool.h>

#include "base/arithmetic.h"
#include "padfuse.h"

// Inside the library every tensor has these axes; those that a layer lacks have size 1.
enum { PF_BATCH, PF_Z, PF_Y, PF_X, PF_AXES };

// The library's axis for the caller's.
static inline int pf_axis_of(int rank, int axis) {
    return PF_AXES - rank + axis;
}

typedef struct {
    int64_t begin, end; // outputs
    pf_range inside;    // the taps that land on the input itself
    int64_t counted;    // taps from this one on overhang the padding
    bool mirrored;      // taps are mirrored or wrapped, differently for each output
} pf_span;

typedef struct {
    int64_t input, output;
    int64_t kernel, stride, dilation;
    int64_t before, after;
    padfuse_border border;
    pf_range interior;    // the outputs with every tap inside
    const pf_span *spans; // set by the plan
    int64_t span_count;
} pf_axis;

// What a position reads, if not the input. Across axes the lower one wins.
enum { PF_SKIPPED = -2, PF_FILLED = -1 };

int64_t pf_axis_border_source(const pf_axis *axis, int64_t position);

// The input index that a position reads, or PF_FILLED or PF_SKIPPED.
static inline int64_t pf_axis_source(const pf_axis *axis, int64_t position) {
    if (position >= axis->input + axis->after)
        return PF_SKIPPED;
    if (position >= 0 && position < axis->input)
        return position;
    return pf_axis_border_source(axis, position);
}

static inline int64_t pf_axis_position(const pf_axis *axis, int64_t output, int64_t tap) {
    return output * axis->stride - axis->before + tap * axis->dilation;
}

static inline int64_t pf_axis_extent(const pf_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

static inline bool pf_axis_mirrors(const pf_axis *axis) {
    return axis->border >= PADFUSE_BORDER_REFLECT;
}

// Gives it the sizes and the pads of another.
static inline void pf_take_extent(pf_axis *axis, const pf_axis *other) {
    axis->input = other->input;
    axis->output = other->output;
    axis->before = other->before;
    axis->after = other->after;
}

// Completes an axis whose sizes and pads are set.
void pf_axis_find_interior(pf_axis *axis);
// The span that starts at this output.
pf_span pf_axis_span_from(const pf_axis *axis, int64_t output);
// A longer kernel has too many spans to store, and enough work in a window to pay for finding one.
enum { PF_LONGEST_LISTED_KERNEL = 256 };
// Counts the spans that a plan stores, and stores them unless `spans` is NULL.
int64_t pf_axis_list_spans(const pf_axis *axis, pf_span *spans);
// Each tap can end a span where it meets the input, leaves it, and leaves the padding.
static inline int64_t pf_most_spans(const pf_axis *axis) {
    return axis->kernel > PF_LONGEST_LISTED_KERNEL ? 0 : 3 * axis->kernel + 1;
}
// The stored span that holds this output.
const pf_span *pf_axis_span_at(const pf_axis *axis, int64_t output);
// Taps that read memory, summed over the outputs; zeros are skipped.
double pf_axis_live_taps(const pf_axis *axis);

// A span that holds this output, stored or not. It may begin there.
static inline pf_span pf_axis_find_span(const pf_axis *axis, int64_t output) {
    return axis->span_count != 0 ? *pf_axis_span_at(axis, output) : pf_axis_span_from(axis, output);
}

// The taps of a span that are not skipped.
static inline pf_range pf_span_taps(const pf_axis *axis, const pf_span *span) {
    return axis->border == PADFUSE_BORDER_IGNORE ? span->inside : (pf_range){0, span->counted};
}

// The taps of a span that read the input, directly or mirrored.
static inline pf_range pf_span_reads(const pf_axis *axis, const pf_span *span) {
    return pf_axis_mirrors(axis) ? (pf_range){0, span->counted} : span->inside;
}

// An axis is covered by tiles of `size` outputs that are `spacing` apart, and so interleave.
static inline int64_t pf_spaced_tile_count(int64_t outputs, int64_t size, int64_t spacing) {
    const int64_t groups = pf_floor_div(outputs, size * spacing);
    return groups * spacing + pf_min(outputs - groups * size * spacing, spacing);
}

static inline int64_t pf_spaced_tile_start(int64_t tile, int64_t size, int64_t spacing) {
    return spacing == 1 ? tile * size : tile / spacing * spacing * size + tile % spacing;
}

// Steps a row-major position through a box; false once it has wrapped round to the start.
static inline bool pf_next_position(int64_t *position, const pf_range *box, int axes) {
    for (int a = axes - 1; a >= 0; a--) {
        if (++position[a] < box[a].end)
            return true;
        position[a] = box[a].begin;
    }
    return false;
}

// The position that is `index` such steps from the start.
static inline void pf_position_of(int64_t index, const pf_range *box, int axes, int64_t *position) {
    for (int a = axes - 1; a >= 0; a--) {
        // Most runs start at 0, and a small one would notice the divisions.
        const int64_t size = box[a].end - box[a].begin;
        const int64_t outer = index < size ? 0 : index / size;
        position[a] = box[a].begin + index - outer * size;
        index = outer;
    }
}

#endif
