// A stream's plan. Each root has a window of rows, as in a chain, and the rows that later pushes
// will need are its history. How far each stage has got follows from the count of frames alone, so
// the state is that count and the histories.
#ifndef PF_STREAM_PLAN_H
#define PF_STREAM_PLAN_H

#include "padfuse_stream.h"
#include "stream/timing.h"

// What a stream adds to a stage.
typedef struct {
    pf_timing timing;
    bool is_timeless;
    int64_t rows, period; // it makes so many for each period of frames, in lowest terms
    bool opens, closes;   // it is the first, or the last, to write to its root

    // Of a root, in rows. A short history is copied to and from a window in the workspace. A long
    // one stays in a window in the state, which slides by `slide` rows at a time.
    int64_t history, capacity, slide;
    bool is_resident;
    size_t in_state; // the offset of its history or its window
} pf_track;

// The start of the state.
typedef struct {
    uint64_t tag; // tells a state from memory that was never reset
    int64_t frames;
    int64_t has_ended;
} pf_stream_header;

// A stage at one moment.
typedef struct {
    int64_t done;
    int64_t after; // its pad, once the signal has ended
    pf_range held; // of a root: the rows that have been started, and are still needed
} pf_progress;

// The workspace starts with each stage's progress before a call and then after it.
struct padfuse_stream_plan {
    padfuse_stream_plan_info info;
    pf_heap heap;
    pf_stage *stages;
    pf_track *tracks;
    padfuse_stream_output_info *outputs;
    int32_t *ports; // the stages of the inputs, and then of the outputs
    int32_t stage_count;
    int64_t most_frames;     // in all, before a count of rows could overflow
    size_t kernel_workspace; // its offset
};

static inline bool pf_is_streamed(const padfuse_stream_plan *plan, int32_t index) {
    return plan->stages[index].is_live && !plan->tracks[index].is_timeless;
}

// Only a first input is read through a window.
static inline pf_timing pf_timing_into(const pf_track *track, int index) {
    return index == 0 ? track->timing : pf_row_for_row();
}

// rates.c: times and shapes the stages, and finds their rates.
padfuse_status pf_shape_stream(const padfuse_network *network, const padfuse_shape *chunks,
                               padfuse_stream_plan *plan, int64_t *failed_node);

// lags.c: sizes the windows and the bands, and describes the outputs.
padfuse_status pf_size_windows(padfuse_stream_plan *plan, pf_heap *scratch, int64_t *failed_node);

// progress.c: fills in each stage's, after so many frames. Only an end can fail.
padfuse_status pf_find_progress(const padfuse_stream_plan *plan, int64_t frames, bool has_ended,
                                pf_progress *progress, int64_t *failed_node);

// advance.c: makes the rows between two moments. The ports are numbered as the plan's are.
typedef struct {
    const padfuse_stream_plan *plan;
    const pf_progress *before, *after;
    const void *const *inputs; // NULL in a flush
    void *const *outputs;
    char *state, *workspace;
} pf_push;

void pf_advance(const pf_push *push);

#endif
