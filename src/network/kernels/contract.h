// What a network's own operations ask of their kernels. They have a table of their own, so that a
// program with no network links none of them.
#ifndef PF_NETWORK_KERNELS_CONTRACT_H
#define PF_NETWORK_KERNELS_CONTRACT_H

#include "kernels/contract.h"

typedef enum {
    PF_COPY,     // a
    PF_ADD,      // a + b
    PF_SUBTRACT, // a - b
    PF_MULTIPLY, // a b
    PF_DIVIDE,   // a / b
    PF_PRELU,    // a < 0 ? a b : a
    PF_AFFINE,   // a b + c
    PF_ARITHMETICS
} pf_arithmetic;

typedef struct {
    pf_address first;
    size_t step;    // from pixel to pixel; it may be 0
    bool is_single; // each pixel has one value, for all the channels
} pf_operand;

// The results are clamped, and a NaN is kept. The output may be one of the operands.
typedef struct {
    pf_operand operands[3];
    pf_address output;
    size_t output_step, pixels, channels;
    float min, max;
} pf_elementwise_job;

typedef void (*pf_elementwise_fn)(const pf_elementwise_job *job);

// Adds to `sums` each channel's differences from its pivot, and to `squares` their squares. The
// three arrays are padded to whole vectors.
typedef struct {
    pf_address input;
    size_t step, pixels, channels;
    const float *pivots;
    float *sums, *squares;
} pf_moments_job;

typedef void (*pf_moments_fn)(const pf_moments_job *job);

// Where an output pixel lies between two input pixels of a line.
typedef struct {
    size_t offsets[2];
    float weights[2];
} pf_neighbours;

#define PF_MOST_LINES 4

// Each output is the weighted sum of its neighbours in each of the lines. With no lines, it is a
// copy of its first neighbour in lines[0].
typedef struct {
    pf_address lines[PF_MOST_LINES];
    float weights[PF_MOST_LINES];
    size_t line_count; // 0, 1, 2 or 4
    const pf_neighbours *neighbours;
    pf_address output;
    size_t output_step, pixels, channels;
} pf_resample_job;

typedef void (*pf_resample_fn)(const pf_resample_job *job);

typedef struct pf_network_kernels {
    padfuse_isa isa;
    pf_elementwise_fn elementwise[PF_ARITHMETICS];
    pf_moments_fn moments;
    pf_resample_fn resample;
} pf_network_kernels;

// Those that go with the float32 table of this set, which must be built.
const pf_network_kernels *pf_network_kernels_of(padfuse_isa isa);

#endif
