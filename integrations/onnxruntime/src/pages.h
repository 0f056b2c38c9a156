// Memory for weights and arenas, on huge pages where the system offers them.
#ifndef PAGES_H
#define PAGES_H

#include <stddef.h>

// These two serve as the library's allocator; `context` is unused.
void *pages_allocate(void *context, size_t size);
void pages_release(void *context, void *memory);

// How much to take from another allocator so that `size` bytes of it can lie on huge pages.
size_t pages_padded_size(size_t size);
// Asks for huge pages in such a block, and returns where those bytes begin.
void *pages_advise(void *block, size_t size);

#endif
