// Each rewrite of 8-bit nodes applies where it should, and nowhere else. Either way, the results
// are exactly those of the nodes run one by one.
#include "network/support/bounds.h"
#include "network/support/nodes.h"
#include "network/support/verify_graph.h"
#include "support/isas.h"

// Gives the last node an output, and frees the graph. `fates` has a character for each node after
// the first: `r` if it runs, `v` for a view, or the digit of the node that it is folded into.
static void require_fates(graph *g, const char *fates) {
    set_context("expecting %s", fates);
    add_output(g, g->count - 1);
    assert_true(error_bound(g, g->count - 1, NULL) == 0);
    FOR_EACH_ISA(isa) {
        network_rig rig;
        network_open(&rig, g, options_for(isa));
        verify_network(&rig, 2);
        verify_one_by_one(&rig);
        char found[GRAPH_CAPACITY] = "";
        for (size_t i = 0; i < strlen(fates); i++) {
            const padfuse_node_info *info = node_info(&rig, (int64_t)i + 1);
            found[i] = "r?vu"[info->fate];
            if (info->fate == PADFUSE_FATE_FOLDED)
                found[i] = (char)('0' + info->folded_into);
        }
        assert_string_equal(found, fates);
        network_close(&rig);
    }
    graph_free(g);
    clear_context();
}

// The graphs start with an image, which is node 0.
static graph *with_image(padfuse_type type) {
    graph *g = graph_new(1);
    add_input(g, type, 2, (padfuse_shape){1, {9, 6}, 35});
    return g;
}

// This one goes on with a layer, which is node 1.
static graph *with_layer(const char *notation) {
    graph *g = with_image(PADFUSE_U8);
    add_layer(g, 0, "%s", notation);
    return g;
}

static int64_t add_as(graph *g, padfuse_node node, float scale, int32_t zero_point) {
    node.quant = (padfuse_quant){scale, zero_point};
    return add_node(g, node);
}

static int64_t add_sigmoid(graph *g, int64_t input) {
    return add_as(g, activation_node(g, input, PADFUSE_ACT_SIGMOID), 1.0F / 256, 0);
}

static const char convolution[] = "conv out=35 kernel=3 pad=1 out_quant=0.07:100";

static void a_clamp_becomes_the_bounds_of_what_is_before_it(void **state) {
    (void)state;
    static const char *const layers[] = {convolution, "conv out=35 groups=35 kernel=3 act=relu6",
                                         "conv out=32 kernel=1 requant=double",
                                         "deconv out=3 kernel=2 stride=3"};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        graph *g = with_layer(layers[i]);
        add_activation(g, add_activation(g, 1, PADFUSE_ACT_RELU), PADFUSE_ACT_CLAMP);
        require_fates(g, "r11");
    }
    for (int kind = PADFUSE_NODE_ADD; kind <= PADFUSE_NODE_DIVIDE; kind++) {
        graph *g = with_layer("maxpool kernel=2 stride=1 pad=same");
        add_activation(g, add_binary(g, (padfuse_node_kind)kind, 0, 1), PADFUSE_ACT_CLAMP);
        require_fates(g, "rr2");
    }
    // Its bounds lie wholly below the layer's own.
    graph *g = with_layer("conv out=8 kernel=1 act=relu");
    padfuse_node below = activation_node(g, 1, PADFUSE_ACT_CLAMP);
    below.clamp_min = -2;
    below.clamp_max = -1;
    add_node(g, below);
    require_fates(g, "r1");
}

static void a_clamp_stays_if_it_rescales_or_its_input_is_needed(void **state) {
    (void)state;
    graph *g = with_layer(convolution);
    add_as(g, activation_node(g, 1, PADFUSE_ACT_RELU), 0.03F, 0);
    require_fates(g, "rr");

    g = with_layer(convolution);
    add_output(g, 1);
    add_activation(g, 1, PADFUSE_ACT_RELU);
    require_fates(g, "rvr");

    g = with_layer("avgpool kernel=2 stride=2");
    add_activation(g, 1, PADFUSE_ACT_RELU);
    require_fates(g, "rr");
}

static void functions_of_one_value_become_one_table(void **state) {
    (void)state;
    graph *g = with_image(PADFUSE_U8);
    int64_t x = add_activation(g, 0, PADFUSE_ACT_GELU);
    x = add_with_values(g, PADFUSE_NODE_MULTIPLY, x, false);
    x = add_quantise(g, x, PADFUSE_S8, (padfuse_quant){0.03F, -20});
    x = add_with_values(g, PADFUSE_NODE_PRELU, x, false);
    add_as(g, padfuse_node_init(PADFUSE_NODE_HARD_SIGMOID, x), 1.0F / 255, -128);
    require_fates(g, "r1111");

    // The first table is needed too.
    g = with_image(PADFUSE_S8);
    add_output(g, add_activation(g, 0, PADFUSE_ACT_TANH));
    add_with_values(g, PADFUSE_NODE_ADD, 1, false);
    require_fates(g, "rvr");

    g = with_image(PADFUSE_S8);
    x = add_plain(g, PADFUSE_NODE_DEQUANTISE, add_activation(g, 0, PADFUSE_ACT_TANH));
    add_quantise(g, x, PADFUSE_U8, (padfuse_quant){0.01F, 100});
    require_fates(g, "r11");
}

