#include "threads.h"

#include <pthread.h>

enum { MOST_THREADS = 128 };

// A few microseconds, which is what handing out a part and waiting for it takes.
static const double least_work_of_a_part = 250e3;

split split_work(thread_count *threads, double work, size_t most_parts) {
    size_t wanted = most_parts < MOST_THREADS ? most_parts : MOST_THREADS;
    if (work < least_work_of_a_part * (double)wanted)
        wanted = (size_t)(work / least_work_of_a_part);
    const size_t seen = atomic_load_explicit(&threads->seen, memory_order_relaxed);
    if (wanted > seen)
        return (split){.parts = seen, .wants_more = true};
    return (split){.parts = wanted > 1 ? wanted : 1};
}

typedef struct {
    part_function run_part;
    const void *job;
    size_t parts;
    struct {
        pthread_t thread;
        padfuse_status status;
    } tasks[MOST_THREADS];
} parallel_run;

static void run_task(void *context, size_t task) {
    parallel_run *run = context;
    if (task < run->parts)
        run->tasks[task].status = run->run_part(run->job, task, run->parts);
    run->tasks[task].thread = pthread_self();
}

// From the spare task down, since that is the one that usually shares a thread.
static bool each_had_a_thread(const parallel_run *run) {
    for (size_t a = run->parts; a > 0; a--)
        for (size_t b = 0; b < a; b++)
            if (pthread_equal(run->tasks[a].thread, run->tasks[b].thread))
                return false;
    return true;
}

OrtStatus *run_parts(thread_count *threads, const OrtKernelContext *context, split division,
                     part_function run_part, const void *job, const char *name) {
    const size_t tasks = division.parts + division.wants_more;
    if (tasks == 1)
        return library_status(run_part(job, 0, 1), name);

    parallel_run run; // its tasks are too many to clear for every step
    run.run_part = run_part;
    run.job = job;
    run.parts = division.parts;
    TRY(ort->KernelContext_ParallelFor(context, run_task, tasks, 0, &run));
    for (size_t part = 0; part < division.parts; part++)
        TRY(library_status(run.tasks[part].status, name));

    size_t seen = division.parts;
    if (division.wants_more && each_had_a_thread(&run) &&
        atomic_compare_exchange_strong(&threads->seen, &seen, tasks))
        log_info(threads->logger, "splits layers over %zu threads", tasks);
    return NULL;
}
