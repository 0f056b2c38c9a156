#include "fusion.h"

static bool pads_axis(const padfuse_desc *desc, int axis) {
    return desc->pad_rule[axis] != PADFUSE_PAD_EXPLICIT || desc->pad_before[axis] != 0 ||
           desc->pad_after[axis] != 0;
}

// Zeros beside zeros add up, but zeros beside a crop are not a smaller crop.
static bool pads_add_up(const padfuse_desc *pad, const padfuse_desc *window, int axis) {
    return window->pad_rule[axis] == PADFUSE_PAD_EXPLICIT &&
           pad->border[axis] == PADFUSE_BORDER_ZERO &&
           window->border[axis] == PADFUSE_BORDER_ZERO &&
           (pad->pad_before[axis] >= 0 || window->pad_before[axis] == 0) &&
           (pad->pad_after[axis] >= 0 || window->pad_after[axis] == 0);
}

// Changes `window` only if the result is exactly that of the two layers.
static bool fold_pad(const padfuse_desc *pad, padfuse_desc *window) {
    if (window->kind == PADFUSE_DECONV || is_global_pool(window) || window->rank != pad->rank)
        return false;
    padfuse_desc folded = *window;
    if (window->round == PADFUSE_ROUND_CEIL) {
        // To the pool, a Pad's padding is input: a window that starts there is kept.
        if (may_start_past_input(window))
            return false;
        folded.round = PADFUSE_ROUND_CEIL_KEEP;
    }
    folded.border_value = pad->border_value;
    for (int axis = 0; axis < pad->rank; axis++) {
        if (!pads_axis(window, axis))
            folded.border[axis] = pad->border[axis];
        else if (pads_axis(pad, axis) && !pads_add_up(pad, window, axis))
            return false;
        folded.pad_before[axis] += pad->pad_before[axis];
        folded.pad_after[axis] += pad->pad_after[axis];
    }
    if (padfuse_check(&folded).code != PADFUSE_OK)
        return false;
    *window = folded;
    return true;
}

// The node that makes `value`, if it is of this kind and in the region of `reader`.
static int producer_of_kind(const network *net, int reader, int value, layer_kind kind) {
    const int producer = net->graph.values[value].producer;
    const bool matches = producer != NONE && net->layers[producer].kind == kind &&
                         net->layers[producer].region == net->layers[reader].region;
    return matches ? producer : NONE;
}

// The same, if nothing else needs the value.
static int private_producer(const network *net, int reader, int value, layer_kind kind) {
    if (net->readers[value] != 1 || net->graph.values[value].is_output)
        return NONE;
    return producer_of_kind(net, reader, value, kind);
}

static int layer_before_activation(const network *net, int activation) {
    static const layer_kind kinds[] = {LAYER_WINDOW, LAYER_ADD, LAYER_PAD};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const int producer =
            private_producer(net, activation, net->layers[activation].inputs[0], kinds[i]);
        if (producer != NONE)
            return producer;
    }
    return activation;
}

// Of two convolutions the later takes the sum, as its input is the fresher in the cache.
static void fuse_add(const network *net, fused_layer *fused) {
    const int add = fused->core;
    const int *terms = net->layers[add].inputs;
    int latest = NONE;
    fused->residual = terms[1];
    for (int i = 0; i < 2; i++) {
        const int producer = private_producer(net, add, terms[i], LAYER_WINDOW);
        if (producer > latest && is_convolution(&net->layers[producer].desc)) {
            fused->core = latest = producer;
            fused->residual = terms[1 - i];
        }
    }
}

fused_layer fuse_backwards(const network *net, int node) {
    const layer *last = &net->layers[node];
    fused_layer fused = {.core = node, .residual = NONE, .output = last->output};
    if (last->kind == LAYER_ACTIVATION)
        fused.core = layer_before_activation(net, node);
    if (net->layers[fused.core].kind == LAYER_ADD)
        fuse_add(net, &fused);

    const layer *core = &net->layers[fused.core];
    fused.desc = core->desc;
    fused.desc.activation = last->desc.activation;
    fused.desc.clamp_min = last->desc.clamp_min;
    fused.desc.clamp_max = last->desc.clamp_max;
    fused.desc.leaky_slope = last->desc.leaky_slope;
    fused.input = core->inputs[0];
    if (core->kind == LAYER_WINDOW) {
        const int pad = producer_of_kind(net, node, fused.input, LAYER_PAD);
        if (pad != NONE && fold_pad(&net->layers[pad].desc, &fused.desc))
            fused.input = net->layers[pad].inputs[0];
    }
    return fused;
}
