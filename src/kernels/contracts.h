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

typedef struct {
    padfuse_activation activation;
    float min, max, slope;
    bool has_min, has_max;
    bool residual;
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
    const float *values;
    size_t pitch; // floats from one pixel to the next
    size_t pixels, channels;
    const pf_address *output, *residual; // for each pixel
    size_t output_shift, residual_shift;
} pf_sums;

typedef void (*pf_finish_fn)(const pf_epilogue *epilogue, const pf_sums *sums);

// ---- Dense convolution ----

// Adjacent input elements, and the adjacent weights that they meet.
typedef struct {
    size_t first_weight, length; // in elements
    size_t offset[PF_TILE];      // from each pixel's input address
} pf_run;

// Pixels from anywhere. The tile is computed `repeat` times, moving by the job's steps.
typedef struct {
    pf_address input[PF_TILE];
    pf_targets to;
    const pf_run *runs;
    size_t run_count, pixels, repeat;
} pf_dense_tile;

// The output channels that one pass of a kernel computes.
typedef struct {
    size_t first_input, first_output, width; // in channels
} pf_panel;

typedef struct {
    const pf_panel *panels;
    size_t panel_count;
    const char *weights; // of the first panel: a bias for each channel, then the weights
    size_t panel_size;   // in bytes
    size_t depth;        // weights for each output channel
    pf_steps step;
    const pf_epilogue *epilogue;
} pf_dense_job;

typedef void (*pf_dense_fn)(const pf_dense_job *job, const pf_dense_tile *tile);

typedef struct {
    int pixels, width;
    // Weights are [width][depth], with vectors along the depth. Otherwise they are [depth][width].
    bool dot;
    float cycles;             // modelled, for one element of the depth in a whole tile
    pf_dense_fn run[PF_TILE]; // by pixels in the tile, less one
} pf_dense_kernel;

// ---- Depthwise convolution ----

// Adjacent taps along the axis that the tile slides on. Output t and tap j meet at
// inputs[t * stride + j], so each input is loaded once for all its taps.
typedef struct {
    const pf_address *inputs;
    size_t weights;
} pf_segment;

typedef struct {
    const pf_segment *wide, *single; // of the kernel's width, and of one tap
    size_t wide_count, single_count;
    pf_targets to; // entries past `pixels` repeat the last
    size_t pixels, repeat, channels;
} pf_slide_tile;

typedef struct {
    const char *weights; // for each vector of channels: the bias, then the taps
    size_t vector_size;  // in bytes
    size_t tap_step;     // between a segment's weights
    size_t first_channel, end_channel;
    size_t multiplier; // output channels for each input channel
    pf_steps step;
    const pf_epilogue *epilogue;
} pf_slide_job;

typedef struct {
    int pixels, width, stride;
    void (*run)(const pf_slide_job *job, const pf_slide_tile *tile);
} pf_slide_kernel;

// ---- Pooling ----

typedef enum { PF_MAX, PF_SUM, PF_SUM_ABS, PF_SUM_SQUARES, PF_REDUCTIONS } pf_reduction;

// For each of `repeat` pixels: output = scale * reduction(initial, taps).
typedef struct {
    const pf_address *taps;
    size_t tap_count;
    pf_address output;
    size_t channels, repeat;
    pf_steps step;
    float initial, scale;
    bool root; // take the square root of a sum of squares
} pf_reduce_job;

typedef void (*pf_reduce_fn)(const pf_reduce_job *job);

// Raises best[c] to the maximum of the taps, and sets winner[c] to the tap that last raised it, or
// to -1. A NaN always wins. Both arrays are padded to whole vectors.
typedef void (*pf_argmax_fn)(const pf_address *taps, size_t tap_count, size_t channels, float *best,
                             float *winner);

typedef struct {
    pf_reduce_fn reduce[PF_REDUCTIONS];
    pf_argmax_fn argmax;
} pf_pool_kernels;

// ---- The table ----

typedef void (*pf_transpose_fn)(const char *source, size_t source_pitch, char *target,
                                size_t target_pitch, size_t rows, size_t columns);

typedef struct {
    padfuse_isa isa;
    int lanes;                    // floats in a vector
    const pf_dense_kernel *dense; // these lists end with an entry of no pixels
    const pf_slide_kernel *slide;
    const pf_pool_kernels *pool;
    pf_finish_fn finish;
    pf_transpose_fn transpose;
} pf_kernels;

extern const pf_kernels pf_generic_kernels, pf_avx2_kernels, pf_neon_kernels;

#endif
