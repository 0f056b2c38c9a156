// Reduces a staged array along one axis. A long window is four shorter ones, and so on down, so its
// cost grows only with its logarithm. No sum is ever subtracted from.
#ifndef PF_METHODS_POOL_LEVELS_H
#define PF_METHODS_POOL_LEVELS_H

#include "methods/pool/pool.h"

// Floats as [outer][items][inner]. Items may have gaps only if `outer` is 1, their window has one
// level, and they fill a vector.
typedef struct {
    pf_address first;
    int64_t outer, items, inner;
    size_t item_step;
} pf_pool_array;

typedef struct {
    const pf_kernels *kernels; // of floats
    pf_reduction reduction;    // a maximum or a sum
    pf_address buffers[3];     // each holds the array; it may be in one
    // For indices, from a value in a buffer to its place. Otherwise 0.
    size_t place_shift;
    bool has_places;         // yet
    bool has_minus_infinity; // with indices, among the latest results
} pf_pool_reducer;

enum { PF_LEVEL_RADIX = 4, PF_MOST_DECIMATION = 8 };

// The window of the level below. Those of a maximum may overlap, and a sum adds what is left over.
static inline int64_t pf_shorter_window(pf_reduction reduction, int64_t window) {
    if (window <= PF_FEW_TAPS)
        return 1;
    return reduction == PF_MAX ? pf_ceil_div(window, PF_LEVEL_RADIX) : window / PF_LEVEL_RADIX;
}

// Gives the array of `outputs` items in a buffer. One item further is `index_step` indices further.
pf_pool_array pf_reduce_along(pf_pool_reducer *reducer, pf_pool_array from, const pf_axis *axis,
                              int64_t outputs, int64_t index_step);

#endif
