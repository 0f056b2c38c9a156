// Reads Resize and Upsample.
#include "reader.h"

enum { HAS_MODES_SINCE = 11 };

static const char other_dims[] = "it may resize the batch or the channels";

// A list of integers, of which each is a number or else a dimension of a tensor.
typedef struct {
    struct {
        int tensor; // a value, or NONE
        int64_t number;
    } items[MAX_DIMS];
    int count;
} size_list;

static bool append(size_list *list, int source, int64_t number) {
    if (list->count == MAX_DIMS)
        return false;
    list->items[list->count].tensor = source;
    list->items[list->count++].number = number;
    return true;
}

// Appends the items from `start` to `end`, either of which may count from the end of `from`.
static bool append_range(size_list *list, const size_list *from, int64_t start, int64_t end) {
    start += start < 0 ? from->count : 0;
    end += end < 0 ? from->count : 0;
    bool fits = start >= 0 && start < from->count;
    for (int64_t i = start; fits && i < end && i < from->count; i++)
        fits = append(list, from->items[i].tensor, from->items[i].number);
    return fits;
}

static bool evaluate(reader *r, int value, size_list *list);

static bool evaluate_shape(const reader *r, const graph_node *node, size_list *list) {
    const int rank = r->translation->tensors[node->operands[0]].rank;
    size_list dims = {0};
    for (int dim = 0; dim < FIRST_AXIS_DIM + rank && rank > 0; dim++)
        append(&dims, node->operands[0], dim);
    return append_range(list, &dims, int_attribute(node, "start", 0),
                        int_attribute(node, "end", MAX_DIMS));
}

// A Gather of one index, or a Slice.
static bool evaluate_pick(reader *r, const graph_node *node, size_list *list) {
    size_list from = {0};
    int64_t start = 0;
    int64_t end = 0;
    if (!evaluate(r, node->operands[0], &from))
        return false;
    if (node_is(node, "Slice"))
        return read_slice_range(r->graph, node, &start, &end) &&
               append_range(list, &from, start, end);
    return constant_ints(r->graph, node_input(node, 1), &start, 1) == 1 && start < MAX_DIMS &&
           append_range(list, &from, start, start == -1 ? MAX_DIMS : start + 1);
}

// Follows the arithmetic by which exporters take sizes from tensors. Each node becomes a part,
// and MAX_PARTS thus bounds the recursion.
static bool evaluate(reader *r, int value, size_list *list) {
    int64_t numbers[MAX_DIMS];
    const int count = constant_ints(r->graph, value, numbers, MAX_DIMS);
    bool known = true;
    if (count <= MAX_DIMS) {
        for (int i = 0; i < count; i++)
            known = known && append(list, NONE, numbers[i]);
        return known;
    }
    static const char *const types[] = {"Shape", "Gather", "Slice", "Concat", "Unsqueeze", "Cast"};
    const graph_node *node = NULL;
    for (size_t i = 0; i < COUNT_OF(types) && node == NULL; i++)
        node = take_part(r, value, types[i]);
    if (node == NULL || (node_is(node, "Cast") &&
                         int_attribute(node, "to", 0) != ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64))
        return false;
    if (node_is(node, "Shape"))
        return evaluate_shape(r, node, list);
    if (node_is(node, "Gather") || node_is(node, "Slice"))
        return evaluate_pick(r, node, list);
    for (int i = 0; i < (node_is(node, "Concat") ? node->input_count : 1); i++)
        known = known && evaluate(r, node->operands[i], list);
    return known;
}

// Finds which entry of the scales or sizes belongs to each dimension, or NONE.
static bool read_entries(const reader *r, size_t count, int *entries) {
    const int dim_count = FIRST_AXIS_DIM + r->input->rank;
    int64_t dims[MAX_DIMS] = {0, 1, 2, 3, 4};
    const int listed = ints_attribute(r->node, "axes", dims, dim_count);
    const int wanted = listed == 0 ? dim_count : listed;
    return listed <= dim_count && count == (size_t)wanted &&
           find_entries(r->input, dims, wanted, entries);
}

static bool keeps_dim(const reader *r, const size_list *sizes, int entry, int dim) {
    if (entry == NONE)
        return true;
    const int x = r->node->operands[0];
    const int64_t number = sizes->items[entry].number;
    if (sizes->items[entry].tensor != NONE)
        return sizes->items[entry].tensor == x && number == dim;
    return dim == CHANNEL_DIM ? number == r->input->shape.channels : is_batch_of(r, x, number);
}

