// Keras 3, channels last, with what all of its backends offer.
#include <inttypes.h>

#include "dialect.h"

static const char *obstacle(const window *w) {
    bool dilated = any_above(w->dilation, w->rank, 1);
    padfuse_kind kind = w->desc->kind;
    if (kind == PADFUSE_LPPOOL)
        return "Keras has no Lp pooling";
    if (w->uneven)
        return "Keras's MaxPooling and AveragePooling have windows of one size";
    if (kind == PADFUSE_MAXPOOL || kind == PADFUSE_AVGPOOL)
        return dilated ? "Keras's pooling has no dilation" : NULL;
    if (dilated && any_above(w->stride, w->rank, 1))
        return "Keras does not combine strides with dilation";
    if (kind == PADFUSE_DECONV && w->desc->groups > 1)
        return "Keras's transposed convolution has no groups";
    return NULL;
}

static phrase pairs(const padding *pads, int rank) {
    phrase list = {""};
    for (int axis = 0; axis < rank; axis++)
        list = phrase_of("%s%s(%" PRId64 ", %" PRId64 ")", list.text, axis ? ", " : "",
                         pads->before[axis], pads->after[axis]);
    return list;
}

static void add_resizing_layer(script *s, const char *name, int rank, const padding *amounts) {
    script_add(s, "x = layers.%s%dD(%s%s%s)(x)\n", name, rank, rank > 1 ? "(" : "",
               pairs(amounts, rank).text, rank > 1 ? ")" : "");
}

static bool pad(script *s, const window *w, const padding *pads) {
    phrase mode;
    if (!needs_one_copy(w, pads))
        return false;
    switch (pads->border) {
    case PADFUSE_BORDER_ZERO: add_resizing_layer(s, "ZeroPadding", w->rank, pads); return true;
    case PADFUSE_BORDER_CONSTANT:
        mode = phrase_of("constant_values=%s", python_float(pads->value).text);
        break;
    case PADFUSE_BORDER_REFLECT: mode = phrase_of("mode=\"reflect\""); break;
    case PADFUSE_BORDER_SYMMETRIC: mode = phrase_of("mode=\"symmetric\""); break;
    default: return false;
    }
    script_add(s, "x = ops.pad(x, ((0, 0), %s, (0, 0)), %s)\n", pairs(pads, w->rank).text,
               mode.text);
    return true;
}

static void gather(script *s, int axis, const char *indices) {
    script_add(s, "x = ops.take(x, %s, axis=%d)\n", indices, axis + 1);
}

static void crop(script *s, int rank, const padding *amounts) {
    add_resizing_layer(s, "Cropping", rank, amounts);
}

static void finish_convolution(script *s, const window *w, const char *rule) {
    script_add_sizes(s, "strides", w->stride, w->rank, 1);
    script_add_sizes(s, "dilation_rate", w->dilation, w->rank, 1);
    script_add(s, ", padding=\"%s\")(x)\n", rule);
}

static bool convolve(script *s, const window *w) {
    const padfuse_desc *desc = w->desc;
    padding same = same_padding(w);
    bool padded = is_padded(&w->pads, w->rank), is_same = same_amounts(&w->pads, &same, w->rank);
    bool causal = padded && !is_same && w->rank == 1 && w->pads.before[0] == extent(w, 0) - 1 &&
                  w->pads.after[0] == 0;
    if (w->pads.border != PADFUSE_BORDER_ZERO || (padded && !is_same && !causal))
        return false;
    // On TensorFlow the depthwise layers need equal strides; Conv with groups always serves.
    bool depthwise = desc->groups > 1 && desc->groups == desc->in_channels && w->rank < 3 &&
                     w->stride[0] == w->stride[w->rank - 1] && !causal;
    phrase kernel = python_sizes(w->kernel, w->rank);
    if (depthwise) {
        int64_t multiplier = desc->out_channels / desc->groups;
        script_add(s, "x = layers.DepthwiseConv%dD(%s", w->rank, kernel.text);
        script_add_sizes(s, "depth_multiplier", &multiplier, 1, 1);
    } else {
        script_add(s, "x = layers.Conv%dD(%" PRId64 ", %s", w->rank, desc->out_channels,
                   kernel.text);
        script_add_sizes(s, "groups", &desc->groups, 1, 1);
    }
    const char *rule = padded ? "same" : "valid";
    finish_convolution(s, w, causal ? "causal" : rule);
    return true;
}

// Skipped taps have no value, so only where the windows start and how many there are must agree.
static bool pools_as_same(const window *w) {
    padding same = same_padding(w);
    for (int axis = 0; axis < w->rank; axis++)
        if (same.before[axis] != w->pads.before[axis])
            return false;
    return gives_output(w, &same, false) && !has_divisor(w);
}

static bool pool(script *s, const window *w) {
    const char *name = w->desc->kind == PADFUSE_MAXPOOL ? "Max" : "Average";
    const padding none = {0};
    bool valid = !any_above(w->pads.before, w->rank, 0) && gives_output(w, &none, false);
    if (w->pads.border != PADFUSE_BORDER_IGNORE || (!valid && !pools_as_same(w)))
        return false;
    if (w->global)
        script_add(s, "x = layers.Global%sPooling%dD(keepdims=True)(x)\n", name, w->rank);
    else
        script_add(s, "x = layers.%sPooling%dD(%s, strides=%s, padding=\"%s\")(x)\n", name, w->rank,
                   python_sizes(w->kernel, w->rank).text, python_sizes(w->stride, w->rank).text,
                   valid ? "valid" : "same");
    if (has_divisor(w))
        script_add(s, "x = x * %s\n", divisor_factor(w).text);
    return true;
}

static void deconvolve(script *s, window *w) {
    bool same = true;
    for (int axis = 0; axis < w->rank; axis++)
        same &= w->output[axis] == w->size[axis] * w->stride[axis] &&
                w->pads.before[axis] == at_least_zero(extent(w, axis) - w->stride[axis]) / 2;
    for (int axis = 0; axis < w->rank && !same; axis++) {
        w->pads.before[axis] = 0;
        w->output[axis] =
            uncropped_length(w, axis) + at_least_zero(w->stride[axis] - extent(w, axis));
    }
    script_add(s, "x = layers.Conv%dDTranspose(%" PRId64 ", %s", w->rank, w->desc->out_channels,
               python_sizes(w->kernel, w->rank).text);
    finish_convolution(s, w, same ? "same" : "valid");
    if (any_above(w->dilation, w->rank, 1))
        script_add(s, "# TensorFlow on a CPU refuses a dilated transposed convolution\n");
}

const dialect keras_dialect = {"Keras", obstacle, pad, convolve, pool, gather, crop, deconvolve};
