// Strided channels-last tensors: their checks, and whether two of them share memory.
#ifndef PF_LAYER_VIEW_H
#define PF_LAYER_VIEW_H

#include "layer/axis.h"

typedef struct {
    int64_t size[PF_AXES];
    size_t stride[PF_AXES]; // in bytes; 0 on an axis of size 1
    size_t pixel;           // bytes in one pixel
    size_t extent;          // bytes from the first element to past the last
    size_t period;          // divides every stride; 0 for a single pixel
} pf_view;

// Which tensor a failure names.
typedef enum { PF_INPUT, PF_OUTPUT, PF_RESIDUAL, PF_INDICES, PF_TENSOR } pf_role;

padfuse_status pf_check_shape(int rank, const padfuse_shape *shape);

// `shape` has been checked; `strides` may be NULL.
padfuse_status pf_view_make(pf_role role, int64_t element_size, int rank,
                            const padfuse_shape *shape, const padfuse_strides *strides,
                            pf_view *view);

// A view of `size` adjacent bytes.
static inline pf_view pf_view_of_bytes(size_t size) {
    return (pf_view){.pixel = size, .extent = size};
}

// Whether neither stretch of memory starts within the other.
static inline bool pf_are_apart(uintptr_t a, size_t a_size, uintptr_t b, size_t b_size) {
    return b - a >= a_size && a - b >= b_size;
}

// For two views of which one starts within the other's extent.
bool pf_interleaved_views_overlap(const void *a, const pf_view *a_view, const void *b,
                                  const pf_view *b_view);

// Whether the two share a byte. Every run asks, and nearly always of views that are far apart.
static inline bool pf_views_overlap(const void *a, const pf_view *a_view, const void *b,
                                    const pf_view *b_view) {
    return !pf_are_apart((uintptr_t)a, a_view->extent, (uintptr_t)b, b_view->extent) &&
           pf_interleaved_views_overlap(a, a_view, b, b_view);
}

static inline size_t pf_view_offset(const pf_view *view, const int64_t position[PF_AXES]) {
    size_t offset = 0;
    for (int a = 0; a < PF_AXES; a++)
        offset += (size_t)position[a] * view->stride[a];
    return offset;
}

#endif