static void a_binary_node_of_one_tensor_is_a_table(void **state) {
    (void)state;
    for (int kind = PADFUSE_NODE_ADD; kind <= PADFUSE_NODE_DIVIDE; kind++)
        for (int64_t first = 1; first <= 2; first++) {
            graph *g = with_layer(convolution);
            add_sigmoid(g, 1);
            add_as(g, padfuse_node_binary((padfuse_node_kind)kind, first, 3 - first), 0.04F, 9);
            require_fates(g, "rr2");
        }
    // No table in front of the last is needed, though one has two readers.
    graph *g = with_image(PADFUSE_U8);
    const int64_t x = add_activation(g, 0, PADFUSE_ACT_LEAKY);
    add_binary(g, PADFUSE_NODE_MULTIPLY, x, add_sigmoid(g, x));
    require_fates(g, "2r2");
}

static void the_table_of_a_layer_joins_those_behind_it(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv out=9 kernel=3 act=silu act_quant=0.06:120 out_quant=0.03:10",
        "avgpool kernel=2 stride=1 act=tanh act_quant=0.02:120 out_quant=0.01:128",
        "maxpool kernel=2 stride=1 out_type=s8 out_quant=0.04:-9"};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        graph *g = with_layer(layers[i]);
        add_activation(g, 1, PADFUSE_ACT_HARDSWISH);
        require_fates(g, "r1");

        g = with_layer(layers[i]);
        add_binary(g, PADFUSE_NODE_MULTIPLY, 1, 1);
        require_fates(g, "rr");
    }
}

static void an_identity_does_no_work(void **state) {
    (void)state;
    graph *g = with_layer("maxpool kernel=2 stride=2");
    add_quantise(g, 1, PADFUSE_U8, g->data[1].quant);
    require_fates(g, "r1");

    g = with_layer(convolution);
    add_output(g, 1);
    add_activation(g, 1, PADFUSE_ACT_NONE);
    require_fates(g, "rvv");

    // There and back again.
    g = with_image(PADFUSE_U8);
    const int64_t x = add_quantise(g, 0, PADFUSE_S8, (padfuse_quant){0.05F, 3});
    add_quantise(g, x, PADFUSE_U8, g->data[0].quant);
    require_fates(g, "vv");
}

static void an_add_becomes_the_residual_of_a_convolution(void **state) {
    (void)state;
    static const char *const layers[] = {convolution, "conv out=35 kernel=1 act=relu6",
                                         "conv out=35 groups=35 kernel=3 pad=1 out_type=s8 "
                                         "out_quant=0.1:-7",
                                         "deconv out=35 kernel=3 pad=1 weights=u8"};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        for (int64_t first = 0; first < 2; first++) {
            graph *g = with_layer(layers[i]);
            const padfuse_node_kind kind = i % 2 ? PADFUSE_NODE_SUBTRACT : PADFUSE_NODE_ADD;
            const int64_t clamped = add_activation(g, 1, PADFUSE_ACT_CLAMP);
            const int64_t sum = add_as(
                g, padfuse_node_binary(kind, first * clamped, (1 - first) * clamped), 0.09F, 50);
            add_activation(g, sum, PADFUSE_ACT_RELU);
            require_fates(g, "r111");
        }
}

static void an_add_stays_where_the_bits_would_differ(void **state) {
    (void)state;
    graph *g = with_layer("conv out=35 kernel=1 requant=double");
    add_binary(g, PADFUSE_NODE_ADD, 0, 1);
    require_fates(g, "rr");

    g = with_layer("conv out=35 kernel=1 act=silu act_quant=0.06:120");
    add_binary(g, PADFUSE_NODE_ADD, 0, 1);
    require_fates(g, "rr");

    g = with_layer("conv out=35 kernel=9,6");
    add_binary(g, PADFUSE_NODE_ADD, 0, 1);
    require_fates(g, "rr");

    // The bytes stay as they are, but count from another zero point than the layer's.
    g = with_layer("conv out=35 kernel=1 out_quant=0.25:100");
    padfuse_node shift = padfuse_node_init(PADFUSE_NODE_ADD, 1);
    shift.values = graph_list(g, &(float){1}, sizeof(float));
    shift.value_count = 1;
    add_binary(g, PADFUSE_NODE_ADD, add_as(g, shift, 0.25F, 96), 0);
    require_fates(g, "r1r");
}

static void nothing_is_folded_into_float_results(void **state) {
    (void)state;
    graph *g = with_image(PADFUSE_U8);
    add_layer(g, 0, "conv out=8 kernel=1 out_type=f32");
    add_activation(g, 1, PADFUSE_ACT_RELU);
    require_fates(g, "rr");
}

