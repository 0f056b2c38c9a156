// Real threads share operators and plans. scripts/sanitize runs this under TSan.
#include <pthread.h>
#include <stdlib.h>

#include "support/census.h"
#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/samples.h"

enum { THREADS = 3 };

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

static void thread_for_each(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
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

static void choose_a_set(void *chosen, size_t i) {
    ((padfuse_isa *)chosen)[i] = padfuse_isa_chosen(PADFUSE_ISA_AUTO);
}

// It must be the program's first use of the library.
static void threads_race_to_detect_the_cpu(void **state) {
    (void)state;
    padfuse_isa chosen[THREADS] = {PADFUSE_ISA_AUTO};
    thread_for_each(NULL, choose_a_set, chosen, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(chosen[i], padfuse_isa_chosen(PADFUSE_ISA_AUTO));
}

static void require_result(const test_rig *rig, rig_buffers *run, const layer_result *expected) {
    layer_result actual = rig_collect(rig, run);
    require_same_bits(rig->layer->desc.rank, &actual, expected);
    result_free(&actual);
}

static void run_parts_at_once(test_rig *rig, const layer_result *expected) {
    rig_buffers run = rig_lay_out(rig, AGAINST_BACK, THREADS);
    REQUIRE_OK(padfuse_run_parallel(rig->plan, &run.buffers, THREADS, thread_for_each, NULL));
    require_result(rig, &run, expected);
}

typedef struct {
    const test_rig *rig;
    rig_buffers run;
    padfuse_plan_options options;
    padfuse_status status;
} inference;

// The first thread makes a plan of its own from the operator, while the others share the rig's.
static void infer(void *inferences, size_t i) {
    inference *own = (inference *)inferences + i;
    const test_rig *rig = own->rig;
    padfuse_plan *plan = rig->plan;
    if (i == 0)
        own->status = padfuse_plan_create(rig->op, &rig->layer->input_shape, &own->options, &plan);
    if (own->status.code == PADFUSE_OK)
        own->status = padfuse_run(plan, &own->run.buffers);
}

static void run_inferences_at_once(test_rig *rig, const layer_result *expected) {
    // The rig's allocator is not for threads.
    padfuse_plan_options options = padfuse_plan_options_init();
    REQUIRE_OK(padfuse_plan_size(rig->op, &rig->layer->input_shape, &options.memory_size));
    options.memory = allocate(options.memory_size, 1);
    inference inferences[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        inferences[i] =
            (inference){.rig = rig, .run = rig_lay_out(rig, AGAINST_BACK, 1), .options = options};
    thread_for_each(NULL, infer, inferences, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        REQUIRE_OK(inferences[i].status);
        require_result(rig, &inferences[i].run, expected);
    }
    free(options.memory);
}

static void check_with_threads(test_rig *rig) {
    rig->options.residual_in_place = true;
    layer_result expected = rig_run(rig, AGAINST_BACK, 0);
    run_parts_at_once(rig, &expected);
    run_inferences_at_once(rig, &expected);
    result_free(&expected);
}

static void threads_give_the_bits_of_a_single_run(void **state) {
    (void)state;
    for_each_sample(check_with_threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(threads_race_to_detect_the_cpu),
        TEST(threads_give_the_bits_of_a_single_run),
        TEST(every_kernel_ran),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
