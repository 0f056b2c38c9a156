#include "pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

// Huge pages speed up the layers that stream through the last cache.
void *pages_allocate(void *context, size_t size) {
    (void)context;
    void *memory = NULL;
    if (posix_memalign(&memory, size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, size) != 0)
        return NULL;
    // Only advice, and only for whole pages, so that it takes no more memory.
    if (size >= HUGE_PAGE)
        (void)madvise(memory, size - size % HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void pages_release(void *context, void *memory) {
    (void)context;
    free(memory);
}
