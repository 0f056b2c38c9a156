// Each limit is accepted and one past it is refused. The largest graphs of several shapes stay
// under caps on memory and CPU time.
#include "network/support/every_kind.h"
#include "network/support/verify_graph.h"
#include "support/caps.h"

enum { MOST = PADFUSE_MAX_NODES };

// Emulators and sanitizers ask for fewer random layers. They get smaller graphs too, except where
// the limit itself is the point.
static int64_t many_nodes(void) {
    return setting("PADFUSE_LAYERS", 100) < 100 ? MOST / 16 : MOST;
}

typedef struct {
    padfuse_node *nodes;
    int64_t count;
    int64_t *lists, listed; // the inputs of concatenations
} large_graph;

static large_graph with_input(int64_t channels) {
    large_graph large = {.nodes = allocate(MOST + 1, sizeof(padfuse_node)),
                         .lists = allocate(PADFUSE_MAX_CONCAT_INPUTS + 1, sizeof(int64_t))};
    large.nodes[large.count++] = padfuse_node_input(1, channels);
    return large;
}

static int64_t append(large_graph *large, padfuse_node node) {
    large->nodes[large->count] = node;
    return large->count++;
}

// Of `count` nodes from `first` on, `step` apart.
static int64_t append_concat(large_graph *large, int64_t first, int64_t step, int64_t count) {
    padfuse_node node = padfuse_node_init(PADFUSE_NODE_CONCAT, PADFUSE_NO_NODE);
    node.inputs = large->lists + large->listed;
    node.input_count = (size_t)count;
    for (int64_t i = 0; i < count; i++)
        large->lists[large->listed++] = first + i * step;
    return append(large, node);
}

static int64_t append_increment(large_graph *large, int64_t input) {
    static const float one = 1;
    padfuse_node node = padfuse_node_init(PADFUSE_NODE_ADD, input);
    node.values = &one;
    node.value_count = 1;
    return append(large, node);
}

static void large_free(large_graph *large) {
    free(large->nodes);
    free(large->lists);
}

// The input is two pixels of one channel, both 3. Every output must end with `last`.
static void require_last_value(const padfuse_network *network, int64_t band_rows, float last) {
    padfuse_network_plan_options options = padfuse_network_plan_options_init();
    options.band_rows = band_rows;
    padfuse_network_plan *plan = NULL;
    REQUIRE_OK(
        padfuse_network_plan_create(network, &(padfuse_shape){1, {2}, 1}, &options, &plan, NULL));
    const padfuse_network_plan_info *info = padfuse_network_plan_get_info(plan);
    const size_t each = shape_elements(1, &info->outputs[0]);
    float *values = allocate(info->output_count * each, sizeof *values);
    void **outputs = allocate(info->output_count, sizeof *outputs);
    for (size_t i = 0; i < info->output_count; i++)
        outputs[i] = values + (info->output_count - 1 - i) * each;
    const void *input = (const float[]){3, 3};
    void *arena = allocate(info->arena_size, 1);
    const padfuse_network_buffers buffers =
        padfuse_network_buffers_init(&input, outputs, arena, info->arena_size);
    REQUIRE_OK(padfuse_network_run(plan, &buffers));
    for (size_t i = 1; i <= info->output_count; i++)
        REQUIRE(values[i * each - 1] == last, "%g, not %g", values[i * each - 1], last);
    free(arena);
    free(outputs);
    free(values);
    padfuse_network_plan_destroy(plan);
}

// Gives the last node an output, and frees the graph.
static void require_it_runs(large_graph *large, float last) {
    append(large, padfuse_node_output(large->count - 1));
    padfuse_network *network = NULL;
    REQUIRE_OK(padfuse_network_create(large->nodes, (size_t)large->count, NULL, &network, NULL));
    large_free(large);
    require_last_value(network, 0, last);
    require_last_value(network, 1, last);
    padfuse_network_destroy(network);
}

static void require_too_large(large_graph *large, const char *field, int64_t node) {
    append(large, padfuse_node_output(large->count - 1));
    padfuse_network *network = NULL;
    int64_t failed = -7;
    REQUIRE_REFUSED(
        padfuse_network_create(large->nodes, (size_t)large->count, NULL, &network, &failed),
        PADFUSE_TOO_LARGE, field);
    assert_int_equal(failed, node);
    large_free(large);
}

// One weight serves all the convolutions, each of which has an add to fold.
static void the_longest_chain_runs(void **state) {
    (void)state;
    static const float one = 1;
    padfuse_desc desc = padfuse_desc_init(PADFUSE_CONV, 1);
    desc.in_channels = desc.out_channels = desc.kernel[0] = 1;
    const padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, &one, NULL);
    large_graph large = with_input(1);
    float expected = 3;
    while (large.count < MOST - 1)
        if (large.count % 16 == 0) {
            append(&large, padfuse_node_layer(large.count - 1, &desc, &weights));
        } else {
            append_increment(&large, large.count - 1);
            expected++;
        }
    require_it_runs(&large, expected);

    large = with_input(1);
    while (large.count < MOST)
        append_increment(&large, large.count - 1);
    require_too_large(&large, "count", PADFUSE_NO_NODE);
}

// Half of the tensors are alive at once, since the sums begin only after the last is made.
static void the_widest_fan_out_runs(void **state) {
    (void)state;
    const int64_t branches = many_nodes() / 2 - 1;
    large_graph large = with_input(1);
    for (int64_t i = 0; i < branches; i++)
        append_increment(&large, 0);
    for (int64_t i = 1; i <= branches; i++)
        append(&large, padfuse_node_binary(PADFUSE_NODE_ADD, large.count - 1, i));
    require_it_runs(&large, 4 * (float)(branches + 1));
}

