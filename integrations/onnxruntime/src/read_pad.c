// Reads Pad, in its attribute form and its input form.
#include "reader.h"

// Fills in the pads of each dimension that the node lists.
static bool read_pads(const reader *r, int64_t *before, int64_t *after) {
    const int dim_count = FIRST_AXIS_DIM + r->input->rank;
    int64_t dims[MAX_DIMS] = {0, 1, 2, 3, 4};
    const int axes = node_input(r->node, 3);
    const int count = axes == NONE ? dim_count : constant_ints(r->graph, axes, dims, dim_count);
    int64_t pads[2 * MAX_DIMS];
    int entries[MAX_DIMS];
    if (count > dim_count || !find_entries(r->input, dims, count, entries) ||
        ints_attribute_or_input(r->graph, r->node, "pads", 1, pads, 2 * count) != 2 * count)
        return false;
    for (int dim = 0; dim < dim_count; dim++) {
        if (entries[dim] != NONE) {
            before[dim] = pads[entries[dim]];
            after[dim] = pads[count + entries[dim]];
        }
    }
    return true;
}

static const char *read_border(const graph *g, const graph_node *node, int rank,
                               padfuse_node *pad) {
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
            pad->border_value = fill;
        }
    }
    for (int axis = 0; axis < rank; axis++)
        pad->border[axis] = border;
    return NULL;
}

static const char *check_axis(padfuse_border border, int64_t before, int64_t after) {
    if (before < -PADFUSE_MAX_SIZE || before > PADFUSE_MAX_SIZE || after < -PADFUSE_MAX_SIZE ||
        after > PADFUSE_MAX_SIZE)
        return "its pads are too large";
    const bool reads_far = border == PADFUSE_BORDER_REFLECT || border == PADFUSE_BORDER_CIRCULAR;
    // ONNX Runtime crops first, while the library's border sees the whole axis.
    if (reads_far && ((before < 0 && after > 0) || (before > 0 && after < 0)))
        return "it crops one end of an axis that it reflects or wraps at the other";
    return NULL;
}

const char *read_pad(reader *r) {
    const int rank = r->input->rank;
    padfuse_node *pad = &emit(r, PADFUSE_NODE_PAD, r->node->operands[0])->node;
    int64_t before[MAX_DIMS] = {0};
    int64_t after[MAX_DIMS] = {0};
    if (!read_pads(r, before, after))
        return "its pads or axes are not constants that suit its rank";
    REQUIRE(read_border(r->graph, r->node, rank, pad));
    if (before[BATCH_DIM] != 0 || after[BATCH_DIM] != 0)
        return "it pads the batch";

    pad->channels_before = before[CHANNEL_DIM];
    pad->channels_after = after[CHANNEL_DIM];
    REQUIRE(check_axis(PADFUSE_BORDER_ZERO, pad->channels_before, pad->channels_after));
    const bool fills =
        pad->border[0] == PADFUSE_BORDER_ZERO || pad->border[0] == PADFUSE_BORDER_CONSTANT;
    if (!fills && (pad->channels_before != 0 || pad->channels_after != 0))
        return "it pads the channels with other than a constant";
    for (int axis = 0; axis < rank; axis++) {
        pad->pad_before[axis] = before[FIRST_AXIS_DIM + axis];
        pad->pad_after[axis] = after[FIRST_AXIS_DIM + axis];
        REQUIRE(check_axis(pad->border[axis], pad->pad_before[axis], pad->pad_after[axis]));
    }
    return NULL;
}
