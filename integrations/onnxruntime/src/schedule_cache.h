// A program's schedules for the input shapes that it saw last. Any number of runs may share it.
#ifndef SCHEDULE_CACHE_H
#define SCHEDULE_CACHE_H

#include "schedule.h"

#include <pthread.h>

enum { CACHED_SCHEDULES = 16 };

typedef struct {
    schedule schedule;
    int holders; // the runs that use it, and the cache until it is evicted
} shared_schedule;

typedef struct {
    program *program;
    pthread_mutex_t lock;
    shared_schedule *entries[CACHED_SCHEDULES]; // the most recently used first
    int count;
} schedule_cache;

static inline schedule_cache schedule_cache_init(program *p) {
    return (schedule_cache){.program = p, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void schedule_cache_free(schedule_cache *cache);

OrtStatus *schedule_acquire(schedule_cache *cache, const padfuse_shape *inputs,
                            shared_schedule **acquired);
void schedule_release(schedule_cache *cache, shared_schedule *shared);

#endif
