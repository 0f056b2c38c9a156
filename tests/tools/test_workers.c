#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>

#include "workers.h"

enum { MOST_TASKS = 9, LONGER_THAN_A_SPIN_MS = 30 };

static void count_call(void *context, size_t i) {
    ((int *)context)[i]++;
}

static void count_call_slowly(void *context, size_t i) {
    if (i > 0)
        poll(NULL, 0, LONGER_THAN_A_SPIN_MS);
    count_call(context, i);
}

static void assert_each_runs_once(workers *pool, void (*task)(void *, size_t), size_t count) {
    int calls[MOST_TASKS] = {0};
    workers_for(pool, task, calls, count);
    for (size_t i = 0; i < MOST_TASKS; i++)
        assert_int_equal(calls[i], i < count);
}

static void runs_each_index_once(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 4; threads++) {
        workers *pool = workers_create(threads);
        assert_non_null(pool);
        for (size_t round = 0; round < 100; round++)
            assert_each_runs_once(pool, count_call, round % MOST_TASKS);
        workers_destroy(pool);
    }
}

static void wakes_sleeping_helpers_and_a_sleeping_caller(void **state) {
    (void)state;
    workers *pool = workers_create(3);
    assert_non_null(pool);
    poll(NULL, 0, LONGER_THAN_A_SPIN_MS);
    assert_each_runs_once(pool, count_call_slowly, 3);
    workers_destroy(pool);
}

static void refuses_impossible_counts(void **state) {
    (void)state;
    assert_null(workers_create(0));
    workers_destroy(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_each_index_once),
        cmocka_unit_test(wakes_sleeping_helpers_and_a_sleeping_caller),
        cmocka_unit_test(refuses_impossible_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
