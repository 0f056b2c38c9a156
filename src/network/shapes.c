#include "network/shapes.h"

static padfuse_status read_input_shape(pf_stage *stage, const padfuse_shape *given) {
    if (given->channels != stage->tensor.channels)
        return pf_invalid("channels: the input's must equal those of its node");
    if (given->batch < 0)
        return pf_invalid("batch: must be at least 0");
    for (int axis = 0; axis < stage->tensor.rank; axis++)
        if (given->size[axis] < 0)
            return pf_invalid("size: must be at least 0");
    stage->shape = *given;
    return pf_ok();
}

static padfuse_status check_size(int64_t bytes) {
    return pf_size_fits(bytes)
               ? pf_ok()
               : pf_too_large("size: the tensor is too large for the address space");
}

// An empty axis is given the strides of one pixel.
static padfuse_status lay_out_tensor(pf_stage *stage, int64_t root_channels) {
    const int rank = stage->tensor.rank;
    padfuse_shape *shape = &stage->shape;
    shape->channels = stage->tensor.channels;
    memset(shape->size + rank, 0, (size_t)(PADFUSE_MAX_RANK - rank) * sizeof *shape->size);
    int64_t stride = root_channels * pf_element_size(stage->tensor.type);
    for (int a = PF_X; a >= 0; a--) {
        const int given = a - pf_axis_of(rank, 0);
        stage->size[a] = a == PF_BATCH ? shape->batch : given >= 0 ? shape->size[given] : 1;
        if (stage->size[a] > PADFUSE_MAX_SIZE)
            return pf_too_large(a == PF_BATCH ? "batch: must be at most 2147483647"
                                              : "size: the tensor's would pass 2147483647");
        stage->stride[a] = (size_t)stride;
        stride = pf_size_mul(stride, pf_max(stage->size[a], 1));
    }
    return check_size(stride);
}

// An input that quantises is larger in the caller's memory than its own tensor.
static padfuse_status check_port_size(const pf_stage *stage) {
    const int64_t pixels = pf_size_mul(stage->size[PF_BATCH], pf_pixels_of_image(stage));
    const int64_t pixel = stage->tensor.channels * (int64_t)pf_port_element_size(stage);
    return check_size(pf_size_mul(pixels, pixel));
}

padfuse_status pf_shape_stage(pf_stage *stage, const padfuse_shape *given) {
    const pf_op *op = stage->op;
    if (op->kind == &pf_input_kind)
        PF_TRY(read_input_shape(stage, given));
    PF_TRY(op->kind->shape(stage));
    if (stage->streamed_rows != 0)
        stage->shape.size[0] = PF_NOMINAL_ROWS;
    PF_TRY(lay_out_tensor(stage, stage->network->ops[op->root].tensor.channels));
    return op->kind == &pf_input_kind ? check_port_size(stage) : pf_ok();
}

void pf_start_stages(const padfuse_network *network, pf_stage *stages) {
    for (int32_t i = 0; i < network->op_count; i++) {
        const pf_op *op = &network->ops[i];
        stages[i] = (pf_stage){.op = op,
                               .inputs = op->inputs,
                               .input_count = op->input_count,
                               .epilogue = op->epilogue,
                               .network = network,
                               .all = stages,
                               .tensor = op->tensor,
                               .kernel = op->kind->name,
                               .storage = op->root,
                               .first_use = network->op_count,
                               .step = PF_NONE};
    }
}

padfuse_status pf_shape_stages(const padfuse_network *network, const padfuse_shape *inputs,
                               pf_stage *stages, int64_t *failed_node) {
    pf_start_stages(network, stages);
    for (pf_stage *stage = stages; stage != stages + network->op_count; stage++) {
        const padfuse_status status = pf_shape_stage(
            stage, inputs + (stage->op->kind == &pf_input_kind ? stage->op->port : 0));
        if (status.code != PADFUSE_OK) {
            stage->shape = (padfuse_shape){0};
            *failed_node = stage->op->node;
            return status;
        }
    }
    return pf_ok();
}

static void fuse_residual(pf_stage *add) {
    const int32_t which = add->op->convolution;
    if (which == PF_NONE ||
        memcmp(pf_input_of(add, 0)->size, pf_input_of(add, 1)->size, sizeof add->size) != 0)
        return;
    const pf_stage *convolution = pf_input_of(add, which);
    add->fused_inputs[0] = convolution->inputs[0];
    add->fused_inputs[1] = add->inputs[1 - which];
    add->inputs = add->fused_inputs;
    add->op = convolution->op;
    add->epilogue.residual = true;
}

void pf_link_stages(const padfuse_network *network, pf_stage *stages) {
    for (int32_t i = network->op_count - 1; i >= 0; i--) {
        pf_stage *stage = &stages[i];
        stage->is_live =
            (stage->readers > 0 || stage->op->kind == &pf_output_kind) && !pf_is_empty(stage);
        if (!stage->is_live)
            continue;
        fuse_residual(stage);
        for (int32_t j = 0; j < stage->input_count; j++) {
            pf_stage *input = &stages[stage->inputs[j]];
            if (input->readers++ == 0)
                input->last_reader = i;
        }
    }
}

// A root that is not live itself is still used where it stands, since its band is kept there.
void pf_find_uses(pf_stage *stages, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        pf_stage *stage = &stages[i];
        pf_stage *root = &stages[stage->storage];
        if (root != stage)
            root->has_views = stage->has_views = true;
        if (!stage->is_live)
            continue;
        root->first_use = (int32_t)pf_min(root->first_use, pf_min(i, stage->storage));
        root->last_use =
            (int32_t)pf_max(root->last_use, pf_max(stage->last_reader, pf_max(i, stage->storage)));
    }
}

padfuse_status pf_prepare_stage(pf_stage *stage) {
    const pf_op_kind *kind = stage->op->kind;
    stage->reach = (pf_reach){.scale = 1};
    stage->grain = 1;
    stage->cycles = kind->cycles(stage);
    if (kind->prepare != NULL)
        PF_TRY(kind->prepare(stage));
    if (stage->units == 0)
        stage->units = stage->size[PF_BATCH] * pf_ceil_div(pf_rows_of(stage), stage->grain);
    return pf_ok();
}

padfuse_status pf_check_layouts(const padfuse_network *network, const padfuse_layout *inputs,
                                const padfuse_layout *outputs) {
    for (int32_t i = 0; i < network->input_count && inputs != NULL; i++)
        if ((unsigned)inputs[i] > PADFUSE_CHANNELS_FIRST)
            return pf_invalid("input_layouts: must be channels-last or channels-first");
    for (int32_t i = 0; i < network->output_count && outputs != NULL; i++)
        if ((unsigned)outputs[i] > PADFUSE_CHANNELS_FIRST)
            return pf_invalid("output_layouts: must be channels-last or channels-first");
    return pf_ok();
}
