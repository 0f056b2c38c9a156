// What the kernels of every method have in common. A kernel sees addresses and lengths, never a
// padding rule. Offsets and steps are in bytes and may wrap, so that they can be negative.
#ifndef PF_KERNELS_CONTRACT_H
#define PF_KERNELS_CONTRACT_H

#include <stdbool.h>

#include "padfuse.h"

// An integer, because a table mixes tensors with the fill row and is shifted as a whole.
typedef uintptr_t pf_address;

#define PF_TILE 8       // the most pixels in any tile
#define PF_MAX_LANES 16 // the most sums in any vector

// Kernels read an 8-bit value as signed, after flipping its top bit if it is unsigned.
typedef struct {
    uint8_t flip;
    int32_t input_zero; // read like that
    int32_t output_zero;
    // Each array has an entry for each output channel, and is padded by a vector.
    const float *multipliers;
    // Rounding twice: the sum is kept within its limit, shifted left, multiplied by a fraction of
    // 2^31, and shifted right.
    bool twice;
    const int32_t *limits, *left_shifts, *negated_fractions, *right_shifts;
} pf_quant;

typedef struct {
    padfuse_activation activation;
    float min, max; // in 8 bits, quantised and less the zero point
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

// Copies evenly spaced pixels to adjacent floats, less their zero point.
typedef struct {
    pf_address from;
    size_t step, pixels, channels;
    bool may_read_between; // the pixels
    float *to;
    const pf_quant *quant;
} pf_gather_job;

typedef void (*pf_gather_fn)(const pf_gather_job *job);

// Matrix products take their depth in 32-bit words: a float, or a few 8-bit elements that may have
// been widened.
#define PF_WORD_SIZE 4
#define PF_DEPTH_STEP 4 // words in a turn of the main loop

// The output channels that one pass of a kernel computes.
typedef struct {
    size_t input_offset;        // of its group
    size_t first_output, width; // in channels
} pf_panel;

typedef void (*pf_transpose_fn)(const char *source, size_t source_pitch, char *target,
                                size_t target_pitch, size_t rows, size_t columns);

#endif
