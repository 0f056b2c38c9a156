// Gives a unit's operations their types and scales, once its reader has described them as it would
// in float32.
#include "reader.h"

#include <float.h>
#include <math.h>

enum { UNSIGNED_OFFSET = 128 };

typedef struct {
    padfuse_type type;
    padfuse_quant quant; // unset unless the type has 8 bits
} encoding;

static encoding encoding_of(const graph *g, int value) {
    return (encoding){(padfuse_type)g->values[value].type, quant_of(&g->values[value])};
}

static bool is_same_encoding(encoding a, encoding b) {
    return a.type == b.type && is_same_quant(a.quant, b.quant);
}

// Whether the list has one number, or one for each output channel.
static bool suits_outputs(const tensor_view *list, int64_t given_axis, const padfuse_desc *desc) {
    const int axis = desc->kind == PADFUSE_DECONV ? 1 : 0;
    return list->count == 1 ||
           (list->dim_count == 1 && list->dims[0] == desc->out_channels &&
            (given_axis == axis || given_axis == axis - FIRST_AXIS_DIM - desc->rank));
}

static bool is_all_zeros(const tensor_view *list) {
    for (size_t i = 0; i < list->size; i++)
        if (((const char *)list->data)[i] != 0)
            return false;
    return true;
}

// An absent list is one 0.
static bool read_zero_points(const graph *g, const quantiser *q, tensor_view *zero_points) {
    *zero_points = (tensor_view){.count = 1};
    return q->zero_point == NONE || read_constant(g, q->zero_point, zero_points);
}

static const char *encode_filters(const reader *r, operation *op, tensor_view *scales) {
    const quantiser *q = &r->node->filters;
    const graph_value *filters = &r->graph->values[op->constants[FIELD_WEIGHTS]];
    tensor_view zero_points;
    *scales = (tensor_view){.count = 1};
    if (!is_8bit(filters) || !read_zero_points(r->graph, q, &zero_points) ||
        (q->scale != NONE && !constant_floats(r->graph, q->scale, scales)) ||
        !suits_outputs(scales, q->axis, &op->desc) ||
        !suits_outputs(&zero_points, q->axis, &op->desc))
        return "its weights are not 8-bit codes, quantised whole or for each output channel";
    op->constants[FIELD_WEIGHT_SCALES] = q->scale;
    if (filters->type == PADFUSE_U8 || !is_all_zeros(&zero_points)) {
        op->desc.weight_type = filters->type == PADFUSE_U8 ? PADFUSE_WEIGHT_U8 : PADFUSE_WEIGHT_S8;
        op->constants[FIELD_ZERO_POINTS] = q->zero_point;
    }
    return NULL;
}

// Quantisers round the product of the two scales in their own ways.
static bool has_units_of_sums(const reader *r, float input_scale, const tensor_view *scales) {
    const quantiser *q = &r->node->bias;
    tensor_view own;
    tensor_view zero_points;
    if (q->scale == NONE)
        return true;
    if (!constant_floats(r->graph, q->scale, &own) ||
        !read_zero_points(r->graph, q, &zero_points) || !is_all_zeros(&zero_points) ||
        own.count == 0)
        return false;
    for (size_t i = 0; i < own.count || i < scales->count; i++) {
        const float wanted = input_scale * real_at(scales, i % scales->count);
        if (!(fabsf(real_at(&own, i % own.count) - wanted) <= 4 * FLT_EPSILON * wanted))
            return false;
    }
    return true;
}

// The library refuses others only when it packs the weights, which is too late to leave the node.
static bool are_usable(const tensor_view *scales, float input_scale, encoding result) {
    for (size_t i = 0; i < scales->count; i++) {
        const float product = input_scale * real_at(scales, i);
        if (!(product > 0) ||
            isinf(result.quant.scale > 0 ? product / result.quant.scale : product))
            return false;
    }
    return true;
}

// A float bias is added to the sums' real values, so `result` then becomes float32.
static const char *encode_convolution(reader *r, operation *op, encoding *result) {
    tensor_view scales;
    REQUIRE(encode_filters(r, op, &scales));
    if (r->node->filters.scale != NONE && !are_usable(&scales, op->desc.in_quant.scale, *result))
        return "its weights' scales are not finite and positive";
    const int bias = op->constants[FIELD_LAYER_BIAS];
    if (bias == NONE)
        return NULL;
    if (r->graph->values[bias].type == PADFUSE_F32) {
        operation *sum = emit(r, PADFUSE_NODE_ADD, PREVIOUS);
        sum->constants[FIELD_VALUES] = bias;
        sum->node.value_count = op->desc.out_channels;
        op->constants[FIELD_LAYER_BIAS] = NONE;
        *result = (encoding){.type = PADFUSE_F32};
    } else if (r->graph->values[bias].type != PADFUSE_S32 ||
               !has_units_of_sums(r, op->desc.in_quant.scale, &scales)) {
        return "its bias is not int32 with the input's scale times the weights'";
    }
    return NULL;
}

