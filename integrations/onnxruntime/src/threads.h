// Runs the library's tasks on ONNX Runtime's pool, which does not tell a plugin its size.
//
// So the size is measured: each thread that takes a task holds on to it until no more arrive.
// The count never exceeds the truth, but a busy machine may hide threads, so it is taken again at
// ever longer intervals.
#ifndef THREADS_H
#define THREADS_H

#include "api.h"

#include <stdatomic.h>

typedef struct {
    const OrtLogger *logger;
    size_t processors;
    atomic_size_t seen;
    atomic_int counts_taken;
    atomic_llong next_count; // in nanoseconds
} thread_count;

void thread_count_init(thread_count *threads, const OrtLogger *logger);
// The most threads seen so far, which is at least 1.
size_t count_threads(thread_count *threads, const OrtKernelContext *context);

typedef struct {
    const OrtKernelContext *context;
    OrtStatus *status; // the first failure
} thread_pool;

// A padfuse_parallel_for, whose pool is a thread_pool.
void run_on_pool(void *pool, void (*task)(void *context, size_t i), void *context, size_t count);

#endif
