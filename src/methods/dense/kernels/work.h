// Where one panel of a tile reads and writes.
#ifndef PF_METHODS_DENSE_KERNELS_WORK_H
#define PF_METHODS_DENSE_KERNELS_WORK_H

#include "kernels/multiply.h"
#include "kernels/store.h"
#include "methods/dense/contract.h"

// One panel of one turn of a tile.
typedef struct {
    const pf_dense_tile *tile;
    pf_address inputs[PF_TILE];
    size_t shift, output_size;
    const word *packed;
    store_window window;
    lookahead ahead;
    bool is_one_pixel; // for the epilogue of a whole panel
} panel_work;

PF_INLINE store_window window_of(const pf_dense_tile *tile, const pf_panel *panel, pf_steps moved,
                                 size_t element) {
    const size_t channel = panel->first_output * element;
    return (store_window){&tile->to,    moved.output + channel, moved.residual + channel,
                          tile->pixels, panel->first_output,    panel->width};
}

PF_INLINE panel_work start_work(const pf_dense_job *job, const pf_dense_tile *tile, int pixels) {
    panel_work work = {.tile = tile,
                       .output_size = output_size(job->epilogue),
                       .ahead = {job->fetch, job->fetch_step}};
    PF_UNROLLED (p, pixels)
        work.inputs[p] = tile->input[p];
    return work;
}

PF_INLINE void aim_work(panel_work *work, const pf_panel *panel, const char *packed,
                        pf_steps moved) {
    work->packed = (const word *)packed;
    work->shift = moved.input + panel->input_offset;
    work->window = window_of(work->tile, panel, moved, work->output_size);
}

#endif
