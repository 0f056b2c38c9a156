// Reads Pad, in its attribute form and its input form.
#include "reader.h"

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
    int64_t before[2 * MAX_DIMS] = {0};
    const int64_t *after = before + FIRST_AXIS_DIM + rank;
    REQUIRE(read_pad_list(r->graph, r->node, FIRST_AXIS_DIM + rank, before));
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
