// Transposed convolution by phases. Along an axis, the taps that reach every stride-th output are
// evenly spaced, and reversed they are an ordinary convolution of stride 1 over the input.
#ifndef PF_LAYER_PHASES_H
#define PF_LAYER_PHASES_H

#include "layer/axis.h"

// Between the taps of one phase.
static inline int64_t pf_phase_tap_step(const padfuse_desc *desc, int axis) {
    return desc->stride[axis] / pf_gcd(desc->stride[axis], desc->dilation[axis]);
}

// Phases that have taps; their first taps are the kernel's first. If they are fewer than the
// stride, the other outputs hold only the bias.
static inline int64_t pf_phase_count(const padfuse_desc *desc, int axis) {
    return pf_min(pf_phase_tap_step(desc, axis), desc->kernel[axis]);
}

// The window of a phase, without sizes.
pf_axis pf_phase_window(const padfuse_desc *desc, int axis, int64_t first_tap);

typedef struct {
    pf_axis axis;
    int64_t first_output;
} pf_phase;

pf_phase pf_phase_of(const padfuse_desc *desc, int axis, int64_t first_tap, int64_t input,
                     const padfuse_geometry *geometry);

// Whether an output, counted before cropping, is in a phase that has taps.
bool pf_phase_has_taps(const padfuse_desc *desc, int axis, int64_t uncropped);

#endif
