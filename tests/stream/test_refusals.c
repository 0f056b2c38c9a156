// What cannot be streamed is refused by node and field, and a call that fails changes nothing.
#include "network/support/nodes.h"
#include "stream_rig.h"
#include "support/compare.h"

static const padfuse_shape line = {1, {12}, 2};

static graph *graph_of_line(void) {
    graph *g = graph_new(1);
    add_input(g, PADFUSE_F32, 1, line);
    return g;
}

static void require_chunks_refused(const graph *g, const padfuse_shape *chunks, int64_t node,
                                   padfuse_code code, const char *field) {
    network_rig network;
    network_open(&network, g, options_for(PADFUSE_ISA_AUTO));
    padfuse_stream_plan *plan = NULL;
    int64_t failed = -7;
    REQUIRE_REFUSED(padfuse_stream_plan_create(network.network, chunks, NULL, &plan, &failed), code,
                    field);
    assert_int_equal(failed, node);
    assert_null(plan);
    network_close(&network);
}

// The graph's last node is at fault.
static void require_refused(graph *g, padfuse_code code, const char *field) {
    const int64_t node = g->count - 1;
    add_output(g, node);
    require_chunks_refused(g, &line, node, code, field);
    graph_free(g);
}

static void a_layer_that_needs_the_whole_signal_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"conv out=2 kernel=3 pad=1 border=circular", "border"},
        {"conv out=2 kernel=3 stride=2 pad=same", "pad_rule"},
        {"maxpool kernel=2 stride=2 pad=same_lower", "pad_rule"},
        {"avgpool size=3", "kind"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_context("%s", cases[i][0]);
        graph *g = graph_of_line();
        add_layer(g, add_activation(g, 0, PADFUSE_ACT_RELU), "%s", cases[i][0]);
        require_refused(g, PADFUSE_UNSUPPORTED, cases[i][1]);
    }
    clear_context();
}

static void other_nodes_that_need_it_are_refused(void **state) {
    (void)state;
    graph *g = graph_of_line();
    add_node(g, pad_node(g, 0, 1, PADFUSE_BORDER_CIRCULAR));
    require_refused(g, PADFUSE_UNSUPPORTED, "border");
    for (padfuse_node_kind kind = PADFUSE_NODE_INSTANCE_NORM; kind <= PADFUSE_NODE_MEAN; kind++) {
        g = graph_of_line();
        (kind == PADFUSE_NODE_MEAN ? add_plain : add_norm)(g, kind, 0);
        require_refused(g, PADFUSE_UNSUPPORTED, "kind");
    }
    static const struct {
        float scale;
        padfuse_interpolation interpolation;
        padfuse_coordinates coordinates;
        const char *field;
    } resizes[] = {{0, PADFUSE_NEAREST_FLOOR, PADFUSE_ASYMMETRIC, "scales"},
                   {1.5F, PADFUSE_NEAREST_FLOOR, PADFUSE_ASYMMETRIC, "scales"},
                   {3, PADFUSE_LINEAR, PADFUSE_HALF_PIXEL, "scales"},
                   {2, PADFUSE_LINEAR, PADFUSE_ALIGN_CORNERS, "coordinates"}};
    for (size_t i = 0; i < COUNT_OF(resizes); i++) {
        g = graph_of_line();
        padfuse_node node = padfuse_node_init(PADFUSE_NODE_RESIZE, 0);
        node.scales[0] = resizes[i].scale;
        node.sizes[0] = resizes[i].scale == 0 ? 24 : 0;
        node.interpolation = resizes[i].interpolation;
        node.coordinates = resizes[i].coordinates;
        add_node(g, node);
        require_refused(g, PADFUSE_UNSUPPORTED, resizes[i].field);
    }
}

// Each of these is valid for the whole signal of 12 frames.
static void branches_that_cannot_keep_in_step_are_refused(void **state) {
    (void)state;
    graph *g = graph_of_line();
    add_binary(g, PADFUSE_NODE_MULTIPLY, 0, add_layer(g, 0, "maxpool kernel=1 stride=2 pad=6"));
    require_refused(g, PADFUSE_INVALID, "rate");
    g = graph_of_line();
    add_binary(g, PADFUSE_NODE_MULTIPLY, 0, add_layer(g, 0, "maxpool kernel=12 stride=1"));
    require_refused(g, PADFUSE_INVALID, "lengths");
}

