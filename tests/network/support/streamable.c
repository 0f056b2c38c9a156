#include "streamable.h"

#include <math.h>

#include "support/reference.h"

static double own_rate(const padfuse_node *node) {
    switch (node->kind) {
    case PADFUSE_NODE_LAYER:
        return pow((double)node->desc->stride[0], node->desc->kind == PADFUSE_DECONV ? 1 : -1);
    case PADFUSE_NODE_RESIZE: return node->scales[0];
    case PADFUSE_NODE_DEPTH_TO_SPACE: return (double)node->block;
    default: return 1;
    }
}

double rate_of(const graph *g, int64_t node) {
    double rates[GRAPH_CAPACITY] = {0};
    for (int64_t n = 0; n <= node; n++) {
        int64_t sources[MOST_SOURCES];
        for (size_t left = sources_of(&g->nodes[n], sources); left > 0; left--)
            if (rates[sources[left - 1]] != 0)
                rates[n] = rates[sources[left - 1]] * own_rate(&g->nodes[n]);
        if (g->nodes[n].kind == PADFUSE_NODE_INPUT && !g->data[n].is_timeless)
            rates[n] = (double)shape_of(g, n).size[0] / (double)shape_of(g, 0).size[0];
    }
    return rates[node];
}

static bool can_stream_layer(const padfuse_desc *desc, padfuse_shape input) {
    if (is_adaptive(desc))
        return false;
    padfuse_geometry first = {0};
    for (int64_t i = 0; i < desc->stride[0]; i++) {
        padfuse_geometry geometry;
        input.size[0] = 100000 + i;
        REQUIRE(reference_geometry(desc, &input, &geometry), "a long signal has no output");
        first = i == 0 ? geometry : first;
        const bool pads = geometry.pad_before[0] > 0 || geometry.pad_after[0] > 0;
        if (geometry.pad_before[0] != first.pad_before[0] ||
            (pads && desc->border[0] == PADFUSE_BORDER_CIRCULAR))
            return false;
    }
    return true;
}

static bool can_stream_resize(const padfuse_node *node) {
    const float scale = node->scales[0];
    int exponent = 0;
    return scale >= 1 && scale == floorf(scale) &&
           (scale == 1 || node->coordinates != PADFUSE_ALIGN_CORNERS) &&
           (node->interpolation != PADFUSE_LINEAR || frexpf(scale, &exponent) == 0.5F);
}

static bool sources_keep_in_step(const graph *g, int64_t node) {
    int64_t sources[MOST_SOURCES];
    bool keep = true;
    for (size_t left = sources_of(&g->nodes[node], sources); left > 0; left--) {
        const int64_t source = sources[left - 1];
        keep &= rate_of(g, source) == 0
                    ? g->nodes[node].kind != PADFUSE_NODE_CONCAT
                    : fabs(rate_of(g, source) / rate_of(g, node) - 1) < 1e-9 &&
                          shape_of(g, source).size[0] == shape_of(g, node).size[0];
    }
    return keep;
}

bool can_be_streamed(const graph *g, int64_t node) {
    const padfuse_node *own = &g->nodes[node];
    if (own->input != PADFUSE_NO_NODE && own->other == PADFUSE_NO_NODE &&
        rate_of(g, own->input) == 0)
        return shape_of(g, node).size[0] == 1;
    switch (own->kind) {
    case PADFUSE_NODE_LAYER: return can_stream_layer(own->desc, shape_of(g, own->input));
    case PADFUSE_NODE_PAD:
        return own->border[0] != PADFUSE_BORDER_CIRCULAR ||
               (own->pad_before[0] <= 0 && own->pad_after[0] <= 0);
    case PADFUSE_NODE_RESIZE: return can_stream_resize(own);
    case PADFUSE_NODE_DEPTH_TO_SPACE: return true;
    case PADFUSE_NODE_INSTANCE_NORM:
    case PADFUSE_NODE_GROUP_NORM:
    case PADFUSE_NODE_MEAN: return false;
    default: return sources_keep_in_step(g, node);
    }
}
