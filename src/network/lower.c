// Turns each node into operations, unless it can be folded into one that there is already.
#include "network/fold.h"
#include "network/roots.h"

typedef struct {
    pf_draft *draft;
    padfuse_network *network;
    int32_t *spare_inputs;
    int32_t input_count, output_count;
    // The node that is being lowered:
    int32_t index;
    const pf_draft_node *own;
    const padfuse_node *node;
    int32_t result; // the operation that gives its tensor so far, at first that of its input
} lowering;

static const pf_epilogue no_activation = {.min = -INFINITY, .max = INFINITY};

static int32_t *take_inputs(lowering *l, int32_t count) {
    l->spare_inputs += count;
    return l->spare_inputs - count;
}

// Its first input is the result so far, and it becomes the result.
static pf_op *append(lowering *l, const pf_op_kind *kind, int32_t input_count) {
    const int32_t index = l->network->op_count++;
    pf_op *op = &l->network->ops[index];
    *op = (pf_op){.kind = kind,
                  .inputs = take_inputs(l, input_count),
                  .input_count = input_count,
                  .tensor = l->own->tensor,
                  .epilogue = no_activation,
                  .root = index,
                  .node = l->index,
                  .last_node = PF_NONE,
                  .folded_into = PF_NONE};
    if (input_count > 0)
        op->inputs[0] = l->result;
    l->draft->ops[index].readers = 1;
    l->result = index;
    return op;
}

static pf_op *append_elementwise(lowering *l, pf_arithmetic arithmetic, int32_t input_count) {
    pf_op *op = append(l, &pf_elementwise_kind, input_count);
    op->elementwise = (pf_elementwise_parameters){.arithmetic = arithmetic, .convolution = PF_NONE};
    return op;
}

static void append_slice(lowering *l, int32_t whole, int64_t first_channel) {
    l->result = whole;
    pf_op *op = append(l, &pf_view_kind, 1);
    op->root = whole;
    op->first_channel = first_channel;
}

// With no values, it is `otherwise` for all the channels.
static padfuse_status copy_constant(const lowering *l, const float *values, int64_t count,
                                    float otherwise, pf_constant *copy) {
    copy->count = values != NULL ? count : 1;
    PF_TRY_TAKE(copy->values, &l->network->heap, copy->count);
    memcpy(copy->values, values != NULL ? values : &otherwise, (size_t)copy->count * sizeof(float));
    return pf_ok();
}

static padfuse_status copy_values(const lowering *l, pf_constant *copy) {
    return copy_constant(l, l->node->values, (int64_t)l->node->value_count, 0, copy);
}

// Adding -0 changes nothing, not even the sign of a zero.
static padfuse_status copy_affine(const lowering *l, const float *scale, const float *shift,
                                  int64_t count, pf_affine *map) {
    PF_TRY(copy_constant(l, scale, count, 1, &map->scale));
    return copy_constant(l, shift, count, -0.0F, &map->shift);
}

static padfuse_status lower_affine(lowering *l, pf_affine map) {
    bool is_folded = false;
    PF_TRY(pf_fold_affine(l->draft, l->result, map, &is_folded));
    if (!is_folded) {
        pf_elementwise_parameters *own = &append_elementwise(l, PF_AFFINE, 1)->elementwise;
        own->constants[0] = map.scale;
        own->constants[1] = map.shift;
        own->is_norm = l->node->kind == PADFUSE_NODE_BATCH_NORM;
    }
    return pf_ok();
}

static void lower_activation(lowering *l, const padfuse_desc *desc) {
    const pf_epilogue activation = pf_make_epilogue(desc);
    if (!pf_fold_activation(l->draft, l->result, &activation))
        append_elementwise(l, PF_COPY, 1)->epilogue = activation;
}

// A band cannot reach the far end of its input, but a pad can be given both ends in turn.
static padfuse_status wrap_rows(lowering *l, pf_layer_parameters *layer) {
    const padfuse_desc *desc = &layer->desc;
    layer->has_wrapped_input = desc->border[0] == PADFUSE_BORDER_CIRCULAR &&
                               (desc->pad_rule[0] > PADFUSE_PAD_VALID || desc->pad_before[0] > 0 ||
                                desc->pad_after[0] > 0);
    if (!layer->has_wrapped_input)
        return pf_ok();
    const pf_tensor_type input = l->network->ops[l->result].tensor;
    pf_op *op = append(l, &pf_pad_kind, 1);
    op->tensor = input;
    PF_TRY_TAKE(op->pad, &l->network->heap, 1);
    op->pad->window = desc;
    op->pad->axes[pf_axis_of(desc->rank, 0)].border = PADFUSE_BORDER_CIRCULAR;
    return pf_ok();
}

