#include "shapes.h"

#include <math.h>

tensor guessed_tensor(int rank) {
    tensor x = {.rank = rank, .shape.batch = 1};
    for (int axis = 0; axis < rank; axis++)
        x.shape.size[axis] = rank == 1 ? 1024 : rank == 2 ? 256 : 64;
    return x;
}

static bool is_size(int64_t dim) {
    return dim > 0 && dim <= PADFUSE_MAX_SIZE;
}

padfuse_shape shape_of_dims(const int64_t *given, int dim_count, port_form form, int rank) {
    int64_t dims[MAX_DIMS] = {1, 1, 1, 1, 1};
    for (int dim = 0; dim < dim_count; dim++)
        dims[FIRST_AXIS_DIM + rank - dim_count + dim] = given[dim];
    const bool last = form == FORM_CHANNELS_LAST;
    padfuse_shape shape = {.batch = dims[BATCH_DIM],
                           .channels = dims[last ? rank + 1 : CHANNEL_DIM]};
    memcpy(shape.size, dims + (last ? 1 : FIRST_AXIS_DIM), rank * sizeof *dims);
    return shape;
}

tensor declared_tensor(const graph_value *value, port_form form, int rank) {
    tensor x = guessed_tensor(rank);
    if (value->dim_count == UNKNOWN || value->dim_count > FIRST_AXIS_DIM + rank)
        return x;
    const padfuse_shape declared = shape_of_dims(value->dims, value->dim_count, form, rank);
    x.shape.batch = is_size(declared.batch) ? declared.batch : 1;
    x.shape.channels = is_size(declared.channels) ? declared.channels : 0;
    x.is_fixed = true;
    for (int axis = 0; axis < rank; axis++) {
        if (is_size(declared.size[axis]))
            x.shape.size[axis] = declared.size[axis];
        else
            x.is_fixed = false;
    }
    return x;
}

// A value that is no image is still marked as fixed or not, for the sake of those behind it.
static tensor as_declared(const graph_value *value) {
    if (value->dim_count > FIRST_AXIS_DIM)
        return declared_tensor(value, FORM_CHANNELS_FIRST, value->dim_count - FIRST_AXIS_DIM);
    return (tensor){.is_fixed = value->is_constant || value->dim_count < FIRST_AXIS_DIM ||
                                value->dims[CHANNEL_DIM] != UNKNOWN};
}

void infer_sources(translation *t) {
    for (int value = 0; value < t->graph.value_count; value++) {
        const graph_value *v = &t->graph.values[value];
        t->tensors[value] = as_declared(v);
        // ONNX Runtime holds only the main graph's inputs to their declared shapes.
        const bool holds = v->is_constant || (!t->graph.is_subgraph && v->dim_count != UNKNOWN);
        t->tensors[value].is_fixed = t->tensors[value].is_fixed && holds;
        t->tensors[value].has_fixed_batch =
            holds && (v->dim_count == 0 || v->dims[BATCH_DIM] != UNKNOWN);
    }
}

// Most operators keep their input's size, which is thus a better guess than a stale one.
static void inherit_sizes(const graph_value *declared, const tensor *input, tensor *x) {
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t size = declared->dims[FIRST_AXIS_DIM + axis];
        if (size == UNKNOWN || (x->is_fixed && !input->is_fixed && size > 1))
            x->shape.size[axis] = input->shape.size[axis];
    }
}

void infer_declared(translation *t, const graph_node *node) {
    bool has_fixed_operands = true;
    bool has_fixed_batch = true;
    for (int i = 0; i < node->operand_count; i++) {
        if (node->operands[i] == NONE)
            continue;
        const tensor *operand = &t->tensors[node->operands[i]];
        has_fixed_operands = has_fixed_operands && operand->is_fixed;
        has_fixed_batch = has_fixed_batch && operand->has_fixed_batch;
    }
    const int input = node_input(node, 0);
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] == NONE)
            continue;
        const graph_value *declared = &t->graph.values[node->outputs[i]];
        tensor *x = &t->tensors[node->outputs[i]];
        *x = as_declared(declared);
        if (input != NONE && t->tensors[input].rank == x->rank)
            inherit_sizes(declared, &t->tensors[input], x);
        x->is_fixed = x->is_fixed && has_fixed_operands;
        x->has_fixed_batch = has_fixed_batch;
    }
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// Guessed sizes need not agree, so a fixed one that cannot be broadcast overrules them.
static void merge(tensor *sum, const tensor *x, bool concatenates) {
    sum->shape.batch = larger(sum->shape.batch, x->shape.batch);
    sum->shape.channels = concatenates ? sum->shape.channels + x->shape.channels
                                       : larger(sum->shape.channels, x->shape.channels);
    for (int axis = 0; axis < sum->rank; axis++) {
        int64_t *size = &sum->shape.size[axis];
        const bool overrules = x->is_fixed && (concatenates || x->shape.size[axis] > 1);
        if (overrules || (*size == 1 && !concatenates))
            *size = x->shape.size[axis];
    }
    sum->is_fixed = sum->is_fixed && x->is_fixed;
    sum->has_fixed_batch = sum->has_fixed_batch && x->has_fixed_batch;
    sum->is_planar = sum->is_planar || x->is_planar;
}

