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
    pf_range tiles[PF_AXES];
    int64_t tile_count, chunk_count;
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
    float fill[PF_MAX_LANES]; // a vector of the tensor's elements
} pf_winograd_worker;

void pf_winograd_transform_input(const pf_winograd_worker *w, const pf_strip *strip);
// For the channels of the chunk that is in the products.
void pf_winograd_transform_output(const pf_winograd_worker *w, const pf_strip *strip,
                                  pf_range channels);

#endif
