#include "extents.h"

static extent known_extent(int64_t size) {
    return (extent){.divisor = 1, .offset = size};
}

static extent own_unknown(int value, int dim) {
    return (extent){.unknown = (int64_t)value * MAX_DIMS + dim, .divisor = 1, .scale = 1};
}

static bool same_name(const char *a, const char *b) {
    return a != NULL && b != NULL && a[0] != '\0' && strcmp(a, b) == 0;
}

// Dimensions with one name share the unknown of the first.
static extent declared_extent(const graph *g, int value, int dim) {
    const graph_value *v = &g->values[value];
    if (dim >= v->dim_count)
        return own_unknown(value, dim);
    if (v->dims[dim] >= 0 && v->dims[dim] <= PADFUSE_MAX_SIZE)
        return known_extent(v->dims[dim]);
    const char *name = v->dim_names[dim];
    for (int other = 0; other < value && name != NULL && name[0] != '\0'; other++)
        if (dim < g->values[other].dim_count && same_name(name, g->values[other].dim_names[dim]))
            return own_unknown(other, dim);
    return own_unknown(value, dim);
}

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

// Keeps the products in the two functions below within 64 bits.
static bool is_small(const extent *e) {
    return e->divisor <= PADFUSE_MAX_SIZE && e->scale <= PADFUSE_MAX_SIZE &&
           e->offset <= PADFUSE_MAX_SIZE && e->offset >= -PADFUSE_MAX_SIZE;
}

// Each of these two returns false if the result has no formula.
static bool divide_extent(extent *e, int64_t added, int64_t stride) {
    e->offset += added;
    if (!is_small(e))
        return false;
    if (e->scale % stride == 0) {
        e->scale /= stride;
        e->offset = floor_divide(e->offset, stride);
        return true;
    }
    if (e->scale != 1)
        return false;
    const int64_t shift = e->shift + e->offset * e->divisor;
    e->divisor *= stride;
    e->offset = floor_divide(shift, e->divisor);
    e->shift = shift - e->offset * e->divisor;
    return true;
}

static bool multiply_extent(extent *e, int64_t stride, int64_t added) {
    if (!is_small(e))
        return false;
    e->scale *= stride;
    e->offset = e->offset * stride + added;
    return true;
}

static bool apply_window(const padfuse_desc *desc, int axis, extent *e) {
    if (is_global_pool(desc)) {
        *e = known_extent(1);
        return true;
    }
    const bool same = desc->pad_rule[axis] != PADFUSE_PAD_EXPLICIT;
    const int64_t stride = desc->stride[axis];
    const int64_t pads = desc->pad_before[axis] + desc->pad_after[axis];
    const int64_t overlap = dilated_kernel(desc, axis) - stride;
    if (desc->kind == PADFUSE_DECONV)
        return multiply_extent(e, stride, desc->extra[axis] + overlap - pads);
    if (desc->round == PADFUSE_ROUND_FLOOR)
        return divide_extent(e, same ? stride - 1 : pads - overlap, stride);
    return !same && !may_start_past_input(desc) &&
           divide_extent(e, pads - overlap + stride - 1, stride);
}

static void infer_output(const layer *l, extents *shapes) {
    const extents *input = &shapes[l->inputs[0]];
    extents *output = &shapes[l->output];
    output->dim_count = FIRST_AXIS_DIM + l->desc.rank;
    output->dims[BATCH_DIM] = input->dims[BATCH_DIM];
    if (l->kind != LAYER_CONCAT)
        output->dims[CHANNEL_DIM] = is_convolution(&l->desc) ? known_extent(l->desc.out_channels)
                                                             : input->dims[CHANNEL_DIM];
    for (int axis = 0; axis < l->desc.rank; axis++) {
        extent size = input->dims[FIRST_AXIS_DIM + axis];
        extent *declared = &output->dims[FIRST_AXIS_DIM + axis];
        if (declared->scale != 0 && apply_window(&l->desc, axis, &size))
            *declared = size;
    }
}

static bool have_one_shape(const graph *g, const extents *shapes, int a, int b) {
    if (shapes[a].dim_count != shapes[b].dim_count)
        return false;
    for (int dim = 0; dim < shapes[a].dim_count; dim++)
        if (memcmp(&shapes[a].dims[dim], &shapes[b].dims[dim], sizeof(extent)) != 0 &&
            !same_name(g->values[a].dim_names[dim], g->values[b].dim_names[dim]))
            return false;
    return true;
}

void infer_extents(network *net, extents *shapes) {
    const graph *g = &net->graph;
    for (int value = 0; value < g->value_count; value++) {
        shapes[value].dim_count = g->values[value].dim_count;
        for (int dim = 0; dim < MAX_DIMS; dim++)
            shapes[value].dims[dim] = declared_extent(g, value, dim);
    }
    for (layer *l = net->layers; l != net->layers + g->node_count; l++) {
        if (l->kind == LAYER_ADD && !have_one_shape(g, shapes, l->inputs[0], l->inputs[1]))
            refuse(l, "its inputs are not known to have one shape");
        if (is_claimed(l))
            infer_output(l, shapes);
    }
}

double likely_size(const extents *shape, int dim) {
    const double guess = dim == BATCH_DIM ? 1 : 256;
    const extent *e = &shape->dims[dim];
    const double size =
        (guess + (double)e->shift) / (double)e->divisor * (double)e->scale + (double)e->offset;
    return size > 1 ? size : 1;
}
