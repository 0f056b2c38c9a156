// Three layers in a row, with one workspace and two buffers that take turns.
#include <math.h>
#include <padfuse.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS = 3, SIDE = 32, COLOURS = 3, FEATURES = 16, TAPS = 3 * 3 };

static void check(padfuse_status status) {
    if (status.code != PADFUSE_OK) {
        fprintf(stderr, "%s\n", status.message);
        exit(1);
    }
}

static padfuse_desc window(padfuse_kind kind, int64_t kernel, int64_t stride) {
    padfuse_desc desc = padfuse_desc_init(kind, 2);
    for (int axis = 0; axis < 2; axis++) {
        desc.kernel[axis] = kernel;
        desc.stride[axis] = stride;
        desc.pad_rule[axis] = PADFUSE_PAD_SAME;
    }
    return desc;
}

static padfuse_desc convolution(void) {
    padfuse_desc desc = window(PADFUSE_CONV, 3, 1);
    desc.in_channels = COLOURS;
    desc.out_channels = FEATURES;
    desc.border[0] = desc.border[1] = PADFUSE_BORDER_REFLECT;
    desc.activation = PADFUSE_ACT_RELU;
    return desc;
}

static padfuse_desc max_pool(void) {
    return window(PADFUSE_MAXPOOL, 3, 2);
}

static padfuse_desc global_average(void) {
    padfuse_desc desc = padfuse_desc_init(PADFUSE_AVGPOOL, 2);
    desc.adaptive_size[0] = desc.adaptive_size[1] = 1;
    return desc;
}

static padfuse_desc (*const describe[LAYERS])(void) = {convolution, max_pool, global_average};

int main(void) {
    static float tensors[2][SIDE * SIDE * FEATURES];
    static float filters[FEATURES][TAPS * COLOURS];
    for (int i = 0; i < SIDE * SIDE * COLOURS; i++)
        tensors[0][i] = 1;
    for (int feature = 0; feature < FEATURES; feature++)
        for (int i = 0; i < TAPS * COLOURS; i++)
            filters[feature][i] = (float)feature;
    const padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, filters, NULL);

    padfuse_operator *ops[LAYERS];
    padfuse_plan *plans[LAYERS];
    padfuse_shape shape = {.batch = 1, .size = {SIDE, SIDE}, .channels = COLOURS};
    size_t workspace_size = 1;
    for (int i = 0; i < LAYERS; i++) {
        padfuse_desc desc = describe[i]();
        desc.input_hint = shape;
        check(padfuse_operator_create(&desc, desc.kind == PADFUSE_CONV ? &weights : NULL, &ops[i]));
        check(padfuse_plan_create(ops[i], &shape, NULL, &plans[i]));
        const padfuse_plan_info *info = padfuse_plan_get_info(plans[i]);
        shape = info->geometry.output;
        if (info->workspace_size > workspace_size)
            workspace_size = info->workspace_size;
    }

    // This loop is all that each inference repeats.
    void *workspace = malloc(workspace_size);
    for (int i = 0; i < LAYERS; i++) {
        const padfuse_buffers buffers =
            padfuse_buffers_init(tensors[i % 2], tensors[1 - i % 2], workspace, workspace_size);
        check(padfuse_run(plans[i], &buffers));
    }

    // A reflected border leaves a flat image flat, to its very edge.
    int wrong = 0;
    for (int feature = 0; feature < FEATURES; feature++) {
        const float value = tensors[LAYERS % 2][feature];
        printf("%g ", value);
        wrong += !(fabsf(value - (float)(feature * TAPS * COLOURS)) < 0.01F);
    }
    printf("\n");

    free(workspace);
    for (int i = 0; i < LAYERS; i++) {
        padfuse_plan_destroy(plans[i]);
        padfuse_operator_destroy(ops[i]);
    }
    return wrong != 0;
}
