// MobileNetV2's inverted-residual block as a network, and what its plan made of each node.
#include <padfuse_network.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 112, THIN = 24, WIDE = 144, NODES = 6 };
static float image[THIN * SIDE * SIDE], result[THIN * SIDE * SIDE], filters[3][THIN * WIDE];

static void check(padfuse_status status) {
    if (status.code != PADFUSE_OK)
        exit(fprintf(stderr, "%s\n", status.message) != 0);
}

int main(void) {
    const int64_t channels[] = {THIN, WIDE, WIDE, THIN};
    padfuse_desc descs[3];
    padfuse_weights weights[3];
    padfuse_node nodes[NODES] = {padfuse_node_input(2, THIN)};
    for (int i = 0; i < 3; i++) { // expand, depthwise, project
        descs[i] = padfuse_desc_init(PADFUSE_CONV, 2);
        descs[i].in_channels = channels[i];
        descs[i].out_channels = channels[i + 1];
        descs[i].groups = i == 1 ? WIDE : 1;
        descs[i].kernel[0] = descs[i].kernel[1] = i == 1 ? 3 : 1;
        descs[i].pad_rule[0] = descs[i].pad_rule[1] = PADFUSE_PAD_SAME;
        descs[i].activation = i < 2 ? PADFUSE_ACT_RELU6 : PADFUSE_ACT_NONE;
        filters[i][i == 1 ? 4 : 0] = 1; // so that the block doubles channel 0
        weights[i] = padfuse_weights_init(PADFUSE_WEIGHTS_OIHW, filters[i], NULL);
        nodes[i + 1] = padfuse_node_layer(i, &descs[i], &weights[i]);
    }
    nodes[4] = padfuse_node_binary(PADFUSE_NODE_ADD, 3, 0);
    nodes[5] = padfuse_node_output(4);

    padfuse_network *network = NULL;
    padfuse_network_plan *plan = NULL;
    padfuse_network_plan_options options = padfuse_network_plan_options_init();
    options.input_layouts = options.output_layouts = &(padfuse_layout){PADFUSE_CHANNELS_FIRST};
    const padfuse_shape shape = {1, {SIDE, SIDE}, THIN};
    check(padfuse_network_create(nodes, NODES, NULL, &network, NULL));
    check(padfuse_network_plan_create(network, &shape, &options, &plan, NULL));
    for (int n = 0; n < NODES; n++) {
        const padfuse_node_info *node = padfuse_network_plan_get_node(plan, n);
        printf("node %d: step %d, bands of %d rows, %s\n", n, (int)node->step, (int)node->band_rows,
               node->fate == PADFUSE_FATE_FOLDED ? "folded" : node->kernel);
    }

    image[SIDE + 1] = 2.5F;
    const size_t size = padfuse_network_plan_get_info(plan)->arena_size;
    const void *input = image;
    void *output = result;
    const padfuse_network_buffers buffers =
        padfuse_network_buffers_init(&input, &output, malloc(size), size);
    check(padfuse_network_run(plan, &buffers));
    free(buffers.arena);
    padfuse_network_plan_destroy(plan);
    padfuse_network_destroy(network);
    return result[SIDE + 1] != 5;
}
