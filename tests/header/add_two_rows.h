/* One small use of a network and of its stream, valid in every language that the headers are. */
#ifndef PADFUSE_TESTS_ADD_TWO_ROWS_H
#define PADFUSE_TESTS_ADD_TWO_ROWS_H

#include "padfuse_stream.h"

static int streams_the_sum(const padfuse_network *network, const padfuse_shape *chunks,
                           const void *const *inputs) {
    static char workspace[1 << 16];
    int64_t state[16];
    float sum = 0;
    void *const outputs[1] = {&sum};
    int64_t given = 0;
    const padfuse_stream_plan_options options = padfuse_stream_plan_options_init();
    padfuse_stream_plan *plan = NULL;
    padfuse_stream_plan_create(network, chunks, &options, &plan, NULL);
    const padfuse_stream stream =
        padfuse_stream_init(plan, state, sizeof state, workspace, sizeof workspace);
    const int has_run = padfuse_stream_reset(&stream).code == PADFUSE_OK &&
                        padfuse_stream_push(&stream, inputs, 1, outputs, &given).code == PADFUSE_OK;
    padfuse_stream_plan_destroy(plan);
    return has_run && given == 1 && sum == 11;
}

static int adds_two_rows(void) {
    static char arena[1 << 16];
    const float first[2] = {1, 5};
    const float second[2] = {10, 20};
    float sum[2] = {0, 0};
    const void *const inputs[2] = {first, second};
    void *const outputs[1] = {sum};
    const padfuse_shape shapes[2] = {{1, {2, 0, 0}, 1}, {1, {2, 0, 0}, 1}};
    const padfuse_node nodes[4] = {padfuse_node_input(1, 1), padfuse_node_input(1, 1),
                                   padfuse_node_binary(PADFUSE_NODE_ADD, 0, 1),
                                   padfuse_node_output(2)};
    const padfuse_network_options options = padfuse_network_options_init();
    const padfuse_network_plan_options planning = padfuse_network_plan_options_init();
    const padfuse_network_buffers buffers =
        padfuse_network_buffers_init(inputs, outputs, arena, sizeof arena);
    padfuse_network *network = NULL;
    padfuse_network_plan *plan = NULL;

    const int has_run =
        padfuse_network_create(nodes, 4, &options, &network, NULL).code == PADFUSE_OK &&
        padfuse_network_plan_create(network, shapes, &planning, &plan, NULL).code == PADFUSE_OK &&
        padfuse_network_run(plan, &buffers).code == PADFUSE_OK &&
        streams_the_sum(network, shapes, inputs);
    padfuse_network_plan_destroy(plan);
    padfuse_network_destroy(network);
    return has_run && sum[0] == 11 && sum[1] == 25;
}

#endif
