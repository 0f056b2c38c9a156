// Blocks from the caller's allocator that are all released together.
#ifndef PF_NETWORK_HEAP_H
#define PF_NETWORK_HEAP_H

#include "base/status.h"
#include "padfuse_network.h"

typedef struct {
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *memory);
    void *context;
    struct pf_heap_block *last;
} pf_heap;

static inline pf_heap pf_heap_of(const padfuse_network_options *options) {
    return (pf_heap){options->allocate, options->release, options->allocator_context, NULL};
}

// NULL on failure. The first holds anything, and the second zeros.
void *pf_heap_take_unset(pf_heap *heap, int64_t count, size_t size);
void *pf_heap_take(pf_heap *heap, int64_t count, size_t size);
// The heap may lie in one of its own blocks.
void pf_heap_release(pf_heap heap);

static inline padfuse_status pf_no_memory(void) {
    return (padfuse_status){PADFUSE_NO_MEMORY, "allocate: no memory for the network or its plan"};
}

// Points `array` at `count` zeroed items, or returns from the calling function.
#define PF_TRY_TAKE(array, heap, count)                                                            \
    do {                                                                                           \
        if (((array) = pf_heap_take(heap, count, sizeof *(array))) == NULL)                        \
            return pf_no_memory();                                                                 \
    } while (0)

#endif
