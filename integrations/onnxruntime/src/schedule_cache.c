#include "schedule_cache.h"

#include <stdlib.h>

static void drop_holder(shared_schedule *shared) {
    if (--shared->holders == 0) {
        schedule_free(&shared->schedule);
        free(shared);
    }
}

static OrtStatus *append_entry(schedule_cache *cache, const padfuse_shape *inputs) {
    shared_schedule *shared = malloc(sizeof *shared);
    if (shared == NULL)
        return out_of_memory();
    shared->holders = 1;
    OrtStatus *status = schedule_create(cache->program, inputs, &shared->schedule);
    if (status != NULL) {
        drop_holder(shared);
        return status;
    }
    if (cache->count == CACHED_SCHEDULES)
        drop_holder(cache->entries[--cache->count]);
    cache->entries[cache->count++] = shared;
    return NULL;
}

static OrtStatus *bring_to_front(schedule_cache *cache, const padfuse_shape *inputs) {
    int found = 0;
    while (found < cache->count && !schedule_suits(&cache->entries[found]->schedule, inputs))
        found++;
    if (found == cache->count) {
        TRY(append_entry(cache, inputs));
        found = cache->count - 1;
    }
    shared_schedule *shared = cache->entries[found];
    for (; found > 0; found--)
        cache->entries[found] = cache->entries[found - 1];
    cache->entries[0] = shared;
    return NULL;
}

OrtStatus *schedule_acquire(schedule_cache *cache, const padfuse_shape *inputs,
                            shared_schedule **acquired) {
    pthread_mutex_lock(&cache->lock);
    OrtStatus *status = bring_to_front(cache, inputs);
    if (status == NULL) {
        *acquired = cache->entries[0];
        (*acquired)->holders++;
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void schedule_release(schedule_cache *cache, shared_schedule *shared) {
    pthread_mutex_lock(&cache->lock);
    drop_holder(shared);
    pthread_mutex_unlock(&cache->lock);
}

void schedule_cache_free(schedule_cache *cache) {
    for (int i = 0; i < cache->count; i++)
        drop_holder(cache->entries[i]);
    pthread_mutex_destroy(&cache->lock);
}