static const char *read_sizes(reader *r, padfuse_node *resize) {
    static const char *const policies[] = {"stretch"};
    static const char unknown[] = "its sizes are neither constant nor those of one tensor";
    size_list sizes = {0};
    int entries[MAX_DIMS];
    if (choice_attribute(r->node, "keep_aspect_ratio_policy", policies, 1) == NONE)
        return "it keeps the aspect ratio";
    if (!evaluate(r, node_input(r->node, 3), &sizes) || !read_entries(r, sizes.count, entries))
        return unknown;
    for (int dim = 0; dim < FIRST_AXIS_DIM; dim++)
        if (!keeps_dim(r, &sizes, entries[dim], dim))
            return other_dims;
    for (int axis = 0; axis < r->input->rank; axis++) {
        const int entry = entries[FIRST_AXIS_DIM + axis];
        if (entry == NONE || (axis > 0 && sizes.items[entry].tensor != resize->other))
            return unknown;
        resize->other = sizes.items[entry].tensor;
        if (resize->other == NONE)
            resize->sizes[axis] = sizes.items[entry].number;
        else if (sizes.items[entry].number != FIRST_AXIS_DIM + axis)
            return unknown;
    }
    return resize->other == NONE ? NULL : use_tensor(r, (int)resize->other);
}

static const char *read_scales(const reader *r, const float *scales, size_t count,
                               padfuse_node *resize) {
    int entries[MAX_DIMS];
    if (!read_entries(r, count, entries))
        return "its scales do not suit its rank";
    for (int dim = 0; dim < FIRST_AXIS_DIM; dim++)
        if (entries[dim] != NONE && scales[entries[dim]] != 1)
            return other_dims;
    bool may_keep_size = true;
    bool moves = false;
    for (int axis = 0; axis < r->input->rank; axis++) {
        const int entry = entries[FIRST_AXIS_DIM + axis];
        const float scale = resize->scales[axis] = entry == NONE ? 1 : scales[entry];
        // An axis of one element comes out the same either way.
        const float size = r->input->is_fixed ? (float)r->input->shape.size[axis] : 1;
        may_keep_size = may_keep_size && scale >= 1 && size * scale < size + 1;
        moves = moves || (scale != 1 && scale < 1.5F);
    }
    if (may_keep_size && moves)
        r->step->dispute = "the CPU provider does not follow ONNX for scales that keep the size";
    return NULL;
}

// The older operators round down where they enlarge, and up where they shrink.
static const char *read_old_rounding(int rank, padfuse_node *resize) {
    bool shrinks = false;
    bool enlarges = false;
    for (int axis = 0; axis < rank; axis++) {
        shrinks = shrinks || resize->scales[axis] < 1;
        enlarges = enlarges || resize->scales[axis] > 1;
    }
    resize->interpolation = shrinks ? PADFUSE_NEAREST_CEIL : PADFUSE_NEAREST_FLOOR;
    return shrinks && enlarges ? "it rounds each axis in its own way" : NULL;
}

static const char *read_modes(const reader *r, padfuse_node *resize) {
    static const char *const modes[] = {"nearest", "linear"};
    // These two are in the order of the library's enums.
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil"};
    static const char *const mappings[] = {"half_pixel", "half_pixel_symmetric",
                                           "pytorch_half_pixel", "align_corners", "asymmetric"};
    const graph_node *node = r->node;
    const int mode = choice_attribute(node, "mode", modes, COUNT_OF(modes));
    const int rounding = choice_attribute(node, "nearest_mode", roundings, COUNT_OF(roundings));
    const int mapping =
        choice_attribute(node, "coordinate_transformation_mode", mappings, COUNT_OF(mappings));
    if (mode == NONE || rounding == NONE || mapping == NONE ||
        int_attribute(node, "antialias", 0) != 0)
        return "it is cubic, crops or antialiases";
    // The two sides round its sum differently, which could pick another pixel.
    if (mode == 0 && mapping == PADFUSE_HALF_PIXEL_SYMMETRIC)
        return "it takes the nearest of symmetric coordinates";
    const bool is_old = node->version < HAS_MODES_SINCE;
    resize->coordinates = is_old ? PADFUSE_ASYMMETRIC : (padfuse_coordinates)mapping;
    resize->interpolation = mode == 1 ? PADFUSE_LINEAR : (padfuse_interpolation)rounding;
    return is_old && mode == 0 ? read_old_rounding(r->input->rank, resize) : NULL;
}

const char *read_resize(reader *r) {
    padfuse_node *resize = &emit(r, PADFUSE_NODE_RESIZE, r->node->operands[0])->node;
    const int given = node_input(r->node, r->node->version < HAS_MODES_SINCE ? 1 : 2);
    float attribute[MAX_DIMS];
    tensor_view scales = {.data = attribute,
                          .count = floats_attribute(r->node, "scales", attribute, MAX_DIMS)};
    if (given != NONE && !constant_floats(r->graph, given, &scales))
        return "its scales are not constant";
    REQUIRE(scales.count > 0 ? read_scales(r, scales.data, scales.count, resize)
                             : read_sizes(r, resize));
    return read_modes(r, resize);
}
