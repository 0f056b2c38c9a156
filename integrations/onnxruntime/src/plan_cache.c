#include "plan_cache.h"

#include <stdlib.h>

static shared_plan *hold_at_front(plan_cache *cache, int position) {
    shared_plan *shared = cache->entries[position];
    for (; position > 0; position--)
        cache->entries[position] = cache->entries[position - 1];
    cache->entries[0] = shared;
    shared->holders++;
    return shared;
}

shared_plan *plan_cache_find(plan_cache *cache, const padfuse_shape *inputs, size_t workers) {
    for (int i = 0; i < cache->count; i++)
        if (cache->entries[i]->workers == workers &&
            memcmp(cache->entries[i]->inputs, inputs, cache->input_count * sizeof *inputs) == 0)
            return hold_at_front(cache, i);
    return NULL;
}

shared_plan *plan_cache_add(plan_cache *cache, const padfuse_shape *inputs, size_t workers,
                            padfuse_network_plan *plan) {
    shared_plan *shared = malloc(sizeof *shared + cache->input_count * sizeof *inputs);
    if (shared == NULL) {
        padfuse_network_plan_destroy(plan);
        return NULL;
    }
    *shared = (shared_plan){.plan = plan, .holders = 1, .workers = workers};
    memcpy(shared->inputs, inputs, cache->input_count * sizeof *inputs);
    if (cache->count == CACHED_PLANS)
        shared_plan_release(cache->entries[--cache->count]);
    cache->entries[cache->count] = shared;
    return hold_at_front(cache, cache->count++);
}

void shared_plan_release(shared_plan *shared) {
    if (--shared->holders == 0) {
        padfuse_network_plan_destroy(shared->plan);
        free(shared);
    }
}

void plan_cache_clear(plan_cache *cache) {
    while (cache->count > 0)
        shared_plan_release(cache->entries[--cache->count]);
}
