// Parts, and running them on the caller's threads.
#include <pthread.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/fixture.h"
#include "support/guarded.h"

static const char *const layers[] = {
    "conv in=2,24,24,32 out=32 kernel=3 pad=1 border=reflect",
    "conv in=1,60,60,32 out=32 groups=32 kernel=5 pad=2 border=circular",
    "maxpool in=1,60,60,32 kernel=7 stride=1 pad=3",
};

enum { MAX_THREADS = 8 };

typedef struct {
    void (*task)(void *context, size_t i);
    void *context;
    size_t i;
} call;

static void *make_call(void *argument) {
    const call *pending = argument;
    pending->task(pending->context, pending->i);
    return NULL;
}

// `pool` counts the tasks.
static void thread_for_each(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
    pthread_t threads[MAX_THREADS];
    call calls[MAX_THREADS];
    REQUIRE(count <= MAX_THREADS, "%zu tasks", count);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (call){task, context, i};
        assert_int_equal(pthread_create(&threads[i], NULL, make_call, &calls[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    *(size_t *)pool += count;
}

static void check_workers(const fixture *planned, size_t workers) {
    const size_t size = planned->output_count * sizeof(float);
    guarded output = guarded_new(size, AGAINST_BACK, 0);
    guarded workspace = guarded_new(workers * planned->info->workspace_size, AGAINST_BACK, 1);
    const padfuse_buffers buffers =
        padfuse_buffers_init(planned->input, output.data, workspace.data, workspace.size);
    size_t tasks = 0;
    REQUIRE_OK(padfuse_run_parallel(planned->plan, &buffers, workers, thread_for_each, &tasks));
    assert_in_range(tasks, workers > 1 ? 2 : 0, workers);
    assert_memory_equal(output.data, planned->output, size);
    guarded_free(&workspace, "workspace");
    guarded_free(&output, "output");
}

static void threads_give_the_bits_of_a_single_run(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        fixture planned = fixture_open(layers[i]);
        REQUIRE_OK(padfuse_run(planned.plan, &planned.buffers));
        require_fixture_result(&planned, planned.output);
        for (size_t workers = 1; workers <= MAX_THREADS; workers += (workers + 1) / 2)
            check_workers(&planned, workers);
        fixture_close(&planned);
    }
}

// Runs one part alone, and counts each output that it wrote.
static size_t count_writes(const fixture *planned, size_t part, size_t parts, size_t *writes) {
    unsigned char *output = (unsigned char *)planned->output;
    write_canaries(output, planned->output_count * sizeof(float));
    REQUIRE_OK(padfuse_run_part(planned->plan, &planned->buffers, part, parts));
    size_t written = 0;
    for (size_t i = 0; i < planned->output_count; i++)
        if (!holds_canaries(output + i * sizeof(float), sizeof(float))) {
            writes[i]++;
            written++;
        }
    return written;
}

static void parts_share_the_outputs_between_them(void **state) {
    (void)state;
    const size_t parts = 3;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        fixture planned = fixture_open(layers[i]);
        assert_true(planned.info->useful_parts >= parts);
        size_t *writes = allocate(planned.output_count, sizeof *writes);
        for (size_t part = 0; part < parts; part++)
            assert_true(count_writes(&planned, part, parts, writes) > 0);
        for (size_t j = 0; j < planned.output_count; j++)
            REQUIRE(writes[j] == 1, "%zu parts wrote output %zu", writes[j], j);
        free(writes);
        fixture_close(&planned);
    }
}

static void impossible_splits_are_refused(void **state) {
    (void)state;
    fixture planned = fixture_open(layers[0]);
    const padfuse_plan *plan = planned.plan;
    const padfuse_buffers *buffers = &planned.buffers;
    size_t tasks = 0;
    REQUIRE_REFUSED(padfuse_run_part(plan, buffers, 0, 0), PADFUSE_INVALID, "parts");
    REQUIRE_REFUSED(padfuse_run_part(plan, buffers, 2, 2), PADFUSE_INVALID, "part");
    REQUIRE_REFUSED(padfuse_run_parallel(plan, buffers, 0, thread_for_each, &tasks),
                    PADFUSE_INVALID, "workers");
    REQUIRE_REFUSED(padfuse_run_parallel(plan, buffers, 2, thread_for_each, &tasks),
                    PADFUSE_INVALID, "workspace_size");
    REQUIRE_REFUSED(padfuse_run_parallel(plan, buffers, SIZE_MAX / 2 + 2, thread_for_each, &tasks),
                    PADFUSE_INVALID, "workspace_size");
    assert_int_equal(tasks, 0);
    require_output_untouched(&planned);
    fixture_close(&planned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(threads_give_the_bits_of_a_single_run),
        TEST(parts_share_the_outputs_between_them),
        TEST(impossible_splits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
