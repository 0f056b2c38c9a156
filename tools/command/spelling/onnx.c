// ONNX opset 22, channels first, with each node written as a call.
#include <inttypes.h>

#include "dialect.h"

static const char *obstacle(const window *w) {
    return w->uneven ? "ONNX's pooling has windows of one size" : NULL;
}

// All the starts and then all the ends. Pad, unlike Conv, lists the batch and channels too.
static void start_pad(script *s, int rank, const padding *pads, int sign) {
    per_axis before = {0}, after = {0};
    for (int axis = 0; axis < rank; axis++) {
        before[axis] = sign * pads->before[axis];
        after[axis] = sign * pads->after[axis];
    }
    script_add(s, "x = Pad(x, pads=[0, 0, %s, 0, 0, %s]", python_items(before, rank).text,
               python_items(after, rank).text);
}

static bool pad(script *s, const window *w, const padding *pads) {
    static const char *const modes[] = {[PADFUSE_BORDER_REFLECT] = "reflect",
                                        [PADFUSE_BORDER_REPLICATE] = "edge",
                                        [PADFUSE_BORDER_CIRCULAR] = "wrap"};
    if (pads->border == PADFUSE_BORDER_SYMMETRIC || !needs_one_copy(w, pads))
        return false;
    start_pad(s, w->rank, pads, 1);
    if (modes[pads->border])
        script_add(s, ", mode=\"%s\"", modes[pads->border]);
    if (pads->border == PADFUSE_BORDER_CONSTANT)
        script_add(s, ", constant_value=%s", python_float(pads->value).text);
    script_add(s, ")\n");
    return true;
}

static void gather(script *s, int axis, const char *indices) {
    script_add(s, "x = Gather(x, %s, axis=%d)\n", indices, axis + 2);
}

static void crop(script *s, int rank, const padding *amounts) {
    start_pad(s, rank, amounts, -1);
    script_add(s, ")\n");
}

static void add_window(script *s, const window *w, const padding *pads) {
    script_add(s, ", kernel_shape=[%s]", python_items(w->kernel, w->rank).text);
    if (any_above(w->stride, w->rank, 1))
        script_add(s, ", strides=[%s]", python_items(w->stride, w->rank).text);
    if (any_above(w->dilation, w->rank, 1))
        script_add(s, ", dilations=[%s]", python_items(w->dilation, w->rank).text);
    if (is_padded(pads, w->rank))
        script_add(s, ", pads=[%s, %s]", python_items(pads->before, w->rank).text,
                   python_items(pads->after, w->rank).text);
    script_add_sizes(s, "group", &w->desc->groups, 1, 1);
}

static bool convolve(script *s, const window *w) {
    if (w->pads.border != PADFUSE_BORDER_ZERO)
        return false;
    script_add(s, "x = Conv(x, W");
    add_window(s, w, &w->pads);
    script_add(s, ")\n");
    return true;
}

static bool reaches_kernel(const window *w, const padding *pads) {
    for (int axis = 0; axis < w->rank; axis++)
        if (pads->before[axis] >= w->kernel[axis] || pads->after[axis] >= w->kernel[axis])
            return true;
    return false;
}

static bool pool(script *s, const window *w) {
    static const char *const names[] = {
        [PADFUSE_MAXPOOL] = "Max", [PADFUSE_AVGPOOL] = "Average", [PADFUSE_LPPOOL] = "Lp"};
    padfuse_kind kind = w->desc->kind;
    bool counts_pads = kind == PADFUSE_AVGPOOL && w->pads.border == PADFUSE_BORDER_ZERO;
    bool skips_pads = w->pads.border == PADFUSE_BORDER_IGNORE;
    bool floors = gives_output(w, &w->pads, false);
    bool ceils = !floors && gives_output(w, &w->pads, true);
    // Where ceil_mode would drop the last window, more skipped padding makes room for it.
    padding pads = w->pads;
    for (int axis = 0; axis < w->rank && !floors && !ceils; axis++)
        pads.after[axis] += at_least_zero(overhang(w, axis));
    bool too_wide = reaches_kernel(w, &pads);
    bool has_other_way = counts_pads || kind != PADFUSE_AVGPOOL;
    if (!(skips_pads || (counts_pads && (floors || ceils))) || (too_wide && has_other_way) ||
        (has_divisor(w) && !is_plain(w)))
        return false;

    bool global = w->global && kind != PADFUSE_LPPOOL; // ONNX Runtime lacks GlobalLpPool-22
    script_add(s, "x = %s%sPool(x", global ? "Global" : "", names[kind]);
    if (!global)
        add_window(s, w, &pads);
    if (kind == PADFUSE_LPPOOL)
        script_add(s, ", p=%" PRId64, w->desc->p);
    script_add(s, "%s%s)\n", ceils ? ", ceil_mode=1" : "",
               counts_pads ? ", count_include_pad=1" : "");
    if (has_divisor(w))
        script_add(s, "x = Mul(x, %s)\n", divisor_factor(w).text);
    if (too_wide)
        script_add(s, "# ONNX Runtime refuses a pool whose pad is as wide as its kernel\n");
    return true;
}

// `pads` crop each side, and `output_padding` adds less than a stride at the end.
static void deconvolve(script *s, window *w) {
    per_axis added = {0};
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t rest = uncropped_length(w, axis) - w->pads.before[axis];
        if (rest < 1) { // the operator's own output may not be empty
            rest += w->pads.before[axis];
            w->pads.before[axis] = 0;
            w->output[axis] = rest;
        }
        int64_t missing = w->output[axis] - rest;
        w->pads.after[axis] = at_least_zero(-missing);
        added[axis] = missing < w->stride[axis] ? at_least_zero(missing) : w->stride[axis] - 1;
        w->output[axis] = rest - w->pads.after[axis] + added[axis];
    }
    script_add(s, "x = ConvTranspose(x, W");
    add_window(s, w, &w->pads);
    if (any_above(added, w->rank, 0))
        script_add(s, ", output_padding=[%s]", python_items(added, w->rank).text);
    script_add(s, ")\n");
}

const dialect onnx_dialect = {"ONNX", obstacle, pad, convolve, pool, gather, crop, deconvolve};
