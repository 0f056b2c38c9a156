// Where a plan puts tensors: channel ranges are views, dead nodes are nowhere, and a chain keeps
// only its bands.
#include <inttypes.h>

#include "network/support/nodes.h"
#include "network/support/verify_graph.h"

static bool moves_channels(padfuse_node_kind kind) {
    return kind == PADFUSE_NODE_CONCAT || kind == PADFUSE_NODE_SPLIT || kind == PADFUSE_NODE_SLICE;
}

// Gives the last node an output, and frees the graph. Without bands, any copy would be a step.
static void require_no_copy(graph *g) {
    add_output(g, g->count - 1);
    verify_graph(g, EVERY_BAND_HEIGHT);
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    network_plan(&rig, (run_options){.band_rows = PADFUSE_NO_BANDS});
    size_t layers = 0;
    for (int64_t node = 0; node < g->count; node++) {
        layers += g->nodes[node].kind == PADFUSE_NODE_LAYER;
        REQUIRE(!moves_channels(g->nodes[node].kind) ||
                    node_info(&rig, node)->fate == PADFUSE_FATE_VIEW,
                "node %" PRId64 " is not a view", node);
    }
    assert_int_equal(rig.info->step_count, layers);
    network_close(&rig);
    graph_free(g);
}

static void growing_concatenations_need_no_copy(void **state) {
    (void)state;
    for (int variant = 0; variant < 3; variant++) {
        graph *g = graph_new(1);
        int64_t parts[5] = {add_layer(g, add_image(g, 9, 5, 3), "conv out=6 kernel=1")};
        int64_t x = parts[0];
        for (size_t i = 1; i < COUNT_OF(parts); i++) {
            parts[i] = add_layer(g, x, "conv out=4 kernel=3 pad=1");
            if (variant == 0)
                x = add_concat(g, parts, i + 1);
            else
                x = variant == 1 ? ADD_CONCAT(g, x, parts[i]) : ADD_CONCAT(g, parts[i], x);
        }
        add_layer(g, x, "conv out=4 kernel=1");
        require_no_copy(g);
    }
}

static void a_split_that_is_joined_again_needs_no_copy(void **state) {
    (void)state;
    graph *g = graph_new(1);
    const int64_t x = add_layer(g, add_image(g, 9, 5, 3), "conv out=12 kernel=1 act=hardswish");
    int64_t parts[4];
    parts[0] = add_split(g, x, 0, 2);
    parts[1] = add_split(g, x, 1, 2);
    for (size_t i = 2; i < COUNT_OF(parts); i++)
        parts[i] = add_binary(g, PADFUSE_NODE_ADD, parts[i - 1],
                              add_layer(g, parts[i - 1], "conv out=6 kernel=3 pad=1"));
    add_layer(g, add_concat(g, parts, COUNT_OF(parts)), "conv out=4 kernel=1");
    require_no_copy(g);
}

static void slices_of_slices_need_no_copy(void **state) {
    (void)state;
    graph *g = graph_new(1);
    const int64_t x = add_layer(g, add_image(g, 9, 5, 3), "conv out=20 kernel=1");
    add_layer(g, add_slice(g, add_slice(g, x, 3, 15), 2, 9), "maxpool kernel=2 stride=1");
    require_no_copy(g);
}

