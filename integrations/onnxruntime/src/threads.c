#include "threads.h"

#include <limits.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

// In nanoseconds: long enough for a sleeping thread to wake.
static const long long patience = 500000;
// The intervals double from four times the patience, so the last count comes after two minutes.
enum { MOST_COUNTS = 17 };

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

typedef struct {
    void (*task)(void *context, size_t i);
    void *context;
    atomic_size_t handovers;
} pool_job;

// The pool orders these accesses already, but ThreadSanitizer cannot see inside ONNX Runtime.
static void run_task(void *context, size_t i) {
    pool_job *job = context;
    (void)atomic_load_explicit(&job->handovers, memory_order_acquire);
    job->task(job->context, i);
    atomic_fetch_add_explicit(&job->handovers, 1, memory_order_release);
}

void run_on_pool(void *pool, void (*task)(void *context, size_t i), void *context, size_t count) {
    thread_pool *self = pool;
    if (self->status != NULL)
        return;
    pool_job job = {.task = task, .context = context};
    atomic_store_explicit(&job.handovers, 0, memory_order_release);
    self->status = ort->KernelContext_ParallelFor(self->context, run_task, count, 0, &job);
    (void)atomic_load_explicit(&job.handovers, memory_order_acquire);
}

typedef struct {
    size_t tasks;
    atomic_size_t present;
    atomic_bool is_over;
} roll_call;

// A thread leaves only once the call is over, so none is counted twice.
static void answer(void *context, size_t task) {
    (void)task;
    roll_call *call = context;
    if (call->is_over)
        return;
    size_t present = ++call->present;
    for (long long deadline = now() + patience; !call->is_over; sched_yield()) {
        if (call->present != present) {
            present = call->present;
            deadline = now() + patience;
        }
        if (present == call->tasks || now() > deadline)
            call->is_over = true;
    }
}

void thread_count_init(thread_count *threads, const OrtLogger *logger) {
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    const long processors = online < PADFUSE_MAX_WORKERS ? online : PADFUSE_MAX_WORKERS;
    *threads = (thread_count){logger, processors > 1 ? processors : 1, .seen = 1};
}

size_t count_threads(thread_count *threads, const OrtKernelContext *context) {
    long long due = threads->next_count;
    // Of concurrent runs, the one that moves the date takes the count.
    if (threads->seen == threads->processors || due == LLONG_MAX || now() < due ||
        !atomic_compare_exchange_strong(&threads->next_count, &due, LLONG_MAX))
        return threads->seen;

    roll_call call = {.tasks = threads->processors};
    thread_pool pool = {.context = context};
    run_on_pool(&pool, answer, &call, call.tasks);
    if (succeeded(pool.status) && call.present > threads->seen) {
        threads->seen = call.present;
        LOG_INFO(threads->logger, "splits its work over %zu threads", (size_t)call.present);
    }
    const int taken = ++threads->counts_taken;
    if (taken < MOST_COUNTS)
        threads->next_count = now() + (2 * patience << taken);
    return threads->seen;
}
