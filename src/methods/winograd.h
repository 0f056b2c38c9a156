// Winograd's algorithm for any kernel, stride, dilation and rank.
//
// Along an axis, outputs that are `spacing` apart form a tile, and the taps are cut into pieces
// that each slide over those outputs with stride 1: one or more for each phase of the stride. All
// pieces use the same points, so they add up like further input channels, inside the products.
#ifndef PF_METHODS_WINOGRAD_H
#define PF_METHODS_WINOGRAD_H

#include "methods/method.h"

enum { PF_MAX_PIECES = 16, PF_MAX_TILE_PIECES = 64, PF_MAX_TILE_POINTS = 256 };

typedef struct {
    int outputs, taps, points;
    // The first `full` pieces have all their taps. The rest are 0 at infinity, and skip that point.
    int pieces, full;
    int64_t first_tap[PF_MAX_PIECES];
    int64_t tap_spacing, spacing;
} pf_tile_axis;

typedef struct {
    pf_tile_axis axes[PF_AXES];
    int transformed[PF_AXES]; // those axes that are, from the outermost
    int transformed_count;
    int64_t points, outputs, pieces;
    int64_t products; // of one input channel with one output channel
    uint32_t inverse; // 8 bits: see pf_transform_job
    int shift;
} pf_tile_shape;

// False if the axis would need too many pieces.
bool pf_tile_axis_make(const pf_filter *filter, int a, pf_scheme scheme, pf_tile_axis *axis);
// Completes a shape from its axes.
void pf_tile_shape_total(pf_tile_shape *shape);

// The weight of a piece's tap at a point; with `whole` points, scaled to be whole too.
double pf_filter_coefficient(pf_scheme scheme, bool whole, int point, int tap);

// What keeps a scheme with whole points exact.
typedef struct {
    int64_t scale;                   // the outputs come out this many times too large
    int64_t input_gain, weight_gain; // the most that the transforms multiply a magnitude by
} pf_whole_bounds;

pf_whole_bounds pf_whole_bounds_of(const pf_scheme scheme[PF_AXES]);
// Whether an 8-bit filter's scheme is, for its weight_sum.
bool pf_winograd_is_exact(const pf_filter *filter);
// How many times the rounding error of a direct sum this scheme is expected to have.
double pf_error_gain(pf_scheme scheme);

// The packed form.
typedef struct {
    const pf_tile_shape *shape;
    const pf_point *points;
    const uint32_t *bias, *weights; // words
    int64_t chunk; // panels that go through the products and the output transform together
} pf_winograd_form;

// The bytes of one channel of transformed input.
static inline int64_t pf_transformed_size(const pf_filter *filter) {
    return 4 / filter->kernels->word_elements;
}

// How many pieces of an input with few channels are transformed in one vector.
static inline int64_t pf_merged_pieces(const pf_filter *filter) {
    if (filter->kernels->transform->merge[PF_MIN_POINTS] == NULL)
        return 1;
    return pf_clamp(filter->kernels->lanes / filter->desc->in_channels, 1, PF_MAX_MERGED);
}

// The words of one panel's weights, at all points.
static inline int64_t pf_winograd_panel_words(const pf_filter *filter, const pf_tile_shape *shape) {
    return shape->products * pf_words_for(filter, filter->group_inputs) *
           filter->choice.dense->width;
}

int64_t pf_winograd_size(const pf_filter *filter, const pf_tile_shape *shape);
int64_t pf_winograd_packed_size(const pf_filter *filter);
void pf_winograd_pack(const pf_filter *filter, const pf_weights *weights);
pf_winograd_form pf_winograd_form_of(const pf_filter *filter);
int64_t pf_winograd_chunk(const pf_filter *filter);

// How many tiles go through the three stages together; 0 if not even a few fit the workspace.
int64_t pf_winograd_block(const pf_filter *filter, const pf_tile_shape *shape);

typedef struct {
    int64_t outputs[PF_AXES];
    bool exact[PF_AXES]; // from a hint, not a guess
} pf_expected_size;

// What a network pays for weights of this size, which other layers push out of the cache.
static inline double pf_cold_cycles(const pf_filter *filter, int64_t bytes) {
    return 0.64 * (double)bytes / filter->kernels->memory.bytes_per_cycle;
}

// Replaces `choice` with a scheme that is modelled to take clearly fewer cycles, if there is one.
// Returns the cycles of the choice that it leaves.
double pf_winograd_improve(const pf_filter *filter, const pf_expected_size *size, int64_t budget,
                           double cycles, pf_choice *choice);

#endif
