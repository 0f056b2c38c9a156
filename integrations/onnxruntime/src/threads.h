// Runs a step's parts on ONNX Runtime's pool, which does not tell a plugin its size.
//
// So the size is learnt. A step that could use more threads than have been seen offers one spare
// task beside its parts. If each task runs on a thread of its own, there is one more. The count
// never exceeds the truth, so a session of one thread always runs one part.
#ifndef THREADS_H
#define THREADS_H

#include "api.h"

#include <stdatomic.h>

typedef struct {
    atomic_size_t seen;
    const OrtLogger *logger;
} thread_count;

typedef struct {
    size_t parts;
    bool wants_more;
} split;

// `work` is in multiply-adds, or what takes as long.
split split_work(thread_count *threads, double work, size_t most_parts);

typedef padfuse_status (*part_function)(const void *job, size_t part, size_t parts);

// `name` is for messages.
OrtStatus *run_parts(thread_count *threads, const OrtKernelContext *context, split division,
                     part_function run_part, const void *job, const char *name);

#endif
