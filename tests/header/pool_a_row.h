/* One small use of padfuse.h, valid in every language that the header is. */
#ifndef PADFUSE_TESTS_POOL_A_ROW_H
#define PADFUSE_TESTS_POOL_A_ROW_H

#include "padfuse.h"

static int pools_a_row(void) {
    static char workspace[1 << 20];
    const float input[3] = {1, 5, 2};
    float output = 0;
    const padfuse_shape shape = {1, {3, 0, 0}, 1};
    const padfuse_plan_options options = padfuse_plan_options_init();
    const padfuse_buffers buffers =
        padfuse_buffers_init(input, &output, workspace, sizeof workspace);
    padfuse_desc desc = padfuse_desc_init(PADFUSE_MAXPOOL, 1);
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    desc.adaptive_size[0] = 1;

    const int has_run = padfuse_operator_create(&desc, NULL, &op).code == PADFUSE_OK &&
                        padfuse_plan_create(op, &shape, &options, &plan).code == PADFUSE_OK &&
                        padfuse_run(plan, &buffers).code == PADFUSE_OK;
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    return has_run && output == 5;
}

#endif
