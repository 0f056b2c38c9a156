// Options, shapes and buffers that break a rule are refused by name, and the call changes nothing.
#include "network/support/every_kind.h"
#include "network/support/nodes.h"
#include "network/support/verify_graph.h"

static graph *g;
static network_rig rig;

static int open_rig(void **state) {
    (void)state;
    g = graph_of_every_kind();
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    network_plan(&rig, (run_options){.workers = 2});
    return 0;
}

static int close_rig(void **state) {
    network_close(&rig);
    graph_free(g);
    return print_context(state);
}

static void require_options_refused(const padfuse_network_options *options, const char *field) {
    padfuse_network *network = NULL;
    int64_t failed = 0;
    REQUIRE_REFUSED(padfuse_network_create(g->nodes, (size_t)g->count, options, &network, &failed),
                    PADFUSE_INVALID, field);
    assert_null(network);
    assert_int_equal(failed, PADFUSE_NO_NODE);
}

static void options_are_checked(void **state) {
    (void)state;
    padfuse_network_options options = options_for((padfuse_isa)99);
    require_options_refused(&options, "max_isa");
    options = (padfuse_network_options){0};
    require_options_refused(&options, "struct_size");
    options = padfuse_network_options_init();
    attach_allocator(&rig.allocator, &options);
    options.release = NULL;
    require_options_refused(&options, "release");
    attach_allocator(&rig.allocator, &options);
    options.allocate = NULL;
    require_options_refused(&options, "allocate");
}

static void require_plan_refused(const padfuse_shape *shapes,
                                 const padfuse_network_plan_options *options, padfuse_code code,
                                 const char *field, int64_t node) {
    const size_t held = allocator_live_bytes(&rig.allocator);
    padfuse_network_plan *plan = rig.plan;
    int64_t failed = -7;
    REQUIRE_REFUSED(padfuse_network_plan_create(rig.network, shapes, options, &plan, &failed), code,
                    field);
    assert_int_equal(failed, node);
    REQUIRE_REFUSED(padfuse_network_plan_create(rig.network, shapes, options, &plan, NULL), code,
                    field);
    assert_ptr_equal(plan, rig.plan);
    assert_int_equal(allocator_live_bytes(&rig.allocator), held);
}

static void require_shape_refused(int64_t input, padfuse_shape shape, padfuse_code code,
                                  const char *field, int64_t node) {
    const padfuse_shape original = rig.shapes[input];
    rig.shapes[input] = shape;
    require_plan_refused(rig.shapes, NULL, code, field, node);
    rig.shapes[input] = original;
}

static void shapes_are_checked(void **state) {
    (void)state;
    const int64_t most = PADFUSE_MAX_SIZE;
    require_shape_refused(GATE_INPUT, (padfuse_shape){1, {1, 6}, 7}, PADFUSE_INVALID, "channels",
                          GATE_INPUT);
    require_shape_refused(GATE_INPUT, (padfuse_shape){-1, {1, 6}, 8}, PADFUSE_INVALID, "batch",
                          GATE_INPUT);
    require_shape_refused(GATE_INPUT, (padfuse_shape){1, {1, -6}, 8}, PADFUSE_INVALID, "size",
                          GATE_INPUT);
    require_shape_refused(GATE_INPUT, (padfuse_shape){most + 1, {1, 6}, 8}, PADFUSE_TOO_LARGE,
                          "batch", GATE_INPUT);
    require_shape_refused(GATE_INPUT, (padfuse_shape){1, {most + 1, 6}, 8}, PADFUSE_TOO_LARGE,
                          "size", GATE_INPUT);
    require_shape_refused(GATE_INPUT, (padfuse_shape){most, {most, most}, 8}, PADFUSE_TOO_LARGE,
                          "size", GATE_INPUT);
    require_shape_refused(GATE_INPUT, (padfuse_shape){1, {5, 6}, 8}, PADFUSE_INVALID, "other",
                          first_of_kind(g, PADFUSE_NODE_MULTIPLY));
}

