// Pads, resizes and the nodes that move channels match the reference, on every instruction set.
#include <math.h>

#include "network/support/shapes.h"
#include "support/isas.h"

static void add_pads(graph *g, int64_t x) {
    for (padfuse_border border = 0; border <= PADFUSE_BORDER_CIRCULAR; border++) {
        if (border == PADFUSE_BORDER_IGNORE)
            continue;
        add_output(g, add_node(g, pad_node(g, x, 1, border)));

        // This goes round the input several times on one side, and crops the other.
        padfuse_node node = pad_node(g, x, 0, border);
        const int last = g->data[x].rank - 1;
        node.pad_before[last] = node.pad_after[0] = -1;
        node.pad_after[last] = 11;
        node.pad_before[0] = 7;
        add_output(g, add_node(g, node));

        node = pad_node(g, x, 0, border);
        node.pad_before[0] = -1;
        node.pad_after[last] = 1;
        node.channels_before = border % 3;
        node.channels_after = 9;
        add_output(g, add_node(g, node));
    }
}

static void pads_are_right(void **state) {
    (void)state;
    verify_on_each_shape(add_pads);
}

// Each pair of modes takes its sizes in a random one of the three ways.
static void add_resizes(graph *g, int64_t x) {
    static const float scales[] = {2, 1.7F, 0.6F, 3, 1, 1.25F, 0.5F};
    const int rank = g->data[x].rank;
    const int64_t like = add_input(g, PADFUSE_F32, rank, (padfuse_shape){1, {7, 1, 4}, 2});
    for (int mode = 0; mode < 25; mode++) {
        padfuse_node node = padfuse_node_init(PADFUSE_NODE_RESIZE, x);
        node.interpolation = (padfuse_interpolation)(mode % 5);
        node.coordinates = (padfuse_coordinates)(mode / 5);
        const int64_t way = rng_between(&g->random, 0, 4);
        for (int axis = 0; axis < rank; axis++) {
            const int64_t size = shape_of(g, x).size[axis];
            if (way == 0)
                node.other = like;
            else if (way <= 2)
                node.sizes[axis] = rng_between(&g->random, 1, 2 * size + 1);
            else
                node.scales[axis] = size == 1 ? 2 : RNG_PICK(&g->random, scales);
        }
        add_output(g, add_node(g, node));
    }
}

static void resizes_are_right(void **state) {
    (void)state;
    verify_on_each_shape(add_resizes);
}

static int64_t add_row(graph *g, const double *row, int64_t size, int64_t channels) {
    const array values = array_new((size_t)(size * channels));
    memcpy(values.at, row, values.count * sizeof *row);
    return add_input_of(g, PADFUSE_F32, 1, (padfuse_shape){1, {size}, channels}, values);
}

static void require_reference_gives(const graph *g, int64_t node, const double *expected,
                                    size_t count) {
    const array values = g->data[node].result.values;
    assert_int_equal(values.count, count);
    for (size_t i = 0; i < count; i++)
        REQUIRE(fabs(values.at[i] - expected[i]) < 1e-5, "value %zu is %g, not %g", i, values.at[i],
                expected[i]);
}

// These are worked out from the header's formulas, so they check the reference too.
static void worked_examples_are_right(void **state) {
    (void)state;
    static const struct {
        padfuse_interpolation interpolation;
        padfuse_coordinates coordinates;
        float scale;
        size_t count;
        double outputs[8];
    } examples[] = {
        {PADFUSE_LINEAR, PADFUSE_HALF_PIXEL, 2, 8, {1, 1.25, 1.75, 2.25, 2.75, 3.25, 3.75, 4}},
        {PADFUSE_LINEAR, PADFUSE_HALF_PIXEL, 0.6F, 2, {4.0 / 3, 3}},
        {PADFUSE_LINEAR, PADFUSE_HALF_PIXEL_SYMMETRIC, 0.6F, 2, {5.0 / 3, 10.0 / 3}},
        {PADFUSE_LINEAR, PADFUSE_HALF_PIXEL, 0.25F, 1, {2.5}},
        {PADFUSE_LINEAR, PADFUSE_PYTORCH_HALF_PIXEL, 0.25F, 1, {1}},
        {PADFUSE_LINEAR, PADFUSE_ALIGN_CORNERS, 1.75F, 7, {1, 1.5, 2, 2.5, 3, 3.5, 4}},
        {PADFUSE_NEAREST_HALF_DOWN, PADFUSE_ASYMMETRIC, 2, 8, {1, 1, 2, 2, 3, 3, 4, 4}},
        {PADFUSE_NEAREST_HALF_UP, PADFUSE_ASYMMETRIC, 2, 8, {1, 2, 2, 3, 3, 4, 4, 4}},
        {PADFUSE_NEAREST_FLOOR, PADFUSE_HALF_PIXEL, 2, 8, {1, 1, 1, 2, 2, 3, 3, 4}},
        {PADFUSE_NEAREST_CEIL, PADFUSE_HALF_PIXEL, 2, 8, {1, 2, 2, 3, 3, 4, 4, 4}},
    };
    static const double counting[] = {1, 2, 3, 4, 5, 6, 7};
    graph *g = graph_new(1);
    const int64_t row = add_row(g, counting, 4, 1);
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        padfuse_node node = padfuse_node_init(PADFUSE_NODE_RESIZE, row);
        node.interpolation = examples[i].interpolation;
        node.coordinates = examples[i].coordinates;
        node.scales[0] = examples[i].scale;
        require_reference_gives(g, add_output(g, add_node(g, node)), examples[i].outputs,
                                examples[i].count);
    }
    // In float32, the second coordinate falls just short of 3.5.
    padfuse_node tie = padfuse_node_init(PADFUSE_NODE_RESIZE, add_row(g, counting, 7, 1));
    tie.interpolation = PADFUSE_NEAREST_HALF_UP;
    tie.coordinates = PADFUSE_ASYMMETRIC;
    tie.sizes[0] = 2;
    require_reference_gives(g, add_output(g, add_node(g, tie)), (const double[]){1, 5}, 2);
    const int64_t pixel = add_row(g, counting, 1, 4);
    require_reference_gives(g, add_output(g, add_depth_to_space(g, pixel, 2, PADFUSE_BLOCKS_DCR)),
                            counting, 4);
    require_reference_gives(g, add_output(g, add_depth_to_space(g, pixel, 2, PADFUSE_BLOCKS_CRD)),
                            (const double[]){1, 3, 2, 4}, 4);
    verify_graph(g, 1);
    graph_free(g);
}

