// Real threads share networks and plans. scripts/sanitize runs this under TSan.
#include <stdlib.h>

#include "network/support/every_kind.h"
#include "network/support/random_graph.h"
#include "network/support/verify_graph.h"
#include "support/isas.h"
#include "support/real_threads.h"

static void require_results(const network_rig *rig, network_run *run,
                            const network_results *expected) {
    network_results actual = network_collect(rig, run);
    require_same_results(rig, &actual, expected);
    network_results_free(&actual);
}

static size_t shared_steps;

static void count_and_start_threads(void *pool, void (*task)(void *, size_t), void *context,
                                    size_t count) {
    shared_steps += count > 1;
    thread_for_each(pool, task, context, count);
}

static void run_workers_at_once(network_rig *rig, const network_results *expected) {
    network_run run;
    network_lay_out(rig, &run);
    run.buffers.parallel_for = count_and_start_threads;
    REQUIRE_OK(padfuse_network_run(rig->plan, &run.buffers));
    require_results(rig, &run, expected);
}

typedef struct {
    const network_rig *rig;
    const padfuse_network *network;
    const padfuse_network_plan *plan;
    network_run run;
    padfuse_status status;
} inference;

static padfuse_status make_plan(const network_rig *rig, const padfuse_network *network,
                                padfuse_network_plan **plan) {
    padfuse_network_plan_options options = padfuse_network_plan_options_init();
    options.band_rows = rig->options.band_rows;
    options.workers = rig->options.workers;
    return padfuse_network_plan_create(network, rig->shapes, &options, plan, NULL);
}

// The first thread makes a plan of its own from the network, while the others share one.
static void infer(void *inferences, size_t i) {
    inference *own = (inference *)inferences + i;
    padfuse_network_plan *plan = NULL;
    if (i == 0)
        own->status = make_plan(own->rig, own->network, &plan);
    if (own->status.code == PADFUSE_OK)
        own->status = padfuse_network_run(plan ? plan : own->plan, &own->run.buffers);
    padfuse_network_plan_destroy(plan);
}

// The rig's allocator is not for threads, so they share a network that has none.
static void run_inferences_at_once(network_rig *rig, const network_results *expected) {
    const padfuse_network_options options = options_for(rig->isa);
    padfuse_network *network = NULL;
    padfuse_network_plan *plan = NULL;
    REQUIRE_OK(
        padfuse_network_create(rig->g->nodes, (size_t)rig->g->count, &options, &network, NULL));
    REQUIRE_OK(make_plan(rig, network, &plan));
    inference *inferences = allocate(THREADS, sizeof *inferences);
    for (size_t i = 0; i < THREADS; i++) {
        inferences[i] = (inference){.rig = rig, .network = network, .plan = plan};
        network_lay_out(rig, &inferences[i].run);
    }
    thread_for_each(NULL, infer, inferences, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(inferences[i].status.code, PADFUSE_OK);
        require_results(rig, &inferences[i].run, expected);
    }
    free(inferences);
    padfuse_network_plan_destroy(plan);
    padfuse_network_destroy(network);
}

static void check_with_threads(graph *g) {
    static const int64_t heights[] = {PADFUSE_NO_BANDS, 1};
    FOR_EACH_ISA(isa) {
        network_rig rig;
        network_open(&rig, g, options_for(isa));
        network_plan(&rig, (run_options){0});
        network_results expected = network_results_of(&rig);
        for (size_t i = 0; i < COUNT_OF(heights); i++) {
            network_plan(&rig, (run_options){.band_rows = heights[i], .workers = THREADS});
            run_workers_at_once(&rig, &expected);
        }
        run_inferences_at_once(&rig, &expected);
        note_isa_ran(isa);
        network_results_free(&expected);
        network_close(&rig);
    }
    graph_free(g);
}

static void threads_give_the_bits_of_a_single_run(void **state) {
    (void)state;
    check_with_threads(graph_of_every_kind());
    for (uint64_t seed = 1; seed <= 8; seed++) {
        graph *g = graph_new(seed);
        draw_graph(g, any_blocks, seed % 4 ? PADFUSE_F32 : PADFUSE_U8);
        check_with_threads(g);
    }
    REQUIRE(shared_steps > 0, "no step was shared between threads");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(threads_give_the_bits_of_a_single_run),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
