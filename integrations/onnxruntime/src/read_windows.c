// Reads convolutions and pools. It notes or refuses those on which the CPU provider departs from
// ONNX's definition, so that registering the plugin need change no result.
#include "layers.h"

static const char malformed[] = "its attributes do not suit its rank";
static const char same_with_gaps[] =
    "the CPU provider does not follow ONNX for SAME padding with gaps";

// Leaves `list` as it is if the attribute is absent.
static bool read_axes(const graph_node *node, const char *name, int rank, int64_t *list) {
    const int count = ints_attribute(node, name, list, rank);
    return count == 0 || count == rank;
}

static bool is_same_rule(padfuse_pad_rule rule) {
    return rule == PADFUSE_PAD_SAME || rule == PADFUSE_PAD_SAME_LOWER;
}

static const char *read_own_pads(const graph_node *node, padfuse_desc *desc) {
    static const char *const names[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
    static const padfuse_pad_rule rules[] = {PADFUSE_PAD_EXPLICIT, PADFUSE_PAD_EXPLICIT,
                                             PADFUSE_PAD_SAME, PADFUSE_PAD_SAME_LOWER};
    const int auto_pad = choice_attribute(node, "auto_pad", names, COUNT_OF(names));
    int64_t pads[2 * PADFUSE_MAX_RANK] = {0};
    if (auto_pad == NONE || !read_axes(node, "pads", 2 * desc->rank, pads))
        return malformed;
    for (int axis = 0; axis < desc->rank; axis++) {
        const int64_t before = pads[axis];
        const int64_t after = pads[desc->rank + axis];
        if (before < 0 || after < 0 || (auto_pad != 0 && (before != 0 || after != 0)))
            return "its pads are negative, or come with auto_pad";
        desc->pad_rule[axis] = rules[auto_pad];
        desc->pad_before[axis] = before;
        desc->pad_after[axis] = after;
    }
    return NULL;
}

static const char *read_window(const graph_node *node, padfuse_desc *desc) {
    for (int axis = 0; axis < desc->rank; axis++)
        desc->stride[axis] = 1;
    if (!read_axes(node, "strides", desc->rank, desc->stride) ||
        !read_axes(node, "dilations", desc->rank, desc->dilation))
        return malformed;
    const char *refusal = read_own_pads(node, desc);
    if (refusal != NULL)
        return refusal;
    // From here on, arithmetic on the window cannot overflow.
    const padfuse_status status = padfuse_check(desc);
    return status.code == PADFUSE_OK ? NULL : status.message;
}

// Where windows leave gaps, the CPU provider's total pad can be negative. It then shifts the
// windows by half of that, rounded towards zero, and for MaxPool it fails.
static const char *dispute_same_padding(const padfuse_desc *desc) {
    const int64_t harmless_gap = desc->kind == PADFUSE_MAXPOOL ? 0 : 1;
    for (int axis = 0; axis < desc->rank && is_same_rule(desc->pad_rule[0]); axis++) {
        if (desc->dilation[axis] > 1)
            return "the CPU provider does not follow ONNX for SAME padding with dilation";
        if (desc->stride[axis] > desc->kernel[axis] + harmless_gap)
            return same_with_gaps;
    }
    return NULL;
}

// ONNX's SAME gives n * stride outputs even with output_padding, which the library's rule adds on.
static const char *crop_to_same(padfuse_desc *desc) {
    for (int axis = 0; axis < desc->rank; axis++) {
        const int64_t total = dilated_kernel(desc, axis) + desc->extra[axis] - desc->stride[axis];
        if (total < 0)
            return same_with_gaps;
        desc->pad_before[axis] = (total + (desc->pad_rule[axis] == PADFUSE_PAD_SAME_LOWER)) / 2;
        desc->pad_after[axis] = total - desc->pad_before[axis];
        desc->pad_rule[axis] = PADFUSE_PAD_EXPLICIT;
    }
    return NULL;
}

static const char *read_transposed_size(const graph *g, const graph_node *node, layer *l) {
    padfuse_desc *desc = &l->desc;
    if (!read_axes(node, "output_padding", desc->rank, desc->extra))
        return malformed;
    for (int axis = 0; axis < desc->rank; axis++)
        if (desc->extra[axis] >= desc->stride[axis])
            return "its output_padding is not below its stride";

    int64_t size[PADFUSE_MAX_RANK];
    const int count = ints_attribute(node, "output_shape", size, desc->rank);
    if (count == 0)
        return is_same_rule(desc->pad_rule[0]) ? crop_to_same(desc) : NULL;
    if (count != desc->rank)
        return malformed;
    padfuse_shape input;
    if (!declared_shape(&g->values[l->inputs[0]], desc->rank, &input))
        return "it has an output_shape, and its input's size is not fixed";
    input.channels = desc->in_channels;
    l->fixed_input_size = true;
    const padfuse_status status = padfuse_crop_to_size(desc, &input, size);
    return status.code == PADFUSE_OK ? NULL : status.message;
}

const char *read_convolution(network *net, int n) {
    const graph *g = &net->graph;
    const graph_node *node = &g->nodes[n];
    layer *l = &net->layers[n];
    if (!constant_floats(g, node_input(node, 1), &l->weights) ||
        (node_input(node, 2) != NONE && !constant_floats(g, node_input(node, 2), &l->bias)))
        return "its weights or bias are not constant";
    if (l->weights.dim_count <= FIRST_AXIS_DIM || l->weights.dim_count > MAX_DIMS)
        return "it does not have 1 to 3 spatial axes";

    const bool transposed = node_is(node, "ConvTranspose");
    const int rank = (int)l->weights.dim_count - FIRST_AXIS_DIM;
    padfuse_desc *desc = &l->desc;
    *desc = padfuse_desc_init(transposed ? PADFUSE_DECONV : PADFUSE_CONV, rank);
    desc->groups = int_attribute(node, "group", 1);
    const int64_t *dims = l->weights.dims;
    int64_t in_all_groups = 0;
    if (__builtin_mul_overflow(dims[1], desc->groups, &in_all_groups))
        return "it has too many groups";
    desc->in_channels = transposed ? dims[0] : in_all_groups;
    desc->out_channels = transposed ? in_all_groups : dims[0];
    if (node_input(node, 2) != NONE &&
        (l->bias.dim_count != 1 || l->bias.dims[0] != desc->out_channels))
        return "its bias does not suit its weights";

    const size_t kernel_size = rank * sizeof *dims;
    memcpy(desc->kernel, dims + FIRST_AXIS_DIM, kernel_size);
    if (!read_axes(node, "kernel_shape", rank, desc->kernel) ||
        memcmp(desc->kernel, dims + FIRST_AXIS_DIM, kernel_size) != 0)
        return "its kernel_shape does not suit its weights";
    const char *refusal = read_window(node, desc);
    if (refusal != NULL)
        return refusal;
    if (transposed)
        return read_transposed_size(g, node, l);
    l->dispute = dispute_same_padding(desc);
    return NULL;
}

bool may_start_past_input(const padfuse_desc *pool) {
    for (int axis = 0; axis < pool->rank; axis++)
        if (pool->pad_after[axis] + pool->stride[axis] > dilated_kernel(pool, axis))
            return true;
    return false;
}

static bool may_overhang(const padfuse_desc *pool, const padfuse_shape *input) {
    for (int axis = 0; axis < pool->rank && pool->round == PADFUSE_ROUND_CEIL; axis++) {
        const int64_t travel = input->size[axis] + pool->pad_before[axis] + pool->pad_after[axis] -
                               dilated_kernel(pool, axis);
        const bool fits = input->size[axis] > 0 && travel % pool->stride[axis] == 0;
        if (pool->stride[axis] > 1 && !fits && !is_same_rule(pool->pad_rule[axis]))
            return true;
    }
    return false;
}

// With count_include_pad, ONNX's reference also counts the taps that ceil_mode adds past the pads.
static void count_whole_windows(layer *l) {
    l->dispute = "the CPU provider does not follow ONNX for count_include_pad with ceil_mode";
    l->desc.divisor = 1;
    for (int axis = 0; axis < l->desc.rank; axis++)
        l->desc.divisor *= l->desc.kernel[axis];
}

static const char *check_pool(const graph_node *node, const padfuse_shape *input,
                              const padfuse_desc *desc) {
    enum { DROPS_WINDOWS_PAST_INPUT_SINCE = 22 };
    for (int axis = 0; axis < desc->rank; axis++) {
        if (desc->pad_before[axis] >= desc->kernel[axis] ||
            desc->pad_after[axis] >= desc->kernel[axis])
            return "its pads are not smaller than its kernel";
        // The maximum of nothing is minus infinity here, and the lowest finite number there.
        if (desc->kind == PADFUSE_MAXPOOL && desc->pad_before[axis] > 0 &&
            desc->dilation[axis] > 1 && input->size[axis] < desc->dilation[axis])
            return "its dilated window might step over the whole input";
    }
    if (desc->round == PADFUSE_ROUND_CEIL && node->version < DROPS_WINDOWS_PAST_INPUT_SINCE &&
        may_start_past_input(desc))
        return "the CPU provider does not follow this operator set for ceil_mode";
    return NULL;
}

static padfuse_kind pool_kind(const graph_node *node) {
    if (strstr(node->type, "Max") != NULL)
        return PADFUSE_MAXPOOL;
    return strstr(node->type, "Average") != NULL ? PADFUSE_AVGPOOL : PADFUSE_LPPOOL;
}

const char *read_pool(network *net, int n) {
    const graph_node *node = &net->graph.nodes[n];
    layer *l = &net->layers[n];
    if (node->output_count > 1 && node->outputs[1] != NONE)
        return "it has the Indices output";
    const bool global = strstr(node->type, "Global") != NULL;
    int64_t kernel[PADFUSE_MAX_RANK];
    const int rank = global ? net->graph.values[l->inputs[0]].dim_count - FIRST_AXIS_DIM
                            : ints_attribute(node, "kernel_shape", kernel, PADFUSE_MAX_RANK);
    if (rank < 1 || rank > PADFUSE_MAX_RANK)
        return "it is not known to have 1 to 3 spatial axes";

    padfuse_desc *desc = &l->desc;
    *desc = padfuse_desc_init(pool_kind(node), rank);
    if (desc->kind == PADFUSE_LPPOOL) {
        if (node->version < 2)
            return "its p is not an integer";
        desc->p = int_attribute(node, "p", 2);
    }
    if (global) {
        for (int axis = 0; axis < rank; axis++)
            desc->adaptive_size[axis] = 1;
        return NULL;
    }

    // To a norm, skipped taps and zeros are the same, and zeros can merge with a Pad's.
    const bool zeros = desc->kind == PADFUSE_LPPOOL || int_attribute(node, "count_include_pad", 0);
    for (int axis = 0; axis < rank; axis++) {
        desc->kernel[axis] = kernel[axis];
        desc->border[axis] = zeros ? PADFUSE_BORDER_ZERO : PADFUSE_BORDER_IGNORE;
    }
    if (int_attribute(node, "ceil_mode", 0) != 0)
        desc->round = PADFUSE_ROUND_CEIL;
    const char *refusal = read_window(node, desc);
    if (refusal != NULL)
        return refusal;
    l->dispute = dispute_same_padding(desc);
    padfuse_shape input;
    declared_shape(&net->graph.values[l->inputs[0]], rank, &input);
    if (desc->kind == PADFUSE_AVGPOOL && zeros && may_overhang(desc, &input))
        count_whole_windows(l);
    return check_pool(node, &input, desc);
}
