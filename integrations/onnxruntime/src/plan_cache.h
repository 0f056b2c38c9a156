// A network's plans for the shapes and worker counts that it saw last. The caller holds a lock.
#ifndef PLAN_CACHE_H
#define PLAN_CACHE_H

#include "api.h"

enum { CACHED_PLANS = 16 };

typedef struct {
    padfuse_network_plan *plan;
    int holders; // the runs that use it, and the cache until it is evicted
    size_t workers;
    padfuse_shape inputs[];
} shared_plan;

typedef struct {
    shared_plan *entries[CACHED_PLANS]; // the most recently used first
    int count;
    size_t input_count;
} plan_cache;

// Each of these two makes the caller a holder. The first gives NULL if there is no such plan.
shared_plan *plan_cache_find(plan_cache *cache, const padfuse_shape *inputs, size_t workers);
// It takes over the plan, and gives NULL for lack of memory.
shared_plan *plan_cache_add(plan_cache *cache, const padfuse_shape *inputs, size_t workers,
                            padfuse_network_plan *plan);

void shared_plan_release(shared_plan *shared);
void plan_cache_clear(plan_cache *cache);

#endif