static void a_pad_goes_into_the_window_behind_it(void **state) {
    (void)state;
    static const char *const windows[] = {"conv out=4 kernel=3 stride=2",
                                          "maxpool kernel=3 stride=2", "avgpool kernel=2 stride=1"};
    for (padfuse_border border = 0; border <= PADFUSE_BORDER_CONSTANT; border++)
        for (size_t i = 0; i < 2 * COUNT_OF(windows); i++) {
            graph *g = with_image(PADFUSE_S8);
            padfuse_desc desc = desc_for(g, 0, windows[i / 2]);
            // The window may read its input by another zero point than the pad's.
            desc.in_quant.zero_point = desc.out_quant.zero_point += i % 2 ? 15 : 0;
            add_desc(g, add_node(g, pad_node(g, 0, 2, border)), desc);
            require_fates(g, "2r");
        }
    graph *g = with_image(PADFUSE_S8);
    padfuse_desc desc = desc_for(g, 0, "conv out=4 kernel=3 pad=1");
    desc.in_quant.zero_point++;
    add_desc(g, add_node(g, pad_node(g, 0, 1, PADFUSE_BORDER_ZERO)), desc);
    require_fates(g, "rr");
}

static void ports_quantise_and_dequantise(void **state) {
    (void)state;
    graph *g = with_image(PADFUSE_F32);
    const int64_t x = add_quantise(g, 0, PADFUSE_U8, (padfuse_quant){0.01F, 128});
    add_plain(g, PADFUSE_NODE_DEQUANTISE, add_activation(g, x, PADFUSE_ACT_RELU));
    require_fates(g, "004r");

    // The floats are needed too.
    g = with_image(PADFUSE_F32);
    add_plain(g, PADFUSE_NODE_DEQUANTISE,
              add_quantise(g, 0, PADFUSE_U8, (padfuse_quant){0.01F, 128}));
    ADD_CONCAT(g, 2, 0);
    require_fates(g, "rrv");
}

static size_t steps_of_concatenation(const char *second, bool has_table) {
    graph *g = with_layer(convolution);
    const int64_t layer = add_layer(g, 0, "%s", second);
    add_output(g, ADD_CONCAT(g, 1, has_table ? add_sigmoid(g, layer) : layer));
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    verify_network(&rig, 2);
    network_plan(&rig, (run_options){.band_rows = PADFUSE_NO_BANDS});
    const size_t steps = rig.info->step_count;
    network_close(&rig);
    graph_free(g);
    return steps;
}

static void a_concatenation_has_a_table_only_where_it_must(void **state) {
    (void)state;
    static const char other[] = "conv out=3 kernel=1 out_quant=0.04:30";
    assert_int_equal(steps_of_concatenation(convolution, false), 2);
    assert_int_equal(steps_of_concatenation(other, false), 3);
    assert_int_equal(steps_of_concatenation(other, true), 3);
}

static void a_table_and_a_residual_work_in_place(void **state) {
    (void)state;
    graph *g = with_layer(convolution);
    const int64_t silu = add_binary(g, PADFUSE_NODE_MULTIPLY, 1, add_sigmoid(g, 1));
    const int64_t inner = add_layer(g, silu, "conv out=8 kernel=1");
    const int64_t sum =
        add_binary(g, PADFUSE_NODE_ADD, silu, add_layer(g, inner, "conv out=35 kernel=1"));
    add_output(g, add_layer(g, sum, "maxpool kernel=2 stride=2"));
    network_rig rig;
    network_open(&rig, g, options_for(PADFUSE_ISA_AUTO));
    verify_network(&rig, 0);
    assert_string_equal(node_info(&rig, 2)->kernel, "table");
    assert_int_equal(node_info(&rig, silu)->offset, node_info(&rig, 1)->offset);
    assert_int_equal(node_info(&rig, sum)->offset, node_info(&rig, 1)->offset);
    assert_int_not_equal(node_info(&rig, inner)->offset, node_info(&rig, 1)->offset);
    network_close(&rig);
    graph_free(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_clamp_becomes_the_bounds_of_what_is_before_it),
        GRAPH_TEST(a_clamp_stays_if_it_rescales_or_its_input_is_needed),
        GRAPH_TEST(functions_of_one_value_become_one_table),
        GRAPH_TEST(a_binary_node_of_one_tensor_is_a_table),
        GRAPH_TEST(the_table_of_a_layer_joins_those_behind_it),
        GRAPH_TEST(an_identity_does_no_work),
        GRAPH_TEST(an_add_becomes_the_residual_of_a_convolution),
        GRAPH_TEST(an_add_stays_where_the_bits_would_differ),
        GRAPH_TEST(nothing_is_folded_into_float_results),
        GRAPH_TEST(a_pad_goes_into_the_window_behind_it),
        GRAPH_TEST(ports_quantise_and_dequantise),
        GRAPH_TEST(a_concatenation_has_a_table_only_where_it_must),
        GRAPH_TEST(a_table_and_a_residual_work_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