static padfuse_status lower_layer(lowering *l, const padfuse_desc *desc) {
    pf_layer_parameters *layer = NULL;
    PF_TRY_TAKE(layer, &l->network->heap, 1);
    memcpy(&layer->desc, desc, sizeof *desc);
    layer->truncates = l->node->truncates;
    for (int axis = 0; axis < desc->rank; axis++)
        layer->overhangs_zeros[axis] = desc->border[axis] == PADFUSE_BORDER_ZERO;
    layer->weights = l->node->weights;
    layer->shares_weights = l->own->shares_weights;
    layer->drops_bias = l->own->drops_bias && !pf_is_quantised(desc);
    pf_op *pad = &l->network->ops[l->result];
    if (pad->kind == &pf_pad_kind && pf_fold_pad(pad, &l->network->ops[pad->inputs[0]], layer)) {
        pad->folded_into = l->index;
        l->result = pad->inputs[0];
    }
    PF_TRY(wrap_rows(l, layer));
    append(l, &pf_layer_kind, 1)->layer = layer;
    if (layer->drops_bias && layer->weights->bias != NULL) {
        pf_affine bias;
        PF_TRY(copy_affine(l, NULL, layer->weights->bias, desc->out_channels, &bias));
        PF_TRY(lower_affine(l, bias));
    }
    if (pf_is_better_apart(desc->activation))
        lower_activation(l, desc);
    else
        l->network->ops[l->result].epilogue = pf_make_epilogue(desc);
    return pf_ok();
}

static padfuse_status lower_mean(lowering *l) {
    padfuse_desc desc = padfuse_desc_init(PADFUSE_AVGPOOL, l->own->tensor.rank);
    for (int axis = 0; axis < desc.rank; axis++)
        desc.adaptive_size[axis] = 1;
    return lower_layer(l, &desc);
}

static padfuse_status lower_pad(lowering *l) {
    const padfuse_node *node = l->node;
    pf_op *op = append(l, &pf_pad_kind, 1);
    PF_TRY_TAKE(op->pad, &l->network->heap, 1);
    op->pad->channels_before = node->channels_before;
    op->pad->value = node->border_value;
    for (int axis = 0; axis < op->tensor.rank; axis++)
        op->pad->axes[pf_axis_of(op->tensor.rank, axis)] =
            (pf_axis){.before = node->pad_before[axis],
                      .after = node->pad_after[axis],
                      .border = node->border[axis]};
    return pf_ok();
}

// A quotient becomes a product only where the weights or a norm round anyway.
static padfuse_status lower_division(lowering *l) {
    pf_affine map;
    bool is_folded = false;
    if (!l->node->values_first) {
        PF_TRY(copy_affine(l, l->node->values, NULL, (int64_t)l->node->value_count, &map));
        for (int64_t c = 0; c < map.scale.count; c++)
            map.scale.values[c] = 1 / map.scale.values[c];
        PF_TRY(pf_fold_affine(l->draft, l->result, map, &is_folded));
    }
    if (is_folded)
        return pf_ok();
    pf_elementwise_parameters *own = &append_elementwise(l, PF_DIVIDE, 1)->elementwise;
    own->swaps = l->node->values_first;
    return copy_values(l, &own->constants[0]);
}

static padfuse_status lower_binary(lowering *l, pf_arithmetic arithmetic) {
    const padfuse_node *node = l->node;
    if (node->other != PADFUSE_NO_NODE) {
        pf_op *op = append_elementwise(l, arithmetic, 2);
        op->inputs[1] = l->network->node_ops[node->other];
        if (arithmetic == PF_ADD)
            pf_offer_residual(l->draft, op);
        return pf_ok();
    }
    if (arithmetic == PF_DIVIDE)
        return lower_division(l);
    const bool scales = arithmetic == PF_MULTIPLY;
    pf_affine map;
    PF_TRY(copy_affine(l, scales ? node->values : NULL, scales ? NULL : node->values,
                       (int64_t)node->value_count, &map));
    const pf_constant negated = node->values_first ? map.scale : map.shift;
    for (int64_t c = 0; c < negated.count && arithmetic == PF_SUBTRACT; c++)
        negated.values[c] = -negated.values[c];
    return lower_affine(l, map);
}

