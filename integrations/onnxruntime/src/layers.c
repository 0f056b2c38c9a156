#include "layers.h"

#include <stdlib.h>

const char *describe_copy(const graph_value *value, padfuse_desc *desc) {
    if (value->dim_count <= FIRST_AXIS_DIM || value->dims[CHANNEL_DIM] <= 0)
        return "its tensor is not known to have a fixed channel count and 1 to 3 spatial axes";
    *desc = padfuse_desc_init(PADFUSE_CONV, value->dim_count - FIRST_AXIS_DIM);
    desc->in_channels = desc->out_channels = desc->groups = value->dims[CHANNEL_DIM];
    for (int axis = 0; axis < desc->rank; axis++)
        desc->kernel[axis] = 1;
    return NULL;
}

// Whether the two shapes are equal takes the whole graph to tell: see extents.h.
static const char *read_add(network *net, int node) {
    layer *add = &net->layers[node];
    add->input_count = 2;
    return describe_copy(&net->graph.values[add->inputs[0]], &add->desc);
}

static const char *read_concat(network *net, int node) {
    layer *concat = &net->layers[node];
    concat->input_count = net->graph.nodes[node].input_count;
    for (int i = 0; i < concat->input_count; i++) {
        if (concat->inputs[i] == NONE)
            return "an input is missing";
        const char *refusal = describe_copy(&net->graph.values[concat->inputs[i]], &concat->desc);
        if (refusal != NULL)
            return refusal;
    }
    const int64_t dim = int_attribute(&net->graph.nodes[node], "axis", CHANNEL_DIM);
    if (dim != CHANNEL_DIM && dim != CHANNEL_DIM - FIRST_AXIS_DIM - concat->desc.rank)
        return "it does not join channels";
    return NULL;
}

typedef struct {
    const char *type;
    layer_kind kind;
    const char *(*read)(network *net, int node);
} operator_reader;

static const operator_reader operator_readers[] = {
    {"Conv", LAYER_WINDOW, read_convolution},
    {"ConvTranspose", LAYER_WINDOW, read_convolution},
    {"MaxPool", LAYER_WINDOW, read_pool},
    {"AveragePool", LAYER_WINDOW, read_pool},
    {"LpPool", LAYER_WINDOW, read_pool},
    {"GlobalMaxPool", LAYER_WINDOW, read_pool},
    {"GlobalAveragePool", LAYER_WINDOW, read_pool},
    {"GlobalLpPool", LAYER_WINDOW, read_pool},
    {"Pad", LAYER_PAD, read_pad},
    {"Add", LAYER_ADD, read_add},
    {"Concat", LAYER_CONCAT, read_concat},
    {"Relu", LAYER_ACTIVATION, read_activation},
    {"Clip", LAYER_ACTIVATION, read_activation},
    {"LeakyRelu", LAYER_ACTIVATION, read_activation},
    {"HardSwish", LAYER_ACTIVATION, read_activation},
    {"Sigmoid", LAYER_ACTIVATION, read_activation},
    {"Tanh", LAYER_ACTIVATION, read_activation},
    {"Gelu", LAYER_ACTIVATION, read_activation},
    {"Mul", LAYER_ACTIVATION, read_product},
};

static const operator_reader *find_reader(const graph_node *node) {
    for (size_t i = 0; i < COUNT_OF(operator_readers); i++)
        if (node_is(node, operator_readers[i].type))
            return &operator_readers[i];
    return NULL;
}

static const char *check_tensor(const graph_value *value) {
    if (!value->is_float)
        return "its type is not float32";
    if (value->is_constant)
        return "it computes on a constant";
    for (int dim = CHANNEL_DIM; dim < value->dim_count; dim++)
        if (value->dims[dim] == 0)
            return "its images are empty";
    return NULL;
}

// Where the size is declared, the library must take it and agree on the result's.
static const char *check_geometry(const graph *g, const layer *l) {
    const padfuse_status supported = padfuse_check(&l->desc);
    if (supported.code != PADFUSE_OK)
        return supported.message;
    padfuse_shape input;
    if (!declared_shape(&g->values[l->inputs[0]], l->desc.rank, &input))
        return NULL;
    input.channels = is_convolution(&l->desc) ? l->desc.in_channels : 1;
    padfuse_geometry geometry;
    const padfuse_status resolved = padfuse_resolve(&l->desc, &input, &geometry);
    if (resolved.code != PADFUSE_OK)
        return resolved.message;
    padfuse_shape output;
    declared_shape(&g->values[l->output], l->desc.rank, &output);
    for (int axis = 0; axis < l->desc.rank; axis++)
        if (output.size[axis] != 0 && output.size[axis] != geometry.output.size[axis])
            return "its declared output size is not the one that it would compute";
    return NULL;
}

static const char *read_layer(network *net, int n) {
    const graph *g = &net->graph;
    const graph_node *node = &g->nodes[n];
    const operator_reader *reader = find_reader(node);
    if (reader == NULL || node_input(node, 0) == NONE || node->output_count == 0 ||
        node->outputs[0] == NONE)
        return "the library has no such operator";
    if (node->has_provider)
        return "another provider has it";
    if (!g->values[node->operands[0]].is_float)
        return "its type is not float32";

    layer *l = &net->layers[n];
    l->kind = reader->kind;
    l->input_count = 1;
    l->output = node->outputs[0];
    const char *refusal = reader->read(net, n);
    for (int i = 0; i < l->input_count && refusal == NULL; i++)
        refusal = check_tensor(&g->values[l->inputs[i]]);
    if (refusal == NULL && (l->kind == LAYER_WINDOW || l->kind == LAYER_PAD))
        refusal = check_geometry(g, l);
    return refusal;
}

OrtStatus *network_read(const OrtGraph *source, network *net) {
    *net = (network){0};
    TRY(graph_read(source, &net->graph));
    const graph *g = &net->graph;
    net->layers = new_array(g->node_count, sizeof *net->layers);
    net->readers = new_array(g->value_count, sizeof *net->readers);
    if (net->layers == NULL || net->readers == NULL)
        return out_of_memory();

    for (int n = 0; n < g->node_count; n++) {
        layer *l = &net->layers[n];
        *l = (layer){.whole = n, .region = NONE, .inputs = g->nodes[n].operands, .output = NONE};
        const char *refusal = read_layer(net, n);
        if (refusal != NULL) {
            refuse(l, refusal);
            // A refused activation of several nodes keeps the one input that they share.
            if (l->inputs == g->nodes[n].operands)
                l->input_count = g->nodes[n].operand_count;
        }
    }
    for (const layer *l = net->layers; l != net->layers + g->node_count; l++)
        for (int i = 0; i < l->input_count; i++)
            if (l->inputs[i] != NONE)
                net->readers[l->inputs[i]]++;
    return NULL;
}

void network_free(network *net) {
    graph_free(&net->graph);
    free(net->layers);
    free(net->readers);
}
