// A method is one algorithm for one kind of layer: it packs weights, blocks the work and drives
// its kernels. Each has a folder, and knows no instruction set and no other method.
#ifndef PF_METHODS_METHOD_H
#define PF_METHODS_METHOD_H

#include <math.h>

#include "layer/weights.h"
#include "methods/pass.h"

// The size of a run: that which create expects, one that it provides for, or that of a plan.
typedef struct {
    int64_t outputs[PF_AXES];
    bool is_hinted[PF_AXES];
    double pixels; // outputs, less the share of their taps that land on zeros
    // The shares of the outputs that are interior, and that are so along no axis of many outputs.
    double interior, corners;
    uint8_t order[PF_AXES]; // of its axes, as pf_sublayer.packed_axis
} pf_forecast;

// What a variant may take.
typedef struct {
    int64_t bytes, channel_copies;
    double cycles; // a search may pass over slower ones
} pf_budget;

typedef struct pf_method {
    bool is_fast; // it rounds differently from a direct sum, so direct_only forbids it
    // Whether it can run the sublayer with the sublayer's kernels. Once the weights are known, it
    // is asked again through `suits_weights`, unless that is NULL.
    bool (*applies)(const pf_sublayer *layer, const pf_forecast *forecast);
    bool (*suits_weights)(const pf_sublayer *layer);
    // Its fastest variant that packs into the budget, or else its smallest. The cycles are infinite
    // if it has none.
    pf_estimate (*estimate)(const pf_sublayer *layer, const pf_forecast *forecast,
                            pf_budget budget);
    // Of the sublayer's own variant. NULL if it never has a rival.
    double (*cycles)(const pf_sublayer *layer, const pf_forecast *forecast);
    // NULL without weights. It writes every byte that a run will read.
    void (*pack)(const pf_sublayer *layer, const pf_weights *weights);
    // Optional: notes in the sublayer what its packed weights allow.
    void (*inspect)(pf_sublayer *layer);
    // Cuts the work into blocks, and says how in `blocking_size` bytes of zeros at pass->blocking.
    size_t blocking_size;
    void (*plan)(pf_pass *pass);
    void (*run)(const pf_pass *pass, const pf_call *call);
} pf_method;

// What fits the budget beats what does not, of which the smallest is best. Otherwise `a` must take
// under `margin` times the cycles of `b`.
static inline bool pf_is_better(const pf_estimate *a, const pf_estimate *b, double margin,
                                int64_t budget) {
    if (isinf(a->cycles) || isinf(b->cycles))
        return a->cycles < b->cycles;
    if (a->packed_size > budget || b->packed_size > budget)
        return a->packed_size < b->packed_size;
    return a->cycles < margin * b->cycles;
}

// What a network pays for weights of this size, which other layers push out of the cache.
static inline double pf_cold_cycles(const pf_sublayer *layer, int64_t bytes) {
    return 0.64 * (double)bytes / layer->tuning->l3_bytes_per_cycle;
}

static inline pf_variant pf_variant_of(const void *own, size_t size) {
    pf_variant variant = {{0}};
    memcpy(variant.bytes, own, size);
    return variant;
}

#endif
