// Each rewrite that folds one node into another applies where it should, and nowhere else. Either
// way, the values are right.
#include <inttypes.h>
#include <math.h>

#include "network/support/nodes.h"
#include "network/support/verify_graph.h"
#include "support/isas.h"

#define STAYS PADFUSE_NO_NODE

// Gives the last node an output, and frees the graph. A node that stays may have been folded into
// any other, but not into a layer.
static void require_folding(graph *g, int64_t node, int64_t into) {
    if (g->nodes[g->count - 1].kind != PADFUSE_NODE_OUTPUT)
        add_output(g, g->count - 1);
    FOR_EACH_ISA(isa) {
        network_rig rig;
        network_open(&rig, g, options_for(isa));
        verify_network(&rig, 2);
        int64_t found = node_info(&rig, node)->folded_into;
        if (into == STAYS && found != STAYS && g->nodes[found].kind != PADFUSE_NODE_LAYER)
            found = STAYS;
        REQUIRE(found == into, "node %" PRId64 " was folded into %" PRId64 ", not %" PRId64, node,
                found, into);
        network_close(&rig);
    }
    graph_free(g);
}

// The graphs start with an image, which is node 0.
static graph *with_image(void) {
    graph *g = graph_new(1);
    add_image(g, 7, 6, 5);
    return g;
}

// This one goes on with a layer, which is node 1.
static graph *with_layer(const char *notation) {
    graph *g = with_image();
    add_layer(g, 0, "%s", notation);
    return g;
}

static const char convolution[] = "conv out=5 kernel=3 pad=1";

static graph *with_pad(int64_t pad, padfuse_border border, const char *notation) {
    graph *g = with_image();
    add_layer(g, add_node(g, pad_node(g, 0, pad, border)), "%s", notation);
    return g;
}

static void a_pad_goes_into_the_window_behind_it(void **state) {
    (void)state;
    static const char *const windows[] = {"conv out=4 kernel=3 stride=2",
                                          "maxpool kernel=3 stride=2", "avgpool kernel=2 stride=1"};
    for (padfuse_border border = 0; border <= PADFUSE_BORDER_CIRCULAR; border++)
        for (size_t i = 0; i < COUNT_OF(windows) && border != PADFUSE_BORDER_IGNORE; i++)
            require_folding(with_pad(2, border, windows[i]), 1, 2);
}

static void a_pad_stays_where_no_window_can_take_it(void **state) {
    (void)state;
    require_folding(with_pad(1, PADFUSE_BORDER_REFLECT, convolution), 1, STAYS);
    require_folding(with_pad(1, PADFUSE_BORDER_ZERO, "maxpool kernel=3 stride=1 pad=1"), 1, STAYS);
    require_folding(with_pad(1, PADFUSE_BORDER_REFLECT, "deconv out=3 kernel=2 stride=2"), 1,
                    STAYS);
    require_folding(with_pad(1, PADFUSE_BORDER_ZERO, "avgpool size=2"), 1, STAYS);

    graph *g = with_image();
    padfuse_node widening = pad_node(g, 0, 1, PADFUSE_BORDER_ZERO);
    widening.channels_after = 2;
    add_layer(g, add_node(g, widening), "conv out=4 kernel=3");
    require_folding(g, 1, STAYS);
}

enum { AFFINE_MAPS = 12, FIRST_SCALING = 4 };

static int64_t add_affine_map(graph *g, int64_t x, int which) {
    if (which == 10)
        return add_norm(g, PADFUSE_NODE_BATCH_NORM, x);
    if (which == 11)
        return add_plain(g, PADFUSE_NODE_HARD_SIGMOID, x);
    const bool is_reversed = which >= 8;
    const padfuse_node_kind kind =
        is_reversed ? PADFUSE_NODE_SUBTRACT : PADFUSE_NODE_ADD + which / 2;
    padfuse_node node = node_with_values(g, kind, x, which % 2);
    node.values_first = is_reversed;
    return add_node(g, node);
}

