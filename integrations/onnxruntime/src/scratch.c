#include "scratch.h"

#include <stdlib.h>

OrtStatus *block_reserve(block *b, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX)
        return out_of_memory();
    if (b->data != NULL && size <= b->size)
        return NULL;
    pages_release(NULL, b->data);
    b->size = round_to_lines(size > 0 ? size : 1);
    b->data = pages_allocate(NULL, b->size);
    return b->data != NULL ? NULL : out_of_memory();
}

scratch *scratch_take(scratch_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    scratch *memory = pool->idle;
    if (memory != NULL)
        pool->idle = memory->next;
    pthread_mutex_unlock(&pool->lock);
    return memory != NULL ? memory : calloc(1, sizeof *memory);
}

void scratch_return(scratch_pool *pool, scratch *memory) {
    pthread_mutex_lock(&pool->lock);
    memory->next = pool->idle;
    pool->idle = memory;
    pthread_mutex_unlock(&pool->lock);
}

void scratch_pool_free(scratch_pool *pool) {
    while (pool->idle != NULL) {
        scratch *memory = pool->idle;
        pool->idle = memory->next;
        pages_release(NULL, memory->input_shapes.data);
        pages_release(NULL, memory->port_data.data);
        pages_release(NULL, memory->arena.data);
        pages_release(NULL, memory->workspaces.data);
        free(memory);
    }
    pthread_mutex_destroy(&pool->lock);
}
