// The memory of a run. A session's regions share one pool, so each finds it mapped and in cache.
#ifndef SCRATCH_H
#define SCRATCH_H

#include "api.h"
#include "pages.h"

#include <pthread.h>

typedef struct {
    void *data; // aligned to a cache line
    size_t size;
} block;

// Makes room for `count` items. A block that has to grow loses its contents.
OrtStatus *block_reserve(block *b, size_t count, size_t item_size);

typedef struct scratch {
    struct scratch *next;
    block input_shapes, port_data, arena, workspaces;
} scratch;

typedef struct {
    pthread_mutex_t lock;
    scratch *idle;
} scratch_pool;

// NULL for lack of memory.
scratch *scratch_take(scratch_pool *pool);
void scratch_return(scratch_pool *pool, scratch *memory);
void scratch_pool_free(scratch_pool *pool);

#endif
