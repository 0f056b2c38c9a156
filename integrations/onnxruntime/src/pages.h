// Memory for tensors and weights, on huge pages where the system offers them.
#ifndef PAGES_H
#define PAGES_H

#include <stddef.h>

enum { CACHE_LINE = 64 };

static inline size_t round_to_lines(size_t size) {
    return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

// Aligned to a cache line, or NULL. These two serve as the library's allocator; `context` is
// unused.
void *pages_allocate(void *context, size_t size);
void pages_release(void *context, void *memory);

#endif