// Each increment is a table of the one before, and an input of the concatenation, which has another
// scale. The codes stop at 255.
static void the_most_tables_run(void **state) {
    (void)state;
    large_graph large = with_input(1);
    padfuse_node quantise = padfuse_node_init(PADFUSE_NODE_QUANTISE, 0);
    quantise.type = PADFUSE_U8;
    quantise.quant.scale = 1;
    append(&large, quantise);
    while (large.count < many_nodes() - 3)
        append_increment(&large, large.count - 1);
    const int64_t all = append_concat(&large, 1, 1, large.count - 1);
    large.nodes[all].quant.scale = 5;
    append(&large, padfuse_node_init(PADFUSE_NODE_DEQUANTISE, all));
    require_it_runs(&large, 255);
}

// A run compares each output with every other buffer, so there are fewer of these.
static void many_outputs_run(void **state) {
    (void)state;
    large_graph large = with_input(1);
    while (large.count < many_nodes() / 8)
        append(&large, padfuse_node_output(append_increment(&large, 0)));
    append_increment(&large, 0);
    require_it_runs(&large, 4);
}

static void the_widest_and_the_deepest_concatenations_run(void **state) {
    (void)state;
    large_graph large = with_input(1);
    while (large.count < many_nodes() - 2)
        append_increment(&large, 0);
    append_concat(&large, 1, 1, large.count - 1);
    require_it_runs(&large, 4);

    large = with_input(1);
    for (int64_t x = append_increment(&large, 0); large.count < many_nodes() - 2;)
        x = append_concat(&large, x, append_increment(&large, 0) - x, 2);
    require_it_runs(&large, 4);
}

// The limit counts dead nodes too.
static void the_inputs_of_concatenations_have_a_limit(void **state) {
    (void)state;
    for (int64_t excess = 0; excess <= 1; excess++) {
        large_graph large = with_input(1);
        append_concat(&large, 0, 0, PADFUSE_MAX_CONCAT_INPUTS - 1000);
        append_concat(&large, 0, 0, 1000 + excess);
        if (excess)
            require_too_large(&large, "input_count", 2);
        else
            require_it_runs(&large, 3);
    }
}

static void channels_have_a_limit(void **state) {
    (void)state;
    large_graph large = with_input((PADFUSE_MAX_SIZE + 1) / 2);
    append_concat(&large, 0, 0, 2);
    require_too_large(&large, "inputs", 1);

    padfuse_node nodes[] = {padfuse_node_input(1, PADFUSE_MAX_SIZE - 1),
                            padfuse_node_init(PADFUSE_NODE_PAD, 0), padfuse_node_output(1)};
    padfuse_network *network = NULL;
    nodes[1].channels_after = 1;
    REQUIRE_OK(padfuse_network_create(nodes, 3, NULL, &network, NULL));
    padfuse_network_destroy(network);
    nodes[1].channels_before = 1;
    REQUIRE_REFUSED(padfuse_network_create(nodes, 3, NULL, &network, NULL), PADFUSE_TOO_LARGE,
                    "channels_before");
}

// A plan's cost does not follow the sizes. A 32-bit system has no room for the largest.
static void a_node_may_not_grow_a_size_past_the_limit(void **state) {
    (void)state;
    for (int excess = sizeof(size_t) < 8; excess <= 1; excess++) {
        padfuse_node growing[] = {padfuse_node_init(PADFUSE_NODE_PAD, 0),
                                  padfuse_node_init(PADFUSE_NODE_RESIZE, 0)};
        growing[0].pad_after[0] = PADFUSE_MAX_SIZE - 4 + excess;
        growing[1].scales[0] = excess ? 0x1p29F : 0x1.fffffep28F;
        for (size_t i = 0; i < COUNT_OF(growing); i++) {
            const padfuse_node nodes[] = {padfuse_node_input(1, 1), growing[i],
                                          padfuse_node_output(1)};
            padfuse_network *network = NULL;
            padfuse_network_plan *plan = NULL;
            int64_t failed = PADFUSE_NO_NODE;
            REQUIRE_OK(padfuse_network_create(nodes, 3, NULL, &network, NULL));
            const padfuse_status status = padfuse_network_plan_create(
                network, &(padfuse_shape){1, {4}, 1}, NULL, &plan, &failed);
            if (excess)
                REQUIRE_REFUSED(status, PADFUSE_TOO_LARGE, "size");
            else
                REQUIRE_OK(status);
            assert_int_equal(failed, excess ? 1 : PADFUSE_NO_NODE);
            padfuse_network_plan_destroy(plan);
            padfuse_network_destroy(network);
        }
    }
}

static void the_most_workers_give_the_right_results(void **state) {
    (void)state;
    graph *g = graph_of_every_kind();
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    network_plan(&rig, (run_options){.workers = PADFUSE_MAX_WORKERS, .has_pool = true});
    network_results results = network_results_of(&rig);
    require_reference_results(&rig, &results);
    network_results_free(&results);
    network_close(&rig);
    graph_free(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_longest_chain_runs),
        TEST(the_widest_fan_out_runs),
        TEST(the_most_tables_run),
        TEST(many_outputs_run),
        TEST(the_widest_and_the_deepest_concatenations_run),
        TEST(the_inputs_of_concatenations_have_a_limit),
        TEST(channels_have_a_limit),
        TEST(a_node_may_not_grow_a_size_past_the_limit),
        GRAPH_TEST(the_most_workers_give_the_right_results),
    };
    return cmocka_run_group_tests(tests, cap_time_and_memory, NULL);
}
