// One part's state while it runs Winograd's algorithm, and the transforms of one tile.
#ifndef PF_METHODS_WINOGRAD_WORKER_H
#define PF_METHODS_WINOGRAD_WORKER_H

#include "methods/winograd/winograd.h"

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    const pf_winograd_blocking *blocking;
    pf_winograd_form form;
    pf_range tiles[PF_AXES];
    pf_array inputs, products; // lines are tiles, and items are points
    pf_address spare[2];       // between the axes of a transform
    size_t slot;               // bytes of channels that are transformed together
    size_t element_size, transformed_size;
    size_t merged; // pieces that share a vector
    pf_address sink;
    // For each axis, piece and point of the tile at `located`.
    pf_coordinate (*coordinates)[PF_MAX_PIECES * PF_MAX_POINTS];
    int64_t located[PF_AXES];
    pf_extent *fetch;
    int64_t fetch_count, fetch_bytes;
} pf_winograd_worker;

// `row` is the tile's line in the worker's inputs, or in its products.
void pf_winograd_transform_input(pf_winograd_worker *w, const int64_t tile[PF_AXES],
                                 pf_address row);
void pf_winograd_transform_output(const pf_winograd_worker *w, const int64_t tile[PF_AXES],
                                  pf_address row, pf_range channels);

#endif
