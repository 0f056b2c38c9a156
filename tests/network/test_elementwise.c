// Arithmetic and activations match the reference, on every instruction set.
#include <math.h>

#include "network/support/shapes.h"
#include "support/isas.h"

#define FOR_EACH_ARITHMETIC(kind)                                                                  \
    for (padfuse_node_kind kind = PADFUSE_NODE_ADD; (kind) <= PADFUSE_NODE_DIVIDE; (kind)++)

static void add_arithmetic_with_values(graph *g, int64_t x) {
    FOR_EACH_ARITHMETIC(kind) {
        const bool has_order = kind == PADFUSE_NODE_SUBTRACT || kind == PADFUSE_NODE_DIVIDE;
        for (int variant = 0; variant < (has_order ? 4 : 2); variant++) {
            padfuse_node node = node_with_values(g, kind, x, variant % 2);
            node.values_first = variant / 2;
            add_output(g, add_node(g, node));
        }
    }
}

static void add_activations(graph *g, int64_t x) {
    for (padfuse_activation each = PADFUSE_ACT_NONE; each <= PADFUSE_ACT_ELU; each++)
        add_output(g, add_activation(g, x, each));
    add_output(g, add_with_values(g, PADFUSE_NODE_PRELU, x, false));
    add_output(g, add_with_values(g, PADFUSE_NODE_PRELU, x, true));
    add_output(g, add_plain(g, PADFUSE_NODE_HARD_SIGMOID, x));
    padfuse_node steep = padfuse_node_init(PADFUSE_NODE_HARD_SIGMOID, x);
    steep.alpha = -2;
    steep.beta = 0.25F;
    add_output(g, add_node(g, steep));
}

// The factor takes the inputs to where the activations bend and level off.
static void add_activations_of_wide_inputs(graph *g, int64_t x) {
    const array values = g->data[x].result.values;
    for (size_t i = 0; i < values.count; i++)
        values.at[i] *= 8;
    add_activations(g, x);
}

static void arithmetic_with_values_is_right(void **state) {
    (void)state;
    verify_on_each_shape(add_arithmetic_with_values);
}

static void activations_are_right(void **state) {
    (void)state;
    verify_on_each_shape(add_activations_of_wide_inputs);
}

// From the lowest, the bits of `ones` stand for the batch, each axis and the channels.
static padfuse_shape with_ones(int rank, padfuse_shape shape, unsigned ones) {
    shape.batch = ones & 1 ? 1 : shape.batch;
    for (int axis = 0; axis < rank; axis++)
        shape.size[axis] = ones >> (axis + 1) & 1 ? 1 : shape.size[axis];
    shape.channels = ones >> (rank + 1) & 1 ? 1 : shape.channels;
    return shape;
}

// Each set of extents is 1 in the second tensor. The first is whole, or is 1 in all the others.
static void every_broadcast_is_right(void **state) {
    (void)state;
    static const padfuse_shape shapes[] = {{2, {5}, 19}, {2, {3, 4}, 9}, {2, {3, 2, 2}, 5}};
    for (int rank = 1; rank <= PADFUSE_MAX_RANK; rank++)
        for (unsigned ones = 0; ones < 4U << rank; ones++) {
            graph *g = graph_new(ones);
            const padfuse_shape shape = shapes[rank - 1];
            const int64_t whole = add_input(g, PADFUSE_F32, rank, shape);
            const int64_t rest = add_input(g, PADFUSE_F32, rank, with_ones(rank, shape, ~ones));
            const int64_t small = add_input(g, PADFUSE_F32, rank, with_ones(rank, shape, ones));
            FOR_EACH_ARITHMETIC(kind) {
                add_output(g, add_binary(g, kind, whole, small));
                add_output(g, add_binary(g, kind, small, kind % 2 ? whole : rest));
            }
            verify_graph(g, 1);
            graph_free(g);
        }
}

// With a step of 1 and one of their count, two tensors hold every pair of these.
static int64_t add_special_values(graph *g, size_t step, bool has_minus_infinity) {
    const double specials[] = {NAN, INFINITY, has_minus_infinity ? -INFINITY : -3, 0, -0.0,
                               1.5, -2};
    const padfuse_shape shape = {1, {7}, 19};
    const array values = array_new(shape_elements(1, &shape));
    for (size_t i = 0; i < values.count; i++)
        values.at[i] = specials[i / step % COUNT_OF(specials)];
    return add_input_of(g, PADFUSE_F32, 1, shape, values);
}

static void arithmetic_follows_ieee_on_nans_and_infinities(void **state) {
    (void)state;
    graph *g = graph_new(1);
    const int64_t x = add_special_values(g, 1, true);
    const int64_t y = add_special_values(g, 7, true);
    FOR_EACH_ARITHMETIC(kind) {
        add_output(g, add_binary(g, kind, x, y));
    }
    add_arithmetic_with_values(g, x);
    add_output(g, add_norm(g, PADFUSE_NODE_BATCH_NORM, x));
    verify_graph(g, 1);
    graph_free(g);
}

// Some activations are not defined at minus infinity, where their formulas give NaN.
static void activations_keep_nans_and_take_infinities(void **state) {
    (void)state;
    static const padfuse_activation defined[] = {PADFUSE_ACT_RELU,    PADFUSE_ACT_RELU6,
                                                 PADFUSE_ACT_CLAMP,   PADFUSE_ACT_LEAKY,
                                                 PADFUSE_ACT_SIGMOID, PADFUSE_ACT_TANH};
    graph *g = graph_new(1);
    add_activations(g, add_special_values(g, 1, false));
    const int64_t x = add_special_values(g, 1, true);
    for (size_t i = 0; i < COUNT_OF(defined); i++)
        add_output(g, add_activation(g, x, defined[i]));
    add_output(g, add_with_values(g, PADFUSE_NODE_PRELU, x, true));
    add_output(g, add_plain(g, PADFUSE_NODE_HARD_SIGMOID, x));
    verify_graph(g, 1);
    graph_free(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(arithmetic_with_values_is_right),
        GRAPH_TEST(activations_are_right),
        GRAPH_TEST(every_broadcast_is_right),
        GRAPH_TEST(arithmetic_follows_ieee_on_nans_and_infinities),
        GRAPH_TEST(activations_keep_nans_and_take_infinities),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