static const char *encode_layer(reader *r, operation *op, encoding input, encoding *result) {
    static const padfuse_out_type out_types[] = {[PADFUSE_F32] = PADFUSE_OUT_F32,
                                                 [PADFUSE_S8] = PADFUSE_OUT_S8,
                                                 [PADFUSE_U8] = PADFUSE_OUT_U8,
                                                 [PADFUSE_S32] = PADFUSE_OUT_S32};
    padfuse_desc *desc = &op->desc;
    desc->type = input.type;
    if (!node_is(r->node, "ConvInteger"))
        desc->in_quant = input.quant;
    if (desc->kind == PADFUSE_AVGPOOL)
        desc->requant = PADFUSE_REQUANT_EVEN;
    if (is_convolution(desc))
        REQUIRE(encode_convolution(r, op, result));
    desc->out_type = result->type == input.type ? PADFUSE_OUT_SAME : out_types[result->type];
    desc->out_quant = result->quant;
    return NULL;
}

// Changes `result` from what is wanted to the nearest that the operation can give.
static const char *encode_operation(reader *r, operation *op, encoding *result) {
    const step *s = r->step;
    const bool reads_import = op->node.input == PREVIOUS || op->node.kind == PADFUSE_NODE_INPUT;
    const int first = reads_import             ? s->imported
                      : op->node.input == NONE ? s->inputs[0]
                                               : (int)op->node.input;
    const encoding input = encoding_of(r->graph, first);
    switch (op->node.kind) {
    case PADFUSE_NODE_LAYER: return encode_layer(r, op, input, result);
    case PADFUSE_NODE_PAD:
    case PADFUSE_NODE_SLICE:
    case PADFUSE_NODE_DEPTH_TO_SPACE:
    case PADFUSE_NODE_INPUT:
    case PADFUSE_NODE_OUTPUT:
        if (op->node.border_value != 0 && !is_same_encoding(input, *result))
            return "its input's codes might not hold its value";
        *result = input;
        return NULL;
    default:
        if (result->type != input.type)
            result->quant.zero_point +=
                input.type == PADFUSE_U8 ? UNSIGNED_OFFSET : -UNSIGNED_OFFSET;
        result->type = input.type;
        op->node.quant = result->quant;
        return NULL;
    }
}

// The bounds are made whole steps here, since the library would round a tie another way.
static const char *emit_clamp(reader *r, float scale) {
    float bounds[2] = {0, FLT_MAX};
    if (node_is(r->node->clamp, "Clip"))
        REQUIRE(read_clip_bounds(r->graph, r->node->clamp, bounds));
    padfuse_node *node = &emit(r, PADFUSE_NODE_ACTIVATION, PREVIOUS)->node;
    node->activation = PADFUSE_ACT_CLAMP;
    node->clamp_min = nearbyintf(bounds[0] / scale) * scale;
    node->clamp_max = nearbyintf(bounds[1] / scale) * scale;
    return NULL;
}

const char *encode_result(reader *r, int value) {
    if (r->graph->values[value].type == NONE)
        return "its result has neither 8 bits nor 32";
    const encoding wanted = encoding_of(r->graph, value);
    encoding result = wanted;
    REQUIRE(encode_operation(r, last_operation(r->step), &result));
    if (wanted.type == PADFUSE_F32 && result.type != PADFUSE_F32) {
        emit(r, PADFUSE_NODE_DEQUANTISE, PREVIOUS);
    } else if (!is_same_encoding(result, wanted)) {
        padfuse_node *node = &emit(r, PADFUSE_NODE_QUANTISE, PREVIOUS)->node;
        node->type = wanted.type;
        node->quant = wanted.quant;
    }
    return r->node->clamp != NULL ? emit_clamp(r, wanted.quant.scale) : NULL;
}

const char *read_converter(reader *r) {
    if (!r->node->is_quantised)
        return "it has no constant float32 scale, or the CPU provider needs it for a fusion";
    REQUIRE(use_tensor(r, r->node->operands[0]));
    return read_identity(r);
}

const char *read_integer_convolution(reader *r) {
    const int filters = node_input(r->node, 1);
    const int zero_point = node_input(r->node, 2);
    const int rank = filters == NONE ? 0 : r->graph->values[filters].dim_count - FIRST_AXIS_DIM;
    padfuse_quant quant = {.scale = 1};
    const bool varies = !constant_zero_point(r->graph, zero_point, &quant.zero_point);
    if (varies && rank > 0) {
        REQUIRE(import_tensor(r, zero_point, FORM_CHANNELS_FIRST, rank));
        if (count_elements(&r->step->import) != 1)
            return "its input has more than one zero point";
    }
    REQUIRE(read_convolution(r));
    operation *op = last_operation(r->step);
    op->desc.in_quant = quant;
    op->node.other = varies ? PREVIOUS : NONE;
    return NULL;
}
