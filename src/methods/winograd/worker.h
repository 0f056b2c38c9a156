// One part's state while it runs Winograd's algorithm, and the transforms of a strip of tiles.
#ifndef PF_METHODS_WINOGRAD_WORKER_H
#define PF_METHODS_WINOGRAD_WORKER_H

#include "methods/winograd/winograd.h"

// Item i of tile t is at offset + t * tile + i * point.
typedef struct {
    size_t offset, tile, point;
} pf_point_array;

// What one of the transforms takes at a time, so that it stays in the cache between axes.
typedef struct {
    int64_t tiles, channels;
    size_t pixel, line; // steps in the spare arrays
} pf_strip_size;

typedef struct {
    pf_winograd_form form;
    int64_t chunk_count;
    int64_t block; // tiles that go through the three stages together
    bool prefetch;
    pf_strip_inputs strip_inputs;
    pf_strip_size input_strip, output_strip;
    // In the workspace:
    pf_point_array inputs, products;
    size_t spare[2], fetch;
} pf_winograd_blocking;

enum { PF_MAX_FETCHES = 128 };

// Evenly spaced tiles of one row.
typedef struct {
    int64_t first[PF_AXES]; // output
    int64_t tiles;
    size_t index; // of the first in its block
} pf_strip;

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    const pf_winograd_blocking *blocking;
    const pf_tile_shape *shape;
    const pf_winograd_kernels *kernels;
    pf_address workspace;
    pf_range tiles[PF_AXES];
    int64_t tile_count;
    float fill[PF_MAX_LANES]; // a vector of the tensor's elements
} pf_winograd_worker;

// Along each axis. Returns their product.
static inline int64_t pf_count_winograd_tiles(const pf_pass *pass, const pf_tile_shape *shape,
                                              pf_range tiles[PF_AXES]) {
    int64_t count = 1;
    for (int a = 0; a < PF_AXES; a++) {
        const pf_tile_axis *axis = &shape->axes[a];
        tiles[a] =
            (pf_range){0, pf_spaced_tile_count(pass->axes[a].output, axis->outputs, axis->spacing)};
        count *= tiles[a].end;
    }
    return count;
}

void pf_winograd_transform_input(const pf_winograd_worker *w, const pf_strip *strip);
// For the channels of the chunk that is in the products.
void pf_winograd_transform_output(const pf_winograd_worker *w, const pf_strip *strip,
                                  pf_range channels);

#endif
