// Cuts a box of outputs into tiles for the dense kernels, region by region.
#ifndef PF_METHODS_DENSE_TILER_H
#define PF_METHODS_DENSE_TILER_H

#include "methods/dense/contract.h"
#include "methods/pass.h"

// Takes a batch of tiles, which are valid only during the call.
typedef void (*pf_tile_consumer)(void *context, pf_dense_tile *tiles, size_t count);

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    char *memory;
    int64_t tile_pixels;
    int64_t batch_pixels;         // a batch holds at most this many, in whole tiles
    size_t tap_length, unit_size; // runs count in units of so many bytes of the input
    // Its kernel rounds according to how taps merge into runs. So that a pixel's bits do not depend
    // on its box, only the interior's taps then merge, and the interior is never mixed.
    bool runs_matter;
    pf_tile_consumer consume;
    void *context;
} pf_tiler_setup;

int64_t pf_tiler_memory_size(const pf_sublayer *layer, int64_t tile_pixels, int64_t batch_pixels);
void pf_tile_box(const pf_tiler_setup *setup, const pf_range box[PF_AXES]);

#endif
