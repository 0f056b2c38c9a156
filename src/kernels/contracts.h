// What the drivers ask of the kernels. A kernel sees addresses and lengths, never a padding rule.
// Offsets and steps are in bytes and may wrap, so that they can be negative.
#ifndef PF_KERNELS_CONTRACTS_H
#define PF_KERNELS_CONTRACTS_H

#include <stdbool.h>

#include "padfuse.h"

// An integer, because a table mixes tensors with the fill row and is shifted as a whole.
typedef uintptr_t pf_address;

#define PF_TILE 8 // the most pixels in any tile

// ---- Epilogue ----

// Kernels read an 8-bit code as signed, after flipping its top bit if it is unsigned.
typedef struct {
    uint8_t flip;
    int32_t input_zero; // read like that
    int32_t output_zero;
    // Each array has an entry for each output channel, and is padded by a vector.
    const float *multipliers;
    // Rounding twice: the sum is kept within its limit, shifted left, multiplied by a fraction of
    // 2^31, and shifted right. The fraction may be 1, which only its negative can hold.
    bool twice;
    const int32_t *limits, *left_shifts, *negated_fractions, *right_shifts;
} pf_quant;

typedef struct {
    padfuse_activation activation;
    float min, max; // in 8 bits, codes less the zero point
    float slope;
    bool has_min, has_max;
    bool residual;
    pf_quant quant;
} pf_epilogue;

// Where a tile's pixels go.
typedef struct {
    pf_address output[PF_TILE];
    pf_address residual[PF_TILE];
} pf_targets;

typedef struct {
    size_t input, output, residual;
} pf_steps;

// Sums that wait for their residual and activation. Kernels clamp whole vectors in registers, and
// hand everything else to this.
typedef struct {
    const void *values; // float; or int32_t, with a vector's room after each pixel's
    size_t pitch;       // values from one pixel to the next
    size_t pixels, channels;
    size_t channel;                      // the first
    const pf_address *output, *residual; // for each pixel
    size_t output_shift, residual_shift;
} pf_sums;

typedef void (*pf_finish_fn)(const pf_epilogue *epilogue, const pf_sums *sums);

// ---- Dense convolution ----
//
// The depth goes in 32-bit words: a float, or a few 8-bit elements that may have been widened.

#define PF_DEPTH_STEP 4 // words in a turn of the main loop

// Adjacent input elements, and the adjacent weights that they meet.
typedef struct {
    size_t first_weight, length; // in words, or before staging in elements
    // The first is added to every pixel's input address. In a mixed tile they are the addresses.
    size_t offset[PF_TILE];
} pf_run;

// Pixels from anywhere. The tile is computed `repeat` times, moving by the job's steps.
typedef struct {
    pf_address input[PF_TILE];
    pf_targets to;
    const pf_run *runs;
    size_t run_count, pixels, repeat;
    bool mixed;
} pf_dense_tile;

// The output channels that one pass of a kernel computes.
typedef struct {
    size_t input_offset;        // of its group
    size_t first_output, width; // in channels
} pf_panel;

typedef struct {
    const pf_panel *panels;
    size_t panel_count;
    const char *weights; // of the first panel: a bias for each channel, then the weights
    size_t panel_size;   // in bytes
    size_t depth;        // words for each output channel
    pf_steps step;
    const pf_epilogue *epilogue;
    pf_address fetch; // weights to prefetch meanwhile, moving on for each PF_DEPTH_STEP words
    size_t fetch_step;
} pf_dense_job;

typedef void (*pf_dense_fn)(const pf_dense_job *job, const pf_dense_tile *tile);

// Gathers the windows of an 8-bit tile: a row for each pixel of each turn, and in it the depth of
// each group.
typedef struct {
    pf_address rows;
    size_t row_size, group_size, input_step;
    size_t groups, group_inputs, depth;
    uint32_t zero_word; // of zero points
    uint8_t flip;
} pf_stage_job;

typedef void (*pf_stage_fn)(const pf_stage_job *job, const pf_dense_tile *tile);

// A stretch of a row of transformed input.
typedef struct {
    size_t offset;
    size_t length; // in words
} pf_stretch;

// The stretches that count at one point of a fast algorithm.
typedef struct {
    const pf_stretch *stretches;
    size_t count;
} pf_point;

// Memory that the next stage will touch.
typedef struct {
    pf_address begin, end;
} pf_extent;

// At each point: products[row][panel] = inputs[row][stretches] * weights, with no epilogue. The
// weights are read once from start to end, by point, panel and stretch. Rows go in `tall` tiles of
// the kernel's height, then in `short_tiles` of one row less.
typedef struct {
    const pf_point *points;
    const pf_panel *panels;
    size_t point_count, panel_count, tall, short_tiles;
    const void *weights;
    pf_address inputs, products;
    size_t input_row, input_point, product_row, product_point; // steps
    const pf_extent *fetch; // to prefetch meanwhile, `fetch_size` bytes for each tile
    size_t fetch_count, fetch_size;
} pf_product_job;

