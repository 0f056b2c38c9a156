// The caller's allocator, and what a network keeps of the caller's memory. The rig checks in every
// test that a run allocates nothing.
#include "network/support/every_kind.h"
#include "network/support/verify_graph.h"

// Each makes one call, destroys what it made, and checks that a failure left its result alone.
typedef padfuse_status (*allocating_call)(network_rig *rig, const padfuse_network_options *options);

static padfuse_status create(network_rig *rig, const padfuse_network_options *options) {
    padfuse_network *network = NULL;
    const padfuse_status status =
        padfuse_network_create(rig->g->nodes, (size_t)rig->g->count, options, &network, NULL);
    assert_int_equal(network != NULL, status.code == PADFUSE_OK);
    padfuse_network_destroy(network);
    return status;
}

static padfuse_status estimate(network_rig *rig, const padfuse_network_options *options) {
    padfuse_node_cost costs[GRAPH_CAPACITY];
    write_canaries((unsigned char *)costs, sizeof costs);
    const padfuse_status status =
        padfuse_network_estimate(rig->g->nodes, (size_t)rig->g->count, options, costs, NULL);
    assert_int_equal(holds_canaries((unsigned char *)costs, sizeof costs),
                     status.code != PADFUSE_OK);
    return status;
}

static padfuse_status plan(network_rig *rig, const padfuse_network_options *options) {
    (void)options;
    padfuse_network_plan_options planning = padfuse_network_plan_options_init();
    planning.band_rows = rig->options.band_rows;
    planning.workers = 2;
    padfuse_network_plan *made = NULL;
    const padfuse_status status =
        padfuse_network_plan_create(rig->network, rig->shapes, &planning, &made, NULL);
    assert_int_equal(made != NULL, status.code == PADFUSE_OK);
    padfuse_network_plan_destroy(made);
    return status;
}

static void fail_each_allocation(allocating_call call, int64_t band_rows) {
    graph *g = graph_of_every_kind();
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    network_plan(&rig, (run_options){.band_rows = band_rows});
    padfuse_network_options options = padfuse_network_options_init();
    attach_allocator(&rig.allocator, &options);
    const size_t held = allocator_live_bytes(&rig.allocator);
    size_t failing = 0;
    for (bool has_failed = true; has_failed;) {
        set_context("allocation %zu fails", ++failing);
        rig.allocator.calls = 0;
        rig.allocator.failing_call = failing;
        const padfuse_status status = call(&rig, &options);
        has_failed = rig.allocator.calls >= failing;
        assert_int_equal(status.code, has_failed ? PADFUSE_NO_MEMORY : PADFUSE_OK);
        assert_int_equal(allocator_live_bytes(&rig.allocator), held);
    }
    REQUIRE(failing > 2, "the call went around the allocator");
    rig.allocator.failing_call = 0;
    verify_network(&rig, 1);
    network_close(&rig);
    graph_free(g);
    clear_context();
}

static void each_allocation_of_create_may_fail(void **state) {
    (void)state;
    fail_each_allocation(create, 0);
}

static void each_allocation_of_estimate_may_fail(void **state) {
    (void)state;
    fail_each_allocation(estimate, 0);
}

static void each_allocation_of_plan_may_fail(void **state) {
    (void)state;
    fail_each_allocation(plan, 0);
    fail_each_allocation(plan, 2);
}

// The weights and lists of a graph that is freed become inaccessible.
static void the_nodes_may_be_freed_after_create(void **state) {
    (void)state;
    graph *freed = graph_of_every_kind();
    graph *twin = graph_of_every_kind();
    network_rig rig;
    network_open(&rig, freed, options_for(PADFUSE_ISA_AUTO));
    graph_free(freed);
    rig.g = twin;
    verify_network(&rig, EVERY_BAND_HEIGHT);
    network_close(&rig);
    graph_free(twin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(each_allocation_of_create_may_fail),
        GRAPH_TEST(each_allocation_of_estimate_may_fail),
        GRAPH_TEST(each_allocation_of_plan_may_fail),
        GRAPH_TEST(the_nodes_may_be_freed_after_create),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
