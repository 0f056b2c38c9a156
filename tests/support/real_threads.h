// A parallel_for that starts a thread for each task.
#ifndef PADFUSE_TESTS_REAL_THREADS_H
#define PADFUSE_TESTS_REAL_THREADS_H

#include <pthread.h>

#include "check.h"

enum { THREADS = 3 };

typedef struct {
    void (*task)(void *context, size_t i);
    void *context;
    size_t i;
} call;

static inline void *make_call(void *argument) {
    const call *pending = argument;
    pending->task(pending->context, pending->i);
    return NULL;
}

static inline void thread_for_each(void *pool, void (*task)(void *, size_t), void *context,
                                   size_t count) {
    (void)pool;
    pthread_t threads[THREADS];
    call calls[THREADS];
    REQUIRE(count <= THREADS, "%zu tasks", count);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (call){task, context, i};
        assert_int_equal(pthread_create(&threads[i], NULL, make_call, &calls[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
}

#endif
