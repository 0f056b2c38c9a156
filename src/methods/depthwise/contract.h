// What the depthwise method asks of its kernels.
#ifndef PF_METHODS_DEPTHWISE_CONTRACT_H
#define PF_METHODS_DEPTHWISE_CONTRACT_H

#include "kernels/contract.h"

// Adjacent taps along the axis that the tile slides on. Output t and tap j meet at
// inputs[t * stride + j], so each input is loaded once for all its taps.
typedef struct {
    const pf_address *inputs;
    pf_address first; // the first of them that an evenly spaced kernel reads
    size_t weights;
} pf_segment;

typedef struct {
    const pf_segment *wide, *single; // of the kernel's width, and of one tap
    size_t wide_count, single_count;
    pf_targets to; // entries past `pixels` repeat the last
    size_t pixels, repeat, channels;
} pf_depthwise_tile;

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
    pf_steps along;    // from one input or output to the next, for evenly spaced kernels
    const pf_epilogue *epilogue;
} pf_depthwise_job;

typedef void (*pf_depthwise_fn)(const pf_depthwise_job *job, const pf_depthwise_tile *tile);

#define PF_MAX_EDGE 3

typedef struct {
    int pixels, width, stride;
    int vectors; // of channels that it takes at a time
    pf_depthwise_fn run;
    // For a whole tile of evenly spaced inputs, which needs no table: by how many inputs at the
    // start and at the end of each wide segment are zeros that it leaves out. Some are NULL.
    pf_depthwise_fn evenly_spaced[PF_MAX_EDGE + 1][PF_MAX_EDGE + 1];
} pf_depthwise_kernel;

typedef struct pf_depthwise_kernels {
    const pf_depthwise_kernel *lines; // the list ends with an entry of no pixels
} pf_depthwise_kernels;

#endif
