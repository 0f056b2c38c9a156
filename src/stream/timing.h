// How an operation's rows follow from those of its first input, while that is still arriving.
#ifndef PF_STREAM_TIMING_H
#define PF_STREAM_TIMING_H

#include "network/stage.h"

// It makes `up` rows for each `down` of its input.
typedef struct {
    int64_t up, down;
    int64_t least;  // input rows, before which it makes none
    int64_t lead;   // n input rows complete (n up + lead) / down
    int64_t end;    // and if no more follow, it has at most (n up + end) / down
    int64_t first;  // row r reads from input (r down + first) / up on
    int64_t kept;   // of the latest input rows, which the end's padding may need
    int64_t origin; // row r starts at r down + origin, on the input spread `up` apart
} pf_timing;

// Of an operand or a residual, and of an operation with no window.
static inline pf_timing pf_row_for_row(void) {
    return (pf_timing){.up = 1, .down = 1, .least = 1};
}

// Refuses an operation that needs the whole signal. It needs no shapes but those of the inputs.
padfuse_status pf_time_stage(const pf_stage *stage, pf_timing *timing);

static inline int64_t pf_complete_rows(const pf_timing *timing, int64_t inputs) {
    return inputs < timing->least
               ? 0
               : pf_max(pf_floor_div(inputs * timing->up + timing->lead, timing->down), 0);
}

// The earliest input that this row or a later one may read.
static inline int64_t pf_first_input(const pf_timing *timing, int64_t row, int64_t inputs) {
    const int64_t first = pf_floor_div(row * timing->down + timing->first, timing->up);
    return pf_max(pf_min(first, inputs - timing->kept), 0);
}

// Once its input has ended with this many rows: sets its own count, and its pad after them. The
// input of a layer whose pads are apart is that of the pad.
padfuse_status pf_end_of_stage(const pf_stage *stage, const pf_timing *timing, int64_t inputs,
                               pf_axis *end);

#endif
