// One part's state while it runs a depthwise convolution, and the composing of its tiles.
#ifndef PF_METHODS_DEPTHWISE_WALKER_H
#define PF_METHODS_DEPTHWISE_WALKER_H

#include "methods/depthwise/depthwise.h"

// The outputs of one step on one axis, and the offsets that they read.
typedef struct {
    const size_t *offsets;
    int64_t first, pixels;
    int64_t repeat, channels; // on PF_X only
    // On the tile's axis only:
    pf_depthwise_fn run;
    int64_t lead; // inputs that an evenly spaced kernel leaves out
} pf_tile_edge;

typedef struct {
    pf_depthwise_tile tile;
    pf_depthwise_fn run;
    pf_address *table, *table_end;
    bool reads_fill;
} pf_queued_tile;

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    const pf_depthwise_blocking *blocking;
    pf_tiling tilings[PF_AXES];
    int64_t table_size, wide_size, single_size; // entries for one tile
    int64_t capacity, count;                    // of the queue
    pf_queued_tile *queue;
    pf_address *tables;
    pf_segment *segments;
    pf_tile_edge *columns;
    size_t *offsets[PF_AXES];
    char *stage;
    pf_address input;        // the tensor, or the stage
    size_t strides[PF_AXES]; // of that
    int64_t image;
    pf_range channels;
    pf_depthwise_job job;
} pf_walker;

static inline pf_steps pf_walker_steps(const pf_walker *w, int a, int64_t count) {
    pf_steps steps = pf_steps_along(w->pass, a, count);
    steps.input = (size_t)count * (size_t)w->pass->axes[a].stride * w->strides[a];
    return steps;
}

// Stores the step's offsets at `offsets`.
pf_tile_edge pf_make_tile_edge(const pf_walker *w, int a, int64_t step, size_t *offsets);
// Queues the tile at turn `turn` of a column, and returns how many turns it covers.
int64_t pf_queue_tile(pf_walker *w, const pf_tile_edge *const at[PF_AXES], int64_t turn);

#endif