static padfuse_status lower_hard_sigmoid(lowering *l) {
    pf_affine map;
    PF_TRY(copy_affine(l, &l->node->alpha, &l->node->beta, 1, &map));
    PF_TRY(lower_affine(l, map));
    lower_activation(l, &(padfuse_desc){.activation = PADFUSE_ACT_CLAMP, .clamp_max = 1});
    return pf_ok();
}

static padfuse_status lower_batch_norm(lowering *l) {
    const padfuse_node *node = l->node;
    const int64_t channels = l->own->tensor.channels;
    pf_affine map;
    PF_TRY(copy_affine(l, node->variance, node->mean, channels, &map));
    for (int64_t c = 0; c < channels; c++) {
        const double scale = (node->scale != NULL ? node->scale[c] : 1) /
                             sqrt((double)node->variance[c] + node->epsilon);
        map.scale.values[c] = (float)scale;
        map.shift.values[c] = (float)((node->bias != NULL ? node->bias[c] : 0) -
                                      (double)node->mean[c] * map.scale.values[c]);
    }
    return lower_affine(l, map);
}

static padfuse_status lower_image_norm(lowering *l) {
    const int32_t input = l->result;
    const int64_t channels = l->own->tensor.channels;
    append(l, &pf_moments_kind, 1)->tensor = (pf_tensor_type){1, PADFUSE_F32, 2 * channels};
    pf_op *op = append(l, &pf_statistics_kind, 1);
    const int32_t statistics = l->result;
    op->tensor.channels = 2 * channels;
    PF_TRY_TAKE(op->norm, &l->network->heap, 1);
    op->norm->groups = l->node->kind == PADFUSE_NODE_GROUP_NORM ? l->node->groups : channels;
    op->norm->epsilon = l->node->epsilon;
    PF_TRY(copy_affine(l, l->node->scale, l->node->bias, channels, &op->norm->affine));
    append_slice(l, statistics, 0);
    append_slice(l, statistics, channels);
    int32_t *operands = append_elementwise(l, PF_AFFINE, 3)->inputs;
    operands[0] = input;
    operands[1] = statistics + 1;
    operands[2] = statistics + 2;
    return pf_ok();
}

static void lower_resize(lowering *l) {
    const padfuse_node *node = l->node;
    pf_op *op = append(l, &pf_resize_kind, (int32_t)pf_count_reads(node));
    if (node->other != PADFUSE_NO_NODE)
        op->inputs[1] = l->network->node_ops[node->other];
    op->resize = (pf_resize_parameters){.interpolation = node->interpolation,
                                        .coordinates = node->coordinates};
    memcpy(op->resize.scales, node->scales, sizeof node->scales);
    memcpy(op->resize.sizes, node->sizes, sizeof node->sizes);
}

// A tensor lies in one root only, so one that is part of another already is copied, by an empty
// pad, which takes any type.
static padfuse_status copy_part(lowering *l, int32_t *part) {
    l->result = *part;
    pf_op *copy = append(l, &pf_pad_kind, 1);
    copy->tensor = l->network->ops[*part].tensor;
    *part = l->result;
    PF_TRY_TAKE(copy->pad, &l->network->heap, 1);
    return pf_ok();
}

// The concatenation is appended before any copies, so that it can be their root.
static padfuse_status lower_concat(lowering *l) {
    pf_op *ops = l->network->ops;
    const int32_t count = (int32_t)l->node->input_count;
    int32_t *parts = append(l, &pf_view_kind, count)->inputs;
    const int32_t whole = l->result;
    for (int32_t i = 0; i < count; i++)
        parts[i] = l->network->node_ops[l->node->inputs[i]];
    int64_t channel = 0;
    for (int32_t i = 0, together = 0; i < count; i += together) {
        together = pf_count_whole_root(ops, parts + i, count - i);
        if (together == 0) {
            PF_TRY(copy_part(l, &parts[i]));
            together = 1;
        }
        pf_op *root = &ops[pf_find_root(ops, parts[i])];
        root->root = whole;
        root->first_channel = channel;
        channel += root->tensor.channels;
    }
    l->result = whole;
    return pf_ok();
}