static void chunks_must_suit_the_inputs(void **state) {
    (void)state;
    graph *g = graph_of_line();
    const int64_t other = add_input(g, PADFUSE_F32, 1, line);
    const int64_t padded = add_layer(g, other, "conv out=2 kernel=2 pad=1:0");
    const int64_t sum = add_binary(g, PADFUSE_NODE_MULTIPLY, 0, padded);
    const int64_t output = add_output(g, sum);
    const struct {
        padfuse_shape chunks[2];
        int64_t node;
        padfuse_code code;
        const char *field;
    } cases[] = {
        {{{1, {0}, 2}, line}, 0, PADFUSE_INVALID, "size"},
        {{line, {1, {-2}, 2}}, other, PADFUSE_INVALID, "size"},
        {{line, {1, {INT64_MAX}, 2}}, other, PADFUSE_TOO_LARGE, "size"},
        {{line, {1, {18}, 2}}, other, PADFUSE_INVALID, "multiple"},
        {{line, {1, {24}, 2}}, sum, PADFUSE_INVALID, "rate"},
        {{line, {1, {12}, 3}}, other, PADFUSE_INVALID, "channels"},
        {{{0, {12}, 2}, line}, 0, PADFUSE_INVALID, "empty"},
        {{{1, {PADFUSE_TIMELESS}, 2}, {1, {PADFUSE_TIMELESS}, 2}}, output, PADFUSE_INVALID, "time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_context("case %zu", i);
        require_chunks_refused(g, cases[i].chunks, cases[i].node, cases[i].code, cases[i].field);
    }
    graph_free(g);
    clear_context();
}

// A stream that goes down and up, and so can end only after an even count of frames.
typedef struct {
    graph *g;
    int64_t join;
    network_rig network;
    stream_rig rig;
} fixture;

static void open_fixture(fixture *f) {
    f->g = graph_of_line();
    const int64_t down = add_layer(f->g, 0, "conv out=3 kernel=4 stride=2 pad=1");
    const int64_t up = add_layer(f->g, down, "deconv out=2 kernel=2 stride=2");
    f->join = add_binary(f->g, PADFUSE_NODE_MULTIPLY, 0, up);
    add_output(f->g, f->join);
    network_open(&f->network, f->g, options_for(PADFUSE_ISA_AUTO));
    stream_open(&f->rig, &f->network, 5, (run_options){0});
    stream_push(&f->rig, 5);
}

// Whatever was refused, the stream goes on to the right result.
static void close_fixture(fixture *f) {
    stream_finish(&f->rig);
    require_close(1, &f->rig.results.at[0], &f->g->data[f->join].result, 1e-5);
    stream_close(&f->rig);
    network_close(&f->network);
    graph_free(f->g);
}

#define INVALID(call, field) REQUIRE_REFUSED(call, PADFUSE_INVALID, field)

static void a_flush_at_a_length_that_does_not_suit_a_join_is_refused(void **state) {
    (void)state;
    fixture f;
    open_fixture(&f);
    float results[64];
    int64_t count = -7;
    int64_t failed = -7;
    INVALID(padfuse_stream_flush(&f.rig.stream, &(void *){results}, &count, &failed), "lengths");
    assert_int_equal(failed, f.join);
    INVALID(padfuse_stream_count(&f.rig.stream, PADFUSE_FLUSH, &count), "lengths");
    assert_int_equal(count, -7);
    close_fixture(&f);
}

static void a_push_checks_its_arguments(void **state) {
    (void)state;
    fixture f;
    open_fixture(&f);
    const padfuse_stream *stream = &f.rig.stream;
    float memory[64] = {0};
    const void *input = memory;
    void *output = memory + 32;
    int64_t count = -7;
    INVALID(padfuse_stream_push(NULL, &input, 4, &output, &count), "stream");
    INVALID(padfuse_stream_push(stream, NULL, 4, &output, &count), "inputs");
    INVALID(padfuse_stream_push(stream, &input, -1, &output, &count), "frames");
    INVALID(padfuse_stream_push(stream, &input, 6, &output, &count), "frames");
    INVALID(padfuse_stream_push(stream, &input, 4, NULL, &count), "outputs");
    INVALID(padfuse_stream_push(stream, &input, 4, &output, NULL), "output_frames");
    INVALID(padfuse_stream_push(stream, &(const void *){NULL}, 4, &output, &count), "inputs");
    INVALID(padfuse_stream_push(stream, &input, 4, &(void *){(char *)output + 1}, &count),
            "outputs");
    INVALID(padfuse_stream_push(stream, &input, 4, &(void *){memory + 7}, &count), "outputs");
    INVALID(padfuse_stream_push(stream, &input, 4, &stream->state, &count), "state");
    INVALID(padfuse_stream_push(stream, &input, 4, &stream->workspace, &count), "workspace");
    INVALID(padfuse_stream_count(stream, -2, &count), "frames");
    assert_int_equal(count, -7);
    close_fixture(&f);
}

static void require_stream_refused(padfuse_stream stream, const char *field) {
    int64_t count = 0;
    int64_t failed = -7;
    INVALID(padfuse_stream_reset(&stream), field);
    INVALID(padfuse_stream_count(&stream, 0, &count), field);
    INVALID(padfuse_stream_flush(&stream, &(void *){NULL}, &count, &failed), field);
    assert_int_equal(failed, PADFUSE_NO_NODE);
}

static void every_call_checks_the_stream(void **state) {
    (void)state;
    fixture f;
    open_fixture(&f);
    padfuse_stream changed;
#define REFUSED(change, field)                                                                     \
    (changed = f.rig.stream, changed.change, require_stream_refused(changed, field))
    REFUSED(struct_size -= sizeof(size_t), "struct_size");
    REFUSED(plan = NULL, "plan");
    REFUSED(state = NULL, "state");
    REFUSED(state = f.rig.state.data + 1, "state");
    REFUSED(state_size--, "state_size");
    REFUSED(workspace = NULL, "workspace");
    REFUSED(workspace_size--, "workspace_size");
    REFUSED(workspace = changed.state, "workspace");
    close_fixture(&f);
}

static void a_state_must_be_reset_before_its_first_push_and_after_a_flush(void **state) {
    (void)state;
    fixture f;
    open_fixture(&f);
    int64_t count = 0;
    stream_finish(&f.rig);
    INVALID(padfuse_stream_count(&f.rig.stream, 1, &count), "flushed");
    memset(f.rig.state.data, 0, f.rig.state.size);
    INVALID(padfuse_stream_count(&f.rig.stream, 1, &count), "reset");
    stream_reset(&f.rig);
    close_fixture(&f);
}

static void planning_checks_its_arguments_and_its_allocations(void **state) {
    (void)state;
    fixture f;
    open_fixture(&f);
    const padfuse_network *network = f.network.network;
    padfuse_stream_plan *plan = NULL;
    padfuse_stream_plan_options options = padfuse_stream_plan_options_init();
    options.output_layouts = &(padfuse_layout){(padfuse_layout)2};
    INVALID(padfuse_stream_plan_create(NULL, &line, NULL, &plan, NULL), "network");
    INVALID(padfuse_stream_plan_create(network, NULL, NULL, &plan, NULL), "chunks");
    INVALID(padfuse_stream_plan_create(network, &line, NULL, NULL, NULL), "plan");
    INVALID(padfuse_stream_plan_create(network, &line, &options, &plan, NULL), "output_layouts");
    options.struct_size = sizeof(size_t);
    INVALID(padfuse_stream_plan_create(network, &line, &options, &plan, NULL), "struct_size");
    assert_null(padfuse_stream_plan_get_info(NULL));
    assert_null(padfuse_stream_plan_get_output(NULL, 0));
    assert_null(padfuse_stream_plan_get_output(f.rig.plan, 1));

    test_allocator *allocator = &f.network.allocator;
    const size_t held = allocator_live_bytes(allocator);
    while (plan == NULL) {
        allocator->calls = 0;
        allocator->failing_call++;
        const padfuse_status status = padfuse_stream_plan_create(network, &line, NULL, &plan, NULL);
        assert_int_equal(status.code, plan == NULL ? PADFUSE_NO_MEMORY : PADFUSE_OK);
        padfuse_stream_plan_destroy(plan);
        assert_int_equal(allocator_live_bytes(allocator), held);
    }
    REQUIRE(allocator->failing_call > 2, "planning went around the allocator");
    close_fixture(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_layer_that_needs_the_whole_signal_is_refused),
        GRAPH_TEST(other_nodes_that_need_it_are_refused),
        GRAPH_TEST(branches_that_cannot_keep_in_step_are_refused),
        GRAPH_TEST(chunks_must_suit_the_inputs),
        GRAPH_TEST(a_flush_at_a_length_that_does_not_suit_a_join_is_refused),
        GRAPH_TEST(a_push_checks_its_arguments),
        GRAPH_TEST(every_call_checks_the_stream),
        GRAPH_TEST(a_state_must_be_reset_before_its_first_push_and_after_a_flush),
        GRAPH_TEST(planning_checks_its_arguments_and_its_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