// The hints allow each of these nodes, and the shapes do not.
static void a_plan_names_the_node_that_the_shapes_do_not_fit(void **state) {
    (void)state;
    static const char *const fields[] = {"inputs", "other", "pad_before", "kernel"};
    for (size_t fault = 0; fault < COUNT_OF(fields); fault++) {
        close_rig(NULL);
        g = graph_new(1);
        const int64_t x = add_image(g, 9, 9, 2);
        const int64_t y = add_image(g, 9, 9, 2);
        const int64_t nodes[] = {ADD_CONCAT(g, x, y), add_binary(g, PADFUSE_NODE_ADD, x, y),
                                 add_node(g, pad_node(g, y, -2, PADFUSE_BORDER_ZERO)),
                                 add_layer(g, y, "conv out=2 kernel=4")};
        add_output(g, add_activation(g, nodes[fault], PADFUSE_ACT_RELU));
        network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
        require_shape_refused(y, (padfuse_shape){1, {9, 3}, 2}, PADFUSE_INVALID, fields[fault],
                              nodes[fault]);
    }
}

static void plan_options_are_checked(void **state) {
    (void)state;
    static const padfuse_layout unknown[] = {0, (padfuse_layout)2, 0, 0};
    const padfuse_network_plan_options defaults = padfuse_network_plan_options_init();
    padfuse_network_plan_options options;
#define REFUSED(field, value, code)                                                                \
    (options = defaults, options.field = (value),                                                  \
     require_plan_refused(rig.shapes, &options, code, #field, PADFUSE_NO_NODE))
    REFUSED(struct_size, 0, PADFUSE_INVALID);
    REFUSED(workers, 0, PADFUSE_INVALID);
    REFUSED(workers, PADFUSE_MAX_WORKERS + 1, PADFUSE_TOO_LARGE);
    REFUSED(workers, SIZE_MAX, PADFUSE_TOO_LARGE);
    REFUSED(band_rows, -2, PADFUSE_INVALID);
    REFUSED(input_layouts, unknown, PADFUSE_INVALID);
    REFUSED(output_layouts, unknown, PADFUSE_INVALID);
#undef REFUSED
}

static void null_pointers_are_refused_or_ignored(void **state) {
    (void)state;
    const size_t count = (size_t)g->count;
    padfuse_network_plan *plan = NULL;
    REQUIRE_REFUSED(padfuse_network_create(g->nodes, count, NULL, NULL, NULL), PADFUSE_INVALID,
                    "network");
    REQUIRE_REFUSED(padfuse_network_estimate(g->nodes, count, NULL, NULL, NULL), PADFUSE_INVALID,
                    "costs");
    REQUIRE_REFUSED(padfuse_network_plan_create(NULL, rig.shapes, NULL, &plan, NULL),
                    PADFUSE_INVALID, "network");
    REQUIRE_REFUSED(padfuse_network_plan_create(rig.network, rig.shapes, NULL, NULL, NULL),
                    PADFUSE_INVALID, "plan");
    require_plan_refused(NULL, NULL, PADFUSE_INVALID, "inputs", PADFUSE_NO_NODE);
    const padfuse_network_buffers buffers = padfuse_network_buffers_init(NULL, NULL, NULL, 0);
    REQUIRE_REFUSED(padfuse_network_run(NULL, &buffers), PADFUSE_INVALID, "plan");
    REQUIRE_REFUSED(padfuse_network_run(rig.plan, NULL), PADFUSE_INVALID, "buffers");
    assert_null(padfuse_network_plan_get_info(NULL));
    assert_null(padfuse_network_plan_get_node(NULL, 0));
    padfuse_network_destroy(NULL);
    padfuse_network_plan_destroy(NULL);
    padfuse_node_defaults(NULL, sizeof(padfuse_node), PADFUSE_NODE_MEAN);
}

static void require_run_refused(const network_run *run, const char *field) {
    REQUIRE_REFUSED(padfuse_network_run(rig.plan, &run->buffers), PADFUSE_INVALID, field);
    for (size_t i = 0; i < rig.output_count; i++)
        assert_true(holds_canaries(run->outputs[i].memory.data, run->outputs[i].memory.size));
    assert_true(holds_canaries(run->arena.data, run->arena.size));
}

static void buffers_are_checked(void **state) {
    (void)state;
    network_run run;
    network_lay_out(&rig, &run);
    const network_run intact = run;
#define REFUSED(assignment, field) (run.assignment, require_run_refused(&run, field), run = intact)
    REFUSED(buffers.struct_size = 0, "struct_size");
    REFUSED(buffers.inputs = NULL, "inputs");
    REFUSED(buffers.outputs = NULL, "outputs");
    REFUSED(buffers.arena = NULL, "arena");
    REFUSED(buffers.arena_size--, "arena_size");
    REFUSED(input_pointers[GATE_INPUT] = NULL, "inputs");
    REFUSED(output_pointers[1] = NULL, "outputs");
    REFUSED(input_pointers[GATE_INPUT] = run.inputs[GATE_INPUT].memory.data + 2, "inputs");
    REFUSED(output_pointers[0] = run.outputs[0].memory.data + 1, "outputs");
#undef REFUSED
    REQUIRE_OK(padfuse_network_run(rig.plan, &run.buffers));
    network_results results = network_collect(&rig, &run);
    require_reference_results(&rig, &results);
    network_results_free(&results);
}

// All five buffers are cut from one block, with gaps that could hold any of them. Then each is put
// against each end of each other, first touching it and then sharing an element with it.
static void buffers_are_refused_exactly_when_a_written_one_overlaps(void **state) {
    (void)state;
    enum { INPUTS = 2, BUFFERS = 5 };
    close_rig(NULL);
    g = graph_new(1);
    const int64_t x = add_image(g, 3, 2, 4);
    const int64_t y = add_image(g, 1, 2, 4);
    const int64_t product = add_binary(g, PADFUSE_NODE_MULTIPLY, x, y);
    add_output(g, add_plain(g, PADFUSE_NODE_MEAN, product));
    add_output(g, add_activation(g, product, PADFUSE_ACT_RELU));
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    network_plan(&rig, (run_options){0});
    const size_t sizes[BUFFERS] = {96, 32, 16, 96, rig.info->arena_size};
    const size_t spacing = 4 * (rig.info->arena_size + 96);
    guarded block = guarded_new((BUFFERS + 1) * spacing, AGAINST_FRONT, 0);
    for (size_t trial = 0; trial < (size_t)BUFFERS * BUFFERS * 4; trial++) {
        const size_t moved = trial / 4 / BUFFERS;
        const size_t fixed = trial / 4 % BUFFERS;
        const size_t shared = trial % 2 * sizeof(float);
        if (moved == fixed || sizes[moved] % sizeof(float) + sizes[fixed] % sizeof(float) != 0)
            continue;
        unsigned char *at[BUFFERS];
        for (size_t i = 0; i < BUFFERS; i++)
            at[i] = block.data + (i + 1) * spacing;
        at[moved] =
            trial / 2 % 2 ? at[fixed] + sizes[fixed] - shared : at[fixed] - sizes[moved] + shared;
        const void *const inputs[] = {at[0], at[1]};
        void *const outputs[] = {at[2], at[3]};
        const padfuse_network_buffers buffers =
            padfuse_network_buffers_init(inputs, outputs, at[4], sizes[4]);
        set_context("buffer %zu shares %zu bytes with buffer %zu", moved, shared, fixed);
        const padfuse_status status = padfuse_network_run(rig.plan, &buffers);
        if (shared && (moved >= INPUTS || fixed >= INPUTS))
            REQUIRE_REFUSED(status, PADFUSE_INVALID, "overlap");
        else
            REQUIRE_OK(status);
    }
    guarded_free(&block, "block");
    clear_context();
}

#define WITH_RIG(function) cmocka_unit_test_setup_teardown(function, open_rig, close_rig)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(options_are_checked),
        WITH_RIG(shapes_are_checked),
        WITH_RIG(a_plan_names_the_node_that_the_shapes_do_not_fit),
        WITH_RIG(plan_options_are_checked),
        WITH_RIG(null_pointers_are_refused_or_ignored),
        WITH_RIG(buffers_are_checked),
        WITH_RIG(buffers_are_refused_exactly_when_a_written_one_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