typedef void (*pf_product_fn)(const pf_product_job *job);

typedef struct {
    int pixels, width;
    // Weights are [width][depth], with vectors along the depth. Otherwise they are [depth][width].
    bool dot;
    float cycles;             // modelled, for one word of the depth in a whole tile
    pf_dense_fn run[PF_TILE]; // by pixels in the tile, less one
} pf_dense_kernel;

// ---- Depthwise convolution ----

// Adjacent taps along the axis that the tile slides on. Output t and tap j meet at
// inputs[t * stride + j], so each input is loaded once for all its taps.
typedef struct {
    const pf_address *inputs;
    pf_address first; // the first of them that a strided kernel reads
    size_t weights;
} pf_segment;

typedef struct {
    const pf_segment *wide, *single; // of the kernel's width, and of one tap
    size_t wide_count, single_count;
    pf_targets to; // entries past `pixels` repeat the last
    size_t pixels, repeat, channels;
} pf_slide_tile;

typedef struct {
    // For each vector of channels: the bias, then the taps. If the channels do not fill their last
    // vector, one more holds the last whole vector's worth, which overlaps the one before.
    const char *weights;
    size_t overlap;     // that one's offset, or 0 if it may not be used
    size_t vector_size; // in bytes
    size_t tap_step;    // between a segment's weights
    size_t first_channel, end_channel;
    size_t multiplier; // output channels for each input channel
    pf_steps shift;    // added to every address
    pf_steps step;     // from one repeat to the next
    pf_steps along;    // from one input or output to the next, for strided kernels
    const pf_epilogue *epilogue;
} pf_slide_job;

typedef void (*pf_slide_fn)(const pf_slide_job *job, const pf_slide_tile *tile);

#define PF_MAX_EDGE 3

typedef struct {
    int pixels, width, stride;
    int vectors; // of channels that it takes at a time
    pf_slide_fn run;
    // For a whole tile of evenly spaced inputs, which needs no table: by how many inputs at the
    // start and at the end of each wide segment are zeros that it leaves out. Some are NULL.
    pf_slide_fn strided[PF_MAX_EDGE + 1][PF_MAX_EDGE + 1];
} pf_slide_kernel;

// ---- Winograd transforms, along one axis ----

// The points are 0 if their count is even, then pairs +a and -a, then infinity.
#define PF_MIN_POINTS 3
#define PF_MAX_POINTS 10
#define PF_MAX_PAIRS 4
#define PF_MAX_OUTPUTS 8

// Each a, by count of points: those that a search found to amplify rounding errors least, among
// fractions short enough for the transforms' coefficients to be exact or nearly so.
static const float pf_point_pairs[PF_MAX_POINTS + 1][PF_MAX_PAIRS] = {
    [3] = {1},
    [4] = {1},
    [5] = {0.4375F, 1.25F},
    [6] = {0.6875F, 1.5F},
    [7] = {0.375F, 1, 1.875F},
    [8] = {0.5625F, 1, 1.75F},
    [9] = {0.25F, 0.6875F, 1.125F, 2},
    [10] = {0.4375F, 0.8125F, 1.25F, 2.25F},
};

// In 8 bits the points are whole, so that everything is exact. With two pairs, the output
// transform weights infinity by 4, which keeps the transformed weights within 16 bits.
#define PF_MAX_WHOLE_POINTS 6
static const float pf_whole_point_pairs[PF_MAX_POINTS + 1][PF_MAX_PAIRS] = {
    [3] = {1}, [4] = {1}, [5] = {1, 2}, [6] = {1, 2}};
#define PF_WHOLE_INFINITY_WEIGHT(points) ((points) > 4 ? 4 : 1)

// One coordinate of an address. The mask is 0 outside the tensor and all ones inside.
typedef struct {
    size_t offset, mask;
} pf_place;

// Item i of line l is at base + ((lines[l].offset + items[i].offset) & both masks), so a place
// outside the tensor leads to `base`: the fill row, or a sink for outputs that do not exist.
typedef struct {
    pf_address base;
    const pf_place *lines, *items;
} pf_grid;

static inline pf_address pf_grid_address(const pf_grid *grid, size_t line, size_t item) {
    return grid->base + ((grid->lines[line].offset + grid->items[item].offset) &
                         grid->lines[line].mask & grid->items[item].mask);
}

#define PF_MAX_MERGED 6 // grids in one vector

// Item i of line l is at base + l * line + i * item.
typedef struct {
    pf_address base;
    size_t line, item;
} pf_array;

