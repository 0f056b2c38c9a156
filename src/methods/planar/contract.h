// What the planar method asks of its kernels.
#ifndef PF_METHODS_PLANAR_CONTRACT_H
#define PF_METHODS_PLANAR_CONTRACT_H

#include "kernels/contract.h"

#define PF_PLANAR_OUTPUTS 4 // the most channels in a panel

// For each output channel o of a panel, and each i below `length`:
//     sums[o][i] = bias[o] + the sum over k of weights[k][o] * (the i-th float at input +
//     offsets[k])
// In 8 bits the floats are whole numbers, and the biases and sums are int32_t.
typedef struct {
    pf_address input;
    const size_t *offsets;
    size_t depth;
    const float *packed; // the biases, then the weights
    pf_address sums;
    size_t sums_pitch;
    size_t length; // is rounded up to whole tiles
} pf_planar_job;

typedef void (*pf_planar_fn)(const pf_planar_job *job);

typedef struct pf_planar_kernels {
    int vectors[PF_PLANAR_OUTPUTS]; // along a tile; both are by channels less one
    pf_planar_fn run[PF_PLANAR_OUTPUTS];
} pf_planar_kernels;

#endif