// One tensor cannot lie in two places, nor its halves in the other order.
static void concatenations_that_conflict_are_right(void **state) {
    (void)state;
    graph *g = graph_new(1);
    const int64_t x = add_image(g, 9, 5, 3);
    const int64_t a = add_layer(g, x, "conv out=6 kernel=1");
    const int64_t b = add_layer(g, x, "conv out=5 kernel=3 pad=1");
    const int64_t c = add_layer(g, x, "conv out=4 kernel=1");
    const int64_t low = add_split(g, c, 0, 2);
    const int64_t high = add_split(g, c, 1, 2);
    const int64_t lists[][2] = {{a, b}, {b, a}, {a, a}, {a, c}, {high, low}, {low, b}, {x, high}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_output(g, add_layer(g, add_concat(g, lists[i], 2), "conv out=2 kernel=3 pad=1"));
    verify_graph(g, EVERY_BAND_HEIGHT);
    graph_free(g);
}

static void each_tensor_is_where_the_plan_says(void **state) {
    (void)state;
    graph *g = graph_new(1);
    const int64_t x = add_image(g, 40, 6, 3);
    const int64_t inner = add_layer(g, x, "conv out=8 kernel=3 pad=1");
    const int64_t dead = add_layer(g, inner, "conv out=64 kernel=1");
    const int64_t last = add_layer(g, inner, "maxpool kernel=3 stride=1 pad=1");
    add_output(g, last);
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    const size_t whole_size = g->data[inner].result.values.count * sizeof(float);

    network_plan(&rig, (run_options){.band_rows = PADFUSE_NO_BANDS});
    assert_int_equal(rig.info->step_count, 2);
    assert_int_equal(node_info(&rig, x)->place, PADFUSE_PLACE_CALLER);
    assert_int_equal(node_info(&rig, last)->place, PADFUSE_PLACE_CALLER);
    assert_int_equal(node_info(&rig, inner)->place, PADFUSE_PLACE_ARENA);
    assert_true(node_info(&rig, inner)->size >= whole_size);
    assert_int_equal(node_info(&rig, dead)->fate, PADFUSE_FATE_UNUSED);
    assert_int_equal(node_info(&rig, dead)->place, PADFUSE_PLACE_NONE);
    assert_int_equal(node_info(&rig, dead)->step, -1);
    assert_null(padfuse_network_plan_get_node(rig.plan, -1));
    assert_null(padfuse_network_plan_get_node(rig.plan, g->count));

    network_plan(&rig, (run_options){.band_rows = 2, .workers = 2});
    assert_int_equal(rig.info->step_count, 1);
    assert_int_equal(node_info(&rig, inner)->place, PADFUSE_PLACE_BAND);
    assert_in_range(node_info(&rig, inner)->band_rows, 1, 8);
    assert_true(node_info(&rig, inner)->size < whole_size);
    network_close(&rig);
    graph_free(g);
}

static size_t arena_for(const padfuse_network *network, int64_t height, size_t workers,
                        int64_t band_rows) {
    padfuse_network_plan_options options = padfuse_network_plan_options_init();
    options.workers = workers;
    options.band_rows = band_rows;
    const padfuse_shape shape = {1, {height, 1920}, 3};
    padfuse_network_plan *plan = NULL;
    REQUIRE_OK(padfuse_network_plan_create(network, &shape, &options, &plan, NULL));
    const size_t size = padfuse_network_plan_get_info(plan)->arena_size;
    padfuse_network_plan_destroy(plan);
    return size;
}

// This is a super-resolution network. With several workers the cost model may cut a deep chain,
// where its halos cost more than memory does, so there the bands are given.
static void the_arena_of_a_chain_does_not_grow_with_the_height(void **state) {
    (void)state;
    graph *g = graph_new(1);
    int64_t x = add_image(g, 1, 1, 3);
    g->nodes[x].shape = (padfuse_shape){1, {1080, 1920}, 3};
    for (int i = 0; i < 6; i++)
        x = add_with_values(g, PADFUSE_NODE_PRELU, add_layer(g, x, "conv out=32 kernel=3 pad=1"),
                            true);
    x = add_layer(g, x, "conv out=12 kernel=3 pad=1");
    add_output(g, add_depth_to_space(g, x, 2, PADFUSE_BLOCKS_CRD));
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    const size_t one_tensor = sizeof(float) * 1080 * 1920 * 32;
    for (size_t workers = 1; workers <= 2; workers++) {
        const int64_t band_rows = workers == 1 ? 0 : 8;
        const size_t size = arena_for(rig.network, 1080, workers, band_rows);
        assert_in_range(arena_for(rig.network, 4320, workers, band_rows), 1, size);
        assert_in_range(size, 1, workers * one_tensor / 4);
    }
    network_close(&rig);
    graph_free(g);
}

// A tensor's memory is free once its last reader has run.
static void whole_tensors_share_the_arena(void **state) {
    (void)state;
    graph *g = graph_new(1);
    int64_t x = add_image(g, 1, 1, 3);
    for (int i = 0; i < 12; i++)
        x = add_layer(g, x, "maxpool kernel=3 stride=1 pad=1");
    add_output(g, x);
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    const size_t one_tensor = sizeof(float) * 1080 * 1920 * 3;
    assert_in_range(arena_for(rig.network, 1080, 1, PADFUSE_NO_BANDS), 2 * one_tensor,
                    3 * one_tensor - 1);
    network_close(&rig);
    graph_free(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(growing_concatenations_need_no_copy),
        GRAPH_TEST(a_split_that_is_joined_again_needs_no_copy),
        GRAPH_TEST(slices_of_slices_need_no_copy),
        GRAPH_TEST(concatenations_that_conflict_are_right),
        GRAPH_TEST(each_tensor_is_where_the_plan_says),
        GRAPH_TEST(the_arena_of_a_chain_does_not_grow_with_the_height),
        GRAPH_TEST(whole_tensors_share_the_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