// A guessed size grows until the operation leaves something of it.
static void make_room(const operation *op, tensor *x) {
    const bool slides = op->node.kind == PADFUSE_NODE_LAYER && !is_global_pool(&op->desc);
    for (int axis = 0; axis < x->rank && !x->is_fixed; axis++) {
        const int64_t least = slides ? dilated_kernel(&op->desc, axis)
                                     : 1 - op->node.pad_before[axis] - op->node.pad_after[axis];
        x->shape.size[axis] = larger(x->shape.size[axis], least);
    }
}

static tensor assumed_input(const translation *t, const step *s) {
    if (s->input_count == 0)
        return s->import;
    tensor x = t->tensors[s->inputs[0]];
    if (s->imported != NONE)
        merge(&x, &s->import, false);
    const bool concatenates = s->operations->node.kind == PADFUSE_NODE_CONCAT;
    if (concatenates || is_arithmetic(s->operations->node.kind))
        for (int i = 1; i < s->input_count; i++)
            merge(&x, &t->tensors[s->inputs[i]], concatenates);
    make_room(main_operation(s), &x);
    return x;
}

static void apply_resize(const translation *t, const padfuse_node *node, tensor *x) {
    const tensor *other = node->other != NONE ? &t->tensors[node->other] : NULL;
    for (int axis = 0; axis < x->rank; axis++) {
        const float scaled = floorf((float)x->shape.size[axis] * node->scales[axis]);
        x->shape.size[axis] = other != NULL           ? other->shape.size[axis]
                              : node->sizes[axis] > 0 ? node->sizes[axis]
                                                      : (int64_t)fminf(fmaxf(scaled, 0), 0x1p40F);
    }
    x->is_fixed = other != NULL ? other->is_fixed : x->is_fixed || node->sizes[0] > 0;
}

static const char *apply(const translation *t, const operation *op, tensor *x) {
    const padfuse_node *node = &op->node;
    padfuse_shape *shape = &x->shape;
    if (node->kind == PADFUSE_NODE_LAYER) {
        padfuse_geometry geometry;
        const padfuse_status status = padfuse_resolve(&op->desc, shape, &geometry);
        if (status.code != PADFUSE_OK)
            return status.message;
        *shape = geometry.output;
        x->is_fixed = x->is_fixed || is_global_pool(&op->desc);
        x->is_planar = true;
    } else if (node->kind == PADFUSE_NODE_RESIZE) {
        apply_resize(t, node, x);
    } else if (node->kind == PADFUSE_NODE_SLICE) {
        shape->channels = node->channels;
    }
    x->is_fixed = x->is_fixed || node->kind == PADFUSE_NODE_MEAN;
    shape->channels += node->channels_before + node->channels_after;
    bool has_elements = true;
    for (int axis = 0; axis < x->rank; axis++) {
        shape->size[axis] += node->pad_before[axis] + node->pad_after[axis];
        if (node->kind == PADFUSE_NODE_MEAN)
            shape->size[axis] = 1;
        if (node->kind == PADFUSE_NODE_DEPTH_TO_SPACE) {
            shape->size[axis] *= node->block;
            shape->channels /= node->block;
        }
        has_elements = has_elements && is_size(shape->size[axis]);
    }
    return has_elements && is_size(shape->channels) ? NULL : "its result is empty or too large";
}

const char *infer_step(translation *t, step *s) {
    s->result = s->input = assumed_input(t, s);
    for (const operation *op = s->operations; op != s->operations + s->operation_count; op++) {
        const char *refusal = apply(t, op, &s->result);
        if (refusal != NULL)
            return refusal;
        if (op->result != NONE && s->result_form == FORM_CHANNELS_FIRST)
            t->tensors[op->result] = s->result;
    }
    return NULL;
}

double count_pixels(const tensor *x) {
    double pixels = 1;
    for (int axis = 0; axis < x->rank; axis++)
        pixels *= (double)x->shape.size[axis];
    return pixels;
}

double count_elements(const tensor *x) {
    return (double)x->shape.batch * (double)x->shape.channels * count_pixels(x);
}