// Transforms lines of items. Arrays are padded to whole vectors of channels.
typedef struct {
    pf_array from, to;
    pf_grid tensor;        // takes the place of `from` when gathering, and of `to` when scattering
    const pf_grid *pieces; // take it when merging: each has `channels` lanes of a single vector
    size_t piece_count, lines, channels;
    // Settling and scattering add the bias, and take whole vectors of channels.
    const void *bias;
    const pf_epilogue *epilogue;
    size_t channel; // the first
    // 8-bit sums come out times a constant: this inverts its odd part, and a shift the rest.
    uint32_t inverse;
    int shift;
} pf_transform_job;

typedef void (*pf_transform_fn)(const pf_transform_job *job);

typedef struct {
    pf_transform_fn gather[PF_MAX_POINTS + 1], input[PF_MAX_POINTS + 1]; // by points
    pf_transform_fn merge[PF_MAX_POINTS + 1]; // NULL without masked loads
    // And by outputs. The last axis is settled into an array, for `finish`, or else clamped or
    // requantised and scattered to the tensor.
    pf_transform_fn output[PF_MAX_POINTS + 1][PF_MAX_OUTPUTS + 1];
    pf_transform_fn settle[PF_MAX_POINTS + 1][PF_MAX_OUTPUTS + 1];
    pf_transform_fn scatter[PF_MAX_POINTS + 1][PF_MAX_OUTPUTS + 1];
} pf_transform_kernels;

// ---- Pooling ----

typedef enum { PF_MAX, PF_SUM, PF_SUM_ABS, PF_SUM_SQUARES, PF_REDUCTIONS } pf_reduction;

#define PF_POOL_GROUP 4 // the most windows that share their taps

// Reduces a group of windows that each start one tap later, `repeat` times. Window t is
//     scale[t] * reduction(initial[t], head[t...], taps, tail[...t - 1]),
// in which an address of 0 is left out. A lone window has only `taps`.
typedef struct {
    const pf_address *taps;
    size_t tap_count;
    pf_address head[PF_POOL_GROUP - 1], tail[PF_POOL_GROUP - 1];
    pf_address output[PF_POOL_GROUP];
    float initial[PF_POOL_GROUP], scale[PF_POOL_GROUP];
    bool filled; // some initial value of a group is not the neutral one
    bool root;   // take the square root of a sum of squares
    size_t channels, repeat;
    size_t input_step, output_step;
    // In 8 bits, where a sum has at most 256 terms and goes alone:
    bool is_signed;
    int lowest, highest; // codes to clamp to
    bool raw;            // store the int32_t sums instead
} pf_reduce_job;

typedef void (*pf_reduce_fn)(const pf_reduce_job *job);

// Raises best[c] to the maximum of the taps, and sets winner[c] to the tap that last raised it, or
// to -1. A NaN always wins. Both arrays are padded to whole vectors.
typedef void (*pf_argmax_fn)(const pf_address *taps, size_t tap_count, size_t channels, float *best,
                             float *winner);

typedef struct {
    pf_reduce_fn reduce[PF_REDUCTIONS][PF_POOL_GROUP]; // by windows less one; norms go alone
    pf_argmax_fn argmax;
} pf_pool_kernels;

// ---- The table ----

typedef void (*pf_transpose_fn)(const char *source, size_t source_pitch, char *target,
                                size_t target_pitch, size_t rows, size_t columns);

// What blocking and the cost model assume.
typedef struct {
    int32_t near_cache;    // bytes that one core can count on in the second cache
    int32_t last_cache;    // and in the last
    float bytes_per_cycle; // from the last
} pf_memory;

typedef struct {
    pf_memory memory;
    int lanes;               // sums in a vector
    int transform_lanes;     // transformed inputs in a vector
    int word_elements;       // of the depth
    bool words_are_split;    // a vector of weights holds each lane's first element, then its second
    bool words_are_unsigned; // staged inputs are; weights are always signed
    pf_stage_fn stage;
    const pf_dense_kernel *dense; // these lists end with an entry of no pixels
    const pf_slide_kernel *slide;
    const pf_product_fn (*product)[PF_TILE]; // like `dense` without its dot kernels, by height
    const pf_transform_kernels *transform;   // NULL where no fast algorithm pays
    const pf_pool_kernels *pool;
    pf_finish_fn finish;
    pf_transpose_fn transpose;
} pf_kernels;

extern const pf_kernels pf_generic_kernels, pf_avx2_kernels, pf_avx512_kernels, pf_neon_kernels;
extern const pf_kernels pf_generic_8bit_kernels, pf_avx2_8bit_kernels, pf_avx512_8bit_kernels,
    pf_neon_8bit_kernels, pf_neon_dot_8bit_kernels;

#endif
