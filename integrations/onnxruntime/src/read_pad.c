// Reads Pad, in its attribute form and its input form.
#include "layers.h"

enum { TAKES_INPUTS_SINCE = 11 };

// Fills `pads` with the pads before every dimension and then those after.
static const char *read_pad_list(const graph *g, const graph_node *node, int dim_count,
                                 int64_t *pads) {
    static const char malformed[] = "its pads do not suit its rank";
    if (node->version < TAKES_INPUTS_SINCE)
        return ints_attribute(node, "pads", pads, 2 * dim_count) == 2 * dim_count ? NULL
                                                                                  : malformed;
    int64_t given[2 * MAX_DIMS];
    int64_t dims[MAX_DIMS] = {0, 1, 2, 3, 4};
    int given_count = 0;
    int count = dim_count;
    if (!constant_ints(g, node_input(node, 1), given, 2 * MAX_DIMS, &given_count) ||
        (node_input(node, 3) != NONE &&
         !constant_ints(g, node_input(node, 3), dims, MAX_DIMS, &count)))
        return "its pads or axes are not constant";
    if (given_count != 2 * count)
        return malformed;
    bool seen[MAX_DIMS] = {false};
    for (int i = 0; i < count; i++) {
        const int64_t dim = dims[i] < 0 ? dims[i] + dim_count : dims[i];
        if (dim < 0 || dim >= dim_count || seen[dim])
            return malformed;
        seen[dim] = true;
        pads[dim] = given[i];
        pads[dim_count + dim] = given[count + i];
    }
    return NULL;
}

static const char *read_border(const graph *g, const graph_node *node, padfuse_desc *desc) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap"};
    static const padfuse_border borders[] = {PADFUSE_BORDER_ZERO, PADFUSE_BORDER_REFLECT,
                                             PADFUSE_BORDER_REPLICATE, PADFUSE_BORDER_CIRCULAR};
    const int mode = choice_attribute(node, "mode", modes, COUNT_OF(modes));
    if (mode == NONE)
        return "its mode is unknown";
    padfuse_border border = borders[mode];
    if (border == PADFUSE_BORDER_ZERO) {
        float fill = float_attribute(node, "value", 0);
        if (node_input(node, 2) != NONE && !constant_float(g, node_input(node, 2), &fill))
            return "its value is not constant";
        if (fill != 0) {
            border = PADFUSE_BORDER_CONSTANT;
            desc->border_value = fill;
        }
    }
    for (int axis = 0; axis < desc->rank; axis++)
        desc->border[axis] = border;
    return NULL;
}

// `size` is 0 if it is unknown.
static const char *check_axis(padfuse_border border, int64_t before, int64_t after, int64_t size) {
    const bool reads_far = border == PADFUSE_BORDER_REFLECT || border == PADFUSE_BORDER_CIRCULAR;
    // ONNX Runtime crops first, while the library's border sees the whole axis.
    if (reads_far && ((before < 0 && after > 0) || (before > 0 && after < 0)))
        return "it crops one end of an axis that it reflects or wraps at the other";
    if (size == 0)
        return NULL;
    if (before <= -size || after <= -size)
        return "it crops a whole axis away";
    const int64_t widest = border == PADFUSE_BORDER_REFLECT ? size - 1 : size;
    if (reads_far && (before > widest || after > widest))
        return "it reflects or wraps more than the whole axis";
    return NULL;
}

const char *read_pad(network *net, int n) {
    const graph *g = &net->graph;
    const graph_node *node = &g->nodes[n];
    padfuse_desc *desc = &net->layers[n].desc;
    const graph_value *input = &g->values[node->operands[0]];
    int64_t before[2 * MAX_DIMS] = {0};
    const char *refusal = describe_copy(input, desc);
    if (refusal == NULL)
        refusal = read_pad_list(g, node, input->dim_count, before);
    if (refusal == NULL)
        refusal = read_border(g, node, desc);
    if (refusal != NULL)
        return refusal;

    const int64_t *after = before + input->dim_count;
    if (before[BATCH_DIM] || after[BATCH_DIM] || before[CHANNEL_DIM] || after[CHANNEL_DIM])
        return "it pads the batch or the channels";
    padfuse_shape shape;
    declared_shape(input, desc->rank, &shape);
    for (int axis = 0; axis < desc->rank && refusal == NULL; axis++) {
        desc->pad_before[axis] = before[FIRST_AXIS_DIM + axis];
        desc->pad_after[axis] = after[FIRST_AXIS_DIM + axis];
        refusal = check_axis(desc->border[axis], desc->pad_before[axis], desc->pad_after[axis],
                             shape.size[axis]);
    }
    return refusal;
}