static void an_affine_map_goes_into_the_convolution_in_front(void **state) {
    (void)state;
    static const char *const layers[] = {convolution, "conv out=10 groups=5 kernel=3 stride=2",
                                         "deconv out=3 kernel=2 stride=3"};
    for (int which = 0; which < AFFINE_MAPS; which++)
        for (size_t i = 0; i < COUNT_OF(layers); i++) {
            graph *g = with_layer(layers[i]);
            require_folding(g, add_affine_map(g, 1, which), 1);
        }
}

static void several_maps_and_an_activation_go_into_one_convolution(void **state) {
    (void)state;
    graph *g = with_layer(convolution);
    int64_t x = 1;
    for (int which = 10; which >= 0; which--)
        x = add_affine_map(g, x, which);
    require_folding(g, add_activation(g, x, PADFUSE_ACT_HARDSWISH), 1);
}

static void an_affine_map_stays_where_it_would_change_other_results(void **state) {
    (void)state;
    for (int which = 1; which < AFFINE_MAPS; which += 5) {
        graph *g = with_layer("conv out=5 kernel=3 act=relu");
        require_folding(g, add_affine_map(g, 1, which), STAYS);
        g = with_layer("maxpool kernel=2 stride=2");
        require_folding(g, add_affine_map(g, 1, which), STAYS);
        g = with_layer(convolution);
        add_output(g, 1);
        require_folding(g, add_affine_map(g, 1, which), STAYS);
    }
    graph *g = with_layer(convolution);
    padfuse_node reciprocal = node_with_values(g, PADFUSE_NODE_DIVIDE, 1, true);
    reciprocal.values_first = 1;
    require_folding(g, add_node(g, reciprocal), STAYS);

    // A scale in the weights would miss the residual.
    g = with_layer(convolution);
    const int64_t sum = add_binary(g, PADFUSE_NODE_ADD, 1, 0);
    require_folding(g, add_with_values(g, PADFUSE_NODE_MULTIPLY, sum, true), STAYS);
}

// In the weights, these would turn sums of mixed signs into NaNs.
static void an_infinite_scale_is_right(void **state) {
    (void)state;
    static const float infinity = INFINITY;
    static const float zero = 0;
    graph *g = with_image();
    for (padfuse_node_kind kind = PADFUSE_NODE_MULTIPLY; kind <= PADFUSE_NODE_DIVIDE; kind++) {
        padfuse_node node = padfuse_node_init(kind, add_layer(g, 0, convolution));
        node.values = kind == PADFUSE_NODE_MULTIPLY ? &infinity : &zero;
        node.value_count = 1;
        add_output(g, add_node(g, node));
    }
    verify_graph(g, 1);
    graph_free(g);
}

// The counts of a mask are exact, and would not be if its weights were scaled.
static void no_scale_goes_into_plain_weights(void **state) {
    (void)state;
    for (int which = FIRST_SCALING; which < AFFINE_MAPS; which++) {
        if (which == 8 || which == 9)
            continue; // A change of sign is exact.
        graph *g = with_image();
        test_layer mask = layer_with_data("conv in=1,7,6,5 out=5 kernel=3 pad=1");
        for (size_t i = 0; i < mask.weights.count; i++)
            mask.weights.at[i] = mask.weights.at[i] > 0;
        require_folding(g, add_affine_map(g, add_weighted(g, 0, mask), which), STAYS);
    }
}

static void no_scale_goes_into_shared_weights(void **state) {
    (void)state;
    for (int64_t scaled = 1; scaled <= 2; scaled++) {
        graph *g = with_layer(convolution);
        add_sharing(g, 0, 1, PADFUSE_ACT_NONE, false);
        add_output(g, 3 - scaled);
        require_folding(g, add_norm(g, PADFUSE_NODE_BATCH_NORM, scaled), STAYS);
    }
}

static void an_add_becomes_a_residual(void **state) {
    (void)state;
    graph *g = with_layer(convolution);
    require_folding(g, add_binary(g, PADFUSE_NODE_ADD, 1, 0), 1);
    g = with_layer(convolution);
    require_folding(g, add_activation(g, add_binary(g, PADFUSE_NODE_ADD, 0, 1), PADFUSE_ACT_RELU),
                    1);

    // The other operand is made after the convolution, which must then wait for it.
    g = with_layer(convolution);
    const int64_t later = add_layer(g, 0, "maxpool kernel=3 stride=1 pad=1");
    require_folding(g, add_binary(g, PADFUSE_NODE_ADD, 1, later), 1);
}

