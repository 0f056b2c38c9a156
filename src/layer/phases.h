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

static inline int64_t pf_total_phases(const padfuse_desc *desc) {
    int64_t count = 1;
    for (int axis = 0; axis < desc->rank; axis++)
        count *= pf_phase_count(desc, axis);
    return count;
}

// The window of a phase, without sizes.
pf_axis pf_phase_window(const padfuse_desc *desc, int axis, int64_t first_tap);

typedef struct {
    pf_axis axis;
    int64_t first_output;
} pf_phase;

// Of `count` adjacent phases as one. Their first output is negative if some are cropped there.
pf_phase pf_phase_of(const padfuse_desc *desc, int axis, int64_t first_tap, int64_t count,
                     int64_t input, const padfuse_geometry *geometry);

// Of phases that are joined along the last axis, which has this many outputs: the first channel
// that their first pixel keeps, and the end of those of their last.
static inline pf_range pf_kept_channels(const padfuse_desc *desc, const pf_phase *phase,
                                        int64_t outputs) {
    const int64_t last =
        phase->first_output + (phase->axis.output - 1) * desc->stride[desc->rank - 1];
    return (pf_range){-phase->first_output * desc->out_channels,
                      (outputs - last) * desc->out_channels};
}

// Finds the first tap that reaches an output, by solving tap * dilation = output modulo the stride.
typedef struct {
    int64_t common;  // divisor of the stride and the dilation
    int64_t step;    // the stride over that
    int64_t inverse; // of the dilation over that, modulo the step
    int64_t count;   // of phases
} pf_phase_finder;

pf_phase_finder pf_phase_finder_of(const padfuse_desc *desc, int axis);

// Whether an output, counted before cropping, is in a phase that has taps.
static inline bool pf_phase_has_taps(const pf_phase_finder *finder, int64_t uncropped) {
    const int64_t reduced = pf_floor_div(uncropped, finder->common);
    int64_t tap = pf_modulo(reduced, finder->step);
    if (finder->inverse != 1)
        tap = tap * finder->inverse % finder->step;
    return reduced * finder->common == uncropped && tap < finder->count;
}

#endif
