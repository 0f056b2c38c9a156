#include "every_kind.h"

#include "nodes.h"

graph *graph_of_every_kind(void) {
    graph *g = graph_new(1);
    add_image(g, 12, 6, 8);
    add_image(g, 1, 6, 8);
    add_input(g, PADFUSE_F32, 1, (padfuse_shape){1, {5}, 8});
    add_input(g, PADFUSE_S8, 2, (padfuse_shape){1, {12, 6}, 8});

    int64_t x = add_node(g, pad_node(g, IMAGE_INPUT, 1, PADFUSE_BORDER_CIRCULAR));
    const int64_t owner = add_layer(g, x, "conv out=8 kernel=3");
    x = add_binary(g, PADFUSE_NODE_ADD, owner, IMAGE_INPUT);
    x = add_activation(g, x, PADFUSE_ACT_RELU);
    x = add_node(g, pad_node(g, x, 1, PADFUSE_BORDER_REFLECT));
    x = add_sharing(g, x, owner, PADFUSE_ACT_NONE, true);
    x = add_norm(g, PADFUSE_NODE_BATCH_NORM, add_layer(g, x, "conv out=8 groups=8 kernel=3 pad=1"));
    x = add_with_values(g, PADFUSE_NODE_PRELU, x, true);
    x = add_with_values(g, PADFUSE_NODE_SUBTRACT, x, false);
    x = add_with_values(g, PADFUSE_NODE_DIVIDE, x, true);
    x = add_binary(g, PADFUSE_NODE_MULTIPLY, x, GATE_INPUT);
    const int64_t mean = add_plain(g, PADFUSE_NODE_MEAN, x);
    x = add_binary(g, PADFUSE_NODE_MULTIPLY, x, add_plain(g, PADFUSE_NODE_HARD_SIGMOID, mean));

    const int64_t half = add_split(g, x, 1, 2);
    const int64_t normalised = add_norm(g, PADFUSE_NODE_INSTANCE_NORM, add_slice(g, x, 1, 4));
    x = add_norm(g, PADFUSE_NODE_GROUP_NORM, ADD_CONCAT(g, half, normalised, half));
    x = add_layer(g, x, "maxpool kernel=2 stride=2");
    padfuse_node resize = padfuse_node_init(PADFUSE_NODE_RESIZE, x);
    resize.interpolation = PADFUSE_LINEAR;
    resize.scales[0] = resize.scales[1] = 1.5F;
    x = add_depth_to_space(g, add_node(g, resize), 2, PADFUSE_BLOCKS_CRD);
    x = add_node(g, pad_node(g, x, 1, PADFUSE_BORDER_CONSTANT));
    int64_t bytes = add_layer(g, BYTES_INPUT, "deconv out=3 kernel=3 stride=2");
    bytes = add_binary(g, PADFUSE_NODE_ADD, add_layer(g, bytes, "conv out=3 kernel=1"), bytes);
    bytes = add_quantise(g, bytes, PADFUSE_U8, (padfuse_quant){0.04F, 120});
    bytes = add_plain(g, PADFUSE_NODE_DEQUANTISE, bytes);
    add_output(g, x);
    add_output(g, bytes);
    return g;
}

int64_t first_of_kind(const graph *g, padfuse_node_kind kind) {
    for (int64_t node = 0; node < g->count; node++)
        if (g->nodes[node].kind == kind)
            return node;
    FAIL("the graph has no node of kind %d", (int)kind);
}