static void a_long_row_is_resized(void **state) {
    (void)state;
    for (int rank = 1; rank <= 2; rank++) {
        graph *g = graph_new(1);
        padfuse_shape shape = {1, {2}, 2};
        shape.size[rank - 1] = 700;
        padfuse_node node =
            padfuse_node_init(PADFUSE_NODE_RESIZE, add_input(g, PADFUSE_F32, rank, shape));
        node.scales[0] = node.scales[rank - 1] = 1.7F;
        add_output(g, add_node(g, node));
        node.interpolation = PADFUSE_LINEAR;
        add_output(g, add_node(g, node));
        verify_graph(g, 2);
        graph_free(g);
    }
}

static void depth_to_space_is_right(void **state) {
    (void)state;
    static const int64_t channels[] = {1, 3, 8, 17};
    for (int rank = 1; rank <= PADFUSE_MAX_RANK; rank++)
        for (int64_t block = 1; block <= (rank < 3 ? 4 : 2); block++) {
            graph *g = graph_new(1);
            for (size_t i = 0; i < COUNT_OF(channels); i++) {
                padfuse_shape shape = {2, {3, 2, 2}, channels[i]};
                for (int axis = 0; axis < rank; axis++)
                    shape.channels *= block;
                const int64_t x = add_input(g, PADFUSE_F32, rank, shape);
                add_output(g, add_depth_to_space(g, x, block, PADFUSE_BLOCKS_DCR));
                add_output(g, add_depth_to_space(g, x, block, PADFUSE_BLOCKS_CRD));
            }
            verify_graph(g, 1);
            graph_free(g);
        }
}

// Its input is a slice and its output is part of a concatenation, so the pixels of both have gaps.
static void depth_to_space_is_right_on_long_rows_of_views(void **state) {
    (void)state;
    for (padfuse_block_order order = PADFUSE_BLOCKS_DCR; order <= PADFUSE_BLOCKS_CRD; order++) {
        graph *g = graph_new(1);
        const int64_t x = add_slice(g, add_image(g, 2, 700, 15), 2, 12);
        const int64_t spread = add_depth_to_space(g, x, 2, order);
        add_output(g, ADD_CONCAT(g, spread, add_activation(g, spread, PADFUSE_ACT_RELU)));
        verify_graph(g, 1);
        graph_free(g);
    }
}

static void channels_are_joined_and_cut_in_every_type(void **state) {
    (void)state;
    for (int rank = 1; rank <= PADFUSE_MAX_RANK; rank++)
        FOR_EACH_TYPE(type) {
            graph *g = graph_new(1);
            const int64_t x = add_input(g, type, rank, (padfuse_shape){2, {4, 3, 2}, 19});
            const int64_t y = add_input(g, type, rank, (padfuse_shape){2, {4, 3, 2}, 1});
            const int64_t joined = ADD_CONCAT(g, y, x, y);
            add_output(g, x);
            add_output(g, joined);
            add_output(g, ADD_CONCAT(g, x));
            add_output(g, add_slice(g, x, 0, 19));
            add_output(g, add_slice(g, add_slice(g, joined, 10, 11), 8, 3));
            for (int64_t part = 0; part < 4; part++)
                add_output(g, add_split(g, joined, part, 4));
            assert_int_equal(channels_of(g, g->count - 1), 3);
            verify_graph(g, 3);
            graph_free(g);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(pads_are_right),
        GRAPH_TEST(resizes_are_right),
        GRAPH_TEST(worked_examples_are_right),
        GRAPH_TEST(a_long_row_is_resized),
        GRAPH_TEST(depth_to_space_is_right),
        GRAPH_TEST(depth_to_space_is_right_on_long_rows_of_views),
        GRAPH_TEST(channels_are_joined_and_cut_in_every_type),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