static padfuse_status lower_node(lowering *l) {
    const padfuse_node *node = l->node;
    switch (node->kind) {
    case PADFUSE_NODE_INPUT:
        append(l, &pf_input_kind, 0)->port = l->input_count++;
        l->draft->ops[l->result].is_deferred = true;
        break;
    case PADFUSE_NODE_OUTPUT: append(l, &pf_output_kind, 1)->port = l->output_count++; break;
    case PADFUSE_NODE_LAYER: return lower_layer(l, l->own->desc);
    case PADFUSE_NODE_PAD: return lower_pad(l);
    case PADFUSE_NODE_ADD: return lower_binary(l, PF_ADD);
    case PADFUSE_NODE_SUBTRACT: return lower_binary(l, PF_SUBTRACT);
    case PADFUSE_NODE_MULTIPLY: return lower_binary(l, PF_MULTIPLY);
    case PADFUSE_NODE_DIVIDE: return lower_binary(l, PF_DIVIDE);
    case PADFUSE_NODE_ACTIVATION: {
        const padfuse_desc desc = pf_activation_of(node);
        lower_activation(l, &desc);
        break;
    }
    case PADFUSE_NODE_HARD_SIGMOID: return lower_hard_sigmoid(l);
    case PADFUSE_NODE_PRELU:
        return copy_values(l, &append_elementwise(l, PF_PRELU, 1)->elementwise.constants[0]);
    case PADFUSE_NODE_BATCH_NORM: return lower_batch_norm(l);
    case PADFUSE_NODE_INSTANCE_NORM:
    case PADFUSE_NODE_GROUP_NORM: return lower_image_norm(l);
    case PADFUSE_NODE_MEAN: return lower_mean(l);
    case PADFUSE_NODE_RESIZE: lower_resize(l); break;
    case PADFUSE_NODE_CONCAT: return lower_concat(l);
    case PADFUSE_NODE_SPLIT:
    case PADFUSE_NODE_SLICE: append_slice(l, l->result, node->first_channel); break;
    default:
        append(l, &pf_depth_to_space_kind, 1)->blocks =
            (pf_block_parameters){node->block, node->block_order};
    }
    return pf_ok();
}

// Sizes the arrays for the most that the nodes can become.
static padfuse_status reserve(lowering *l) {
    padfuse_network *network = l->network;
    int64_t ops = 0;
    int64_t inputs = 0;
    for (const pf_draft_node *own = l->draft->nodes; own != l->draft->nodes + network->node_count;
         own++) {
        const padfuse_node_kind kind = own->node.kind;
        const bool is_image_norm =
            kind == PADFUSE_NODE_INSTANCE_NORM || kind == PADFUSE_NODE_GROUP_NORM;
        const int64_t most = is_image_norm                ? 5
                             : kind == PADFUSE_NODE_LAYER ? 4
                                                          : 1 + (int64_t)own->node.input_count;
        ops += most;
        inputs += 2 * most;
    }
    PF_TRY_TAKE(network->ops, &l->draft->scratch, ops);
    PF_TRY_TAKE(l->draft->ops, &l->draft->scratch, ops);
    PF_TRY_TAKE(l->spare_inputs, &network->heap, inputs);
    PF_TRY_TAKE(network->node_ops, &network->heap, network->node_count);
    return pf_ok();
}

padfuse_status pf_lower_nodes(pf_draft *draft) {
    padfuse_network *network = draft->network;
    lowering l = {.draft = draft, .network = network};
    PF_TRY(reserve(&l));
    for (l.index = 0; l.index < network->node_count; l.index++) {
        l.own = &draft->nodes[l.index];
        l.node = &l.own->node;
        network->node_ops[l.index] = PF_NONE;
        if (!l.own->is_live)
            continue;
        draft->failed_node = l.index;
        l.result = l.node->input != PADFUSE_NO_NODE ? network->node_ops[l.node->input] : PF_NONE;
        PF_TRY(lower_node(&l));
        network->node_ops[l.index] = l.result;
        network->ops[l.result].last_node = l.index;
        draft->ops[l.result].readers = l.own->readers;
    }
    draft->failed_node = PADFUSE_NO_NODE;
    for (int32_t i = 0; i < network->op_count; i++)
        pf_find_root(network->ops, i);
    return pf_ok();
}
