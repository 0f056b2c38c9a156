// Runs a layer on the caller's threads, here pthreadpool's.
#include <padfuse.h>
#include <pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, SIDE = 128, CHANNELS = 16, ELEMENTS = SIDE * SIDE * CHANNELS };

static void check(padfuse_status status) {
    if (status.code != PADFUSE_OK) {
        fprintf(stderr, "%s\n", status.message);
        exit(1);
    }
}

static void parallel_for(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
    pthreadpool_parallelize_1d(pool, task, context, count, 0);
}

int main(void) {
    static float input[ELEMENTS];
    static float alone[ELEMENTS];
    static float together[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        input[i] = (float)(i % 251);

    padfuse_desc desc = padfuse_desc_init(PADFUSE_AVGPOOL, 2);
    for (int axis = 0; axis < 2; axis++) {
        desc.kernel[axis] = 5;
        desc.stride[axis] = 1;
        desc.pad_rule[axis] = PADFUSE_PAD_SAME;
    }
    const padfuse_shape shape = {.batch = 1, .size = {SIDE, SIDE}, .channels = CHANNELS};
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    check(padfuse_operator_create(&desc, NULL, &op));
    check(padfuse_plan_create(op, &shape, NULL, &plan));

    // Each worker needs a workspace of its own.
    pthreadpool_t pool = pthreadpool_create(THREADS);
    const size_t workers = pthreadpool_get_threads_count(pool);
    const size_t size = workers * padfuse_plan_get_info(plan)->workspace_size;
    padfuse_buffers buffers = padfuse_buffers_init(input, together, malloc(size), size);
    check(padfuse_run_parallel(plan, &buffers, workers, parallel_for, pool));

    buffers.output = alone;
    check(padfuse_run(plan, &buffers));
    int differences = 0;
    for (int i = 0; i < ELEMENTS; i++)
        differences += alone[i] != together[i];
    printf("%d outputs differ between 1 and %zu threads\n", differences, workers);

    free(buffers.workspace);
    pthreadpool_destroy(pool);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    return differences != 0;
}
