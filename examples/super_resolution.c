// The arena that Real-ESRGAN's compact network needs for ever taller images. It plans, and runs
// nothing.
#include <padfuse_network.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS = 18, WIDE = 64, SCALE = 4, COLUMNS = 1920 };
static float filters[LAYERS][WIDE * WIDE * 9];

static void check(padfuse_status status) {
    if (status.code != PADFUSE_OK)
        exit(fprintf(stderr, "%s\n", status.message) != 0);
}

static padfuse_network *create_network(void) {
    const float slope = 0.25F;
    padfuse_desc descs[LAYERS];
    padfuse_weights weights[LAYERS];
    padfuse_node nodes[2 * LAYERS + 4] = {padfuse_node_input(2, 3)};
    int last = 0;
    for (int i = 0; i < LAYERS; i++, last += 2) {
        const int is_last = i == LAYERS - 1;
        descs[i] = padfuse_desc_init(PADFUSE_CONV, 2);
        descs[i].in_channels = i == 0 ? 3 : WIDE;
        descs[i].out_channels = is_last ? 3 * SCALE * SCALE : WIDE;
        descs[i].kernel[0] = descs[i].kernel[1] = 3;
        descs[i].pad_rule[0] = descs[i].pad_rule[1] = PADFUSE_PAD_SAME;
        for (int j = 0; j < WIDE * WIDE * 9; j++) // as varied as learned weights
            filters[i][j] = (float)(j % 101) / 1000;
        weights[i] = padfuse_weights_init(PADFUSE_WEIGHTS_OIHW, filters[i], NULL);
        nodes[last + 1] = padfuse_node_layer(last, &descs[i], &weights[i]);
        padfuse_node *after = &nodes[last + 2];
        *after =
            padfuse_node_init(is_last ? PADFUSE_NODE_DEPTH_TO_SPACE : PADFUSE_NODE_PRELU, last + 1);
        after->values = is_last ? NULL : &slope;
        after->value_count = !is_last;
        after->block = is_last ? SCALE : 0;
    }
    nodes[last + 1] = padfuse_node_init(PADFUSE_NODE_RESIZE, 0);
    nodes[last + 1].scales[0] = nodes[last + 1].scales[1] = SCALE;
    nodes[last + 2] = padfuse_node_binary(PADFUSE_NODE_ADD, last, last + 1);
    nodes[last + 3] = padfuse_node_output(last + 2);
    padfuse_network *network = NULL;
    check(padfuse_network_create(nodes, (size_t)last + 4, NULL, &network, NULL));
    return network;
}

static size_t arena_mebibytes(const padfuse_network *network, int64_t rows, size_t workers,
                              int64_t band_rows) {
    padfuse_network_plan_options options = padfuse_network_plan_options_init();
    options.input_layouts = options.output_layouts = &(padfuse_layout){PADFUSE_CHANNELS_FIRST};
    options.workers = workers;
    options.band_rows = band_rows;
    padfuse_network_plan *plan = NULL;
    check(padfuse_network_plan_create(network, &(padfuse_shape){1, {rows, COLUMNS}, 3}, &options,
                                      &plan, NULL));
    const size_t size = padfuse_network_plan_get_info(plan)->arena_size;
    padfuse_network_plan_destroy(plan);
    return size >> 20;
}

int main(void) {
    padfuse_network *network = create_network();
    puts("rows, then MiB: whole tensors, default, two workers, two workers in bands of 8");
    for (int rows = 270; rows <= 1080; rows *= 2)
        printf("%4d %5zu %5zu %5zu %5zu\n", rows,
               arena_mebibytes(network, rows, 1, PADFUSE_NO_BANDS),
               arena_mebibytes(network, rows, 1, 0), arena_mebibytes(network, rows, 2, 0),
               arena_mebibytes(network, rows, 2, 8));
    const int grows = arena_mebibytes(network, 1080, 1, 8) > arena_mebibytes(network, 540, 1, 8);
    padfuse_network_destroy(network);
    return grows;
}