static void an_add_stays_where_it_is_no_residual(void **state) {
    (void)state;
    static const padfuse_shape others[] = {
        {1, {1, 1}, 5}, {1, {7, 6}, 1}, {1, {7, 1}, 5}, {2, {7, 6}, 5}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        graph *g = with_layer(convolution);
        const int64_t other = add_input(g, PADFUSE_F32, 2, others[i]);
        require_folding(g, add_binary(g, PADFUSE_NODE_ADD, 1, other), STAYS);
    }
    graph *g = with_layer("conv out=5 kernel=3 pad=1 act=relu");
    require_folding(g, add_binary(g, PADFUSE_NODE_ADD, 1, 0), STAYS);
    g = with_layer(convolution);
    require_folding(g, add_binary(g, PADFUSE_NODE_ADD, 1, 1), STAYS);
    g = with_layer(convolution);
    require_folding(g, add_binary(g, PADFUSE_NODE_SUBTRACT, 0, 1), STAYS);
    g = with_layer(convolution);
    const int64_t first = add_binary(g, PADFUSE_NODE_ADD, 1, 0);
    require_folding(g, add_binary(g, PADFUSE_NODE_ADD, first, 0), STAYS);
}

// The hints promise nothing, so only the plan can know.
static void an_add_that_broadcasts_against_its_hint_is_right(void **state) {
    (void)state;
    graph *g = with_layer(convolution);
    const int64_t other = add_image(g, 1, 6, 5);
    g->nodes[other].shape = shape_of(g, 0);
    add_activation(g, add_binary(g, PADFUSE_NODE_ADD, 1, other), PADFUSE_ACT_RELU);
    require_folding(g, other + 1, STAYS);
}

static void an_activation_goes_into_the_node_in_front(void **state) {
    (void)state;
    for (padfuse_activation each = PADFUSE_ACT_RELU; each <= PADFUSE_ACT_ELU; each++) {
        graph *g = with_layer(each % 2 ? convolution : "avgpool kernel=2 stride=1");
        const bool is_faster_apart = each == PADFUSE_ACT_SILU || each >= PADFUSE_ACT_GELU;
        require_folding(g, add_activation(g, 1, each), is_faster_apart ? STAYS : 1);
        g = with_image();
        const int64_t x = each % 2 ? add_binary(g, PADFUSE_NODE_MULTIPLY, 0, 0)
                                   : add_norm(g, PADFUSE_NODE_INSTANCE_NORM, 0);
        require_folding(g, add_activation(g, x, each), x);
    }
}

static void an_activation_stays_where_it_would_change_other_results(void **state) {
    (void)state;
    graph *g = with_layer("conv out=5 kernel=3 act=tanh");
    require_folding(g, add_activation(g, 1, PADFUSE_ACT_SIGMOID), STAYS);
    g = with_layer(convolution);
    const int64_t activation = add_activation(g, 1, PADFUSE_ACT_RELU);
    add_binary(g, PADFUSE_NODE_SUBTRACT, 1, activation);
    require_folding(g, activation, STAYS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_pad_goes_into_the_window_behind_it),
        GRAPH_TEST(a_pad_stays_where_no_window_can_take_it),
        GRAPH_TEST(an_affine_map_goes_into_the_convolution_in_front),
        GRAPH_TEST(several_maps_and_an_activation_go_into_one_convolution),
        GRAPH_TEST(an_affine_map_stays_where_it_would_change_other_results),
        GRAPH_TEST(an_infinite_scale_is_right),
        GRAPH_TEST(no_scale_goes_into_plain_weights),
        GRAPH_TEST(no_scale_goes_into_shared_weights),
        GRAPH_TEST(an_add_becomes_a_residual),
        GRAPH_TEST(an_add_stays_where_it_is_no_residual),
        GRAPH_TEST(an_add_that_broadcasts_against_its_hint_is_right),
        GRAPH_TEST(an_activation_goes_into_the_node_in_front),
        GRAPH_TEST(an_activation_stays_where_it_would_change_other_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
