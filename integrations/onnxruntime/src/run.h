// Runs a region on a kernel context's tensors.
#ifndef RUN_H
#define RUN_H

#include "region.h"
#include "threads.h"

// What the runs of a session's regions share.
typedef struct {
    thread_count threads;
    OrtMemoryInfo *cpu_memory;
    bool huge_pages;
} run_resources;

OrtStatus *run_region(region *r, run_resources *resources, OrtKernelContext *context);

#endif
