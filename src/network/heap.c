#include "network/heap.h"

#include <stdlib.h>

#include "base/arithmetic.h"

// It lies in the cache line before what it heads.
typedef struct pf_heap_block {
    void *allocation;
    struct pf_heap_block *previous;
} pf_heap_block;

void *pf_heap_take_unset(pf_heap *heap, int64_t count, size_t size) {
    const int64_t bytes =
        pf_size_add(pf_size_mul(count, (int64_t)size), 2 * (int64_t)PF_CACHE_LINE);
    if (!pf_size_fits(bytes))
        return NULL;
    void *allocation = heap->allocate != NULL ? heap->allocate(heap->context, (size_t)bytes)
                                              : malloc((size_t)bytes);
    if (allocation == NULL)
        return NULL;
    pf_heap_block *block = (pf_heap_block *)pf_align(allocation);
    *block = (pf_heap_block){allocation, heap->last};
    heap->last = block;
    return (char *)block + PF_CACHE_LINE;
}

void *pf_heap_take(pf_heap *heap, int64_t count, size_t size) {
    void *memory = pf_heap_take_unset(heap, count, size);
    return memory != NULL ? memset(memory, 0, (size_t)count * size) : NULL;
}

void pf_heap_release(pf_heap heap) {
    while (heap.last != NULL) {
        void *allocation = heap.last->allocation;
        heap.last = heap.last->previous;
        if (heap.release != NULL)
            heap.release(heap.context, allocation);
        else
            free(allocation);
    }
}
