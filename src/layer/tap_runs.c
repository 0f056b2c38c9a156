#include "layer/tap_runs.h"

static void add_run(pf_tap_runs *list, const pf_axis *axis, int64_t output, pf_range taps,
                    int64_t repeats) {
    if (taps.begin < taps.end && repeats > 0)
        list->runs[list->count++] = (pf_tap_run){
            {pf_axis_position(axis, output, taps.begin), pf_axis_position(axis, output, taps.end)},
            repeats};
}

// In positions; 0 if the border does not repeat the input.
static int64_t border_period(const pf_axis *axis) {
    switch (axis->border) {
    case PADFUSE_BORDER_CIRCULAR: return axis->input;
    case PADFUSE_BORDER_SYMMETRIC: return 2 * axis->input;
    case PADFUSE_BORDER_REFLECT: return pf_max(2 * axis->input - 2, 1);
    default: return 0;
    }
}

pf_tap_runs pf_tap_runs_of_long_window(const pf_axis *axis, int64_t output, int64_t taps) {
    pf_tap_runs list = {0};
    const int64_t period = border_period(axis);
    if (period != 0) {
        // The first period stands for all but the last whole one.
        const int64_t repeats = taps / period - 1;
        add_run(&list, axis, output, (pf_range){0, period}, repeats);
        add_run(&list, axis, output, (pf_range){repeats * period, taps}, 1);
        return list;
    }
    // Each side of the input holds one value.
    const int64_t first = pf_axis_position(axis, output, 0);
    const int64_t begin = pf_clamp(pf_ceil_div(-first, axis->dilation), 0, taps);
    const int64_t end = pf_clamp(pf_ceil_div(axis->input - first, axis->dilation), begin, taps);
    add_run(&list, axis, output, (pf_range){0, 1}, begin);
    add_run(&list, axis, output, (pf_range){begin, end}, 1);
    add_run(&list, axis, output, (pf_range){end, end + 1}, taps - end);
    return list;
}
