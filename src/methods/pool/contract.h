// What the pooling method asks of its kernels.
#ifndef PF_METHODS_POOL_CONTRACT_H
#define PF_METHODS_POOL_CONTRACT_H

#include "kernels/contract.h"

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
    int lowest, highest; // the bounds of the output
    bool raw;            // store the int32_t sums instead
} pf_reduce_job;

typedef void (*pf_reduce_fn)(const pf_reduce_job *job);

// Raises best[c] to the maximum of the taps, and sets winner[c] to the tap that last raised it, or
// to -1. A NaN always wins. Both arrays are padded to whole vectors.
typedef void (*pf_argmax_fn)(const pf_address *taps, size_t tap_count, size_t channels, float *best,
                             float *winner);

#define PF_FEW_TAPS 9

// Reduces rows by columns of lone windows whose taps stay in registers. The channels fill at least
// a vector, and if they are whole vectors the output may be the first tap.
typedef struct {
    const pf_address *taps;
    pf_address output;
    float scale; // of a sum
    size_t channels, columns, rows;
    size_t input_step, output_step; // from one column to the next
    size_t input_row_step, output_row_step;
} pf_few_taps_job;

// False if a maximum may have lost a NaN, and must be taken again by a pf_reduce_fn.
typedef bool (*pf_few_taps_fn)(const pf_few_taps_job *job);

typedef struct pf_pool_kernels {
    pf_few_taps_fn few_taps[PF_SUM + 1][PF_FEW_TAPS];  // by taps less one; NULL in 8 bits
    pf_reduce_fn reduce[PF_REDUCTIONS][PF_POOL_GROUP]; // by windows less one; norms go alone
    pf_argmax_fn argmax;
} pf_pool_kernels;

#endif
