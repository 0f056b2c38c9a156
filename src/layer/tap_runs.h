// The taps of one window along one axis, with those that read the same again and again counted
// instead of listed. A window then costs no more than a few passes over the input.
#ifndef PF_LAYER_TAP_RUNS_H
#define PF_LAYER_TAP_RUNS_H

#include "layer/axis.h"

typedef struct {
    pf_range positions; // a dilation apart
    int64_t repeats;    // how many of the window's taps each stands for
} pf_tap_run;

// The sources keep the order of their first taps and that of their last, which settle ties.
typedef struct {
    int count;
    pf_tap_run runs[3];
} pf_tap_runs;

pf_tap_runs pf_tap_runs_of_long_window(const pf_axis *axis, int64_t output, int64_t taps);

// Skipped taps are left out.
static inline pf_tap_runs pf_tap_runs_of(const pf_axis *axis, int64_t output) {
    const pf_span span = pf_axis_find_span(axis, output);
    const pf_range taps = pf_span_taps(axis, &span);
    // Beyond this, a mirrored window holds two whole periods.
    if (taps.end - taps.begin > 4 * axis->input)
        return pf_tap_runs_of_long_window(axis, output, taps.end);
    const pf_range positions = {pf_axis_position(axis, output, taps.begin),
                                pf_axis_position(axis, output, taps.end)};
    return (pf_tap_runs){1, {{positions, 1}}};
}

#endif
