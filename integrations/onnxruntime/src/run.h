// Runs a region.
#ifndef RUN_H
#define RUN_H

#include "schedule_cache.h"
#include "scratch.h"
#include "threads.h"

OrtStatus *run_region(schedule_cache *schedules, scratch_pool *pool, thread_count *threads,
                      OrtKernelContext *context);

#endif
