// PyTorch, channels first.
#include <inttypes.h>

#include "dialect.h"

static const char *obstacle(const window *w) {
    padfuse_kind kind = w->desc->kind;
    if (w->uneven && kind == PADFUSE_LPPOOL)
        return "PyTorch has no adaptive Lp pooling";
    if (w->uneven && has_divisor(w))
        return "PyTorch's adaptive pooling has no divisor";
    if ((kind == PADFUSE_AVGPOOL || kind == PADFUSE_LPPOOL) && any_above(w->dilation, w->rank, 1))
        return "PyTorch's average and Lp pooling have no dilation";
    return NULL;
}

// The name of a border that copies the input, or NULL if PyTorch cannot pad so.
static const char *copying_mode(const window *w, const padding *pads) {
    if (!needs_one_copy(w, pads))
        return NULL;
    switch (pads->border) {
    case PADFUSE_BORDER_REFLECT: return "reflect";
    case PADFUSE_BORDER_REPLICATE: return "replicate";
    case PADFUSE_BORDER_CIRCULAR: return "circular";
    default: return NULL;
    }
}

static phrase innermost_first(const padding *pads, int rank, int sign) {
    int64_t values[2 * PADFUSE_MAX_RANK] = {0};
    int count = 0;
    for (int axis = rank - 1; axis >= 0; axis--) {
        values[count++] = sign * pads->before[axis];
        values[count++] = sign * pads->after[axis];
    }
    return python_items(values, count);
}

static bool pad(script *s, const window *w, const padding *pads) {
    const char *mode = copying_mode(w, pads);
    if (!mode && pads->border != PADFUSE_BORDER_ZERO && pads->border != PADFUSE_BORDER_CONSTANT)
        return false;
    script_add(s, "x = F.pad(x, (%s)", innermost_first(pads, w->rank, 1).text);
    if (mode)
        script_add(s, ", mode=\"%s\"", mode);
    if (pads->border == PADFUSE_BORDER_CONSTANT)
        script_add(s, ", value=%s", python_float(pads->value).text);
    script_add(s, ")\n");
    return true;
}

static void gather(script *s, int axis, const char *indices) {
    script_add(s, "x = x.index_select(%d, torch.tensor(%s))\n", axis + 2, indices);
}

static void crop(script *s, int rank, const padding *amounts) {
    script_add(s, "x = F.pad(x, (%s))\n", innermost_first(amounts, rank, -1).text);
}

// What a `padding` argument can say: the pads before, on both sides.
static padding two_sided(const window *w) {
    padding pads = w->pads;
    memcpy(pads.after, pads.before, sizeof pads.after);
    return pads;
}

static void start_convolution(script *s, const window *w, const char *name) {
    script_add(s, "x = nn.%s%dd(%" PRId64 ", %" PRId64 ", %s", name, w->rank, w->desc->in_channels,
               w->desc->out_channels, python_sizes(w->kernel, w->rank).text);
    script_add_sizes(s, "stride", w->stride, w->rank, 1);
    script_add_sizes(s, "dilation", w->dilation, w->rank, 1);
    script_add_sizes(s, "groups", &w->desc->groups, 1, 1);
}

static bool convolve(script *s, const window *w) {
    padding even = two_sided(w), same = same_padding(w);
    bool is_even = same_amounts(&w->pads, &even, w->rank);
    bool is_same = same_amounts(&w->pads, &same, w->rank) && !any_above(w->stride, w->rank, 1);
    const char *mode = copying_mode(w, &w->pads);
    if ((!is_even && !is_same) || (!mode && w->pads.border != PADFUSE_BORDER_ZERO))
        return false;
    start_convolution(s, w, "Conv");
    if (is_even)
        script_add_sizes(s, "padding", even.before, w->rank, 0);
    else
        script_add(s, ", padding=\"same\"");
    if (mode)
        script_add(s, ", padding_mode=\"%s\"", mode);
    script_add(s, ")(x)\n");
    return true;
}

static bool pool_takes_pads(const window *w) {
    padding even = two_sided(w);
    bool average = w->desc->kind == PADFUSE_AVGPOOL;
    if (w->desc->kind == PADFUSE_LPPOOL || (has_divisor(w) && w->rank == 1))
        return is_plain(w);
    for (int axis = 0; axis < w->rank; axis++) {
        // avg_pool3d wants a whole window within the input, whatever the padding.
        bool too_small = average && w->rank == 3 && w->size[axis] < w->kernel[axis];
        if (too_small || even.before[axis] > w->kernel[axis] / 2)
            return false;
    }
    if (w->pads.border == PADFUSE_BORDER_ZERO)
        return average && same_amounts(&w->pads, &even, w->rank);
    // Skipped taps have no value, so the pads after matter only through the output size.
    return w->pads.border == PADFUSE_BORDER_IGNORE;
}

static void finish_average(script *s, const window *w, bool padded) {
    if (has_divisor(w) && w->rank == 1)
        script_add(s, ") * %s\n", divisor_factor(w).text);
    else if (has_divisor(w))
        script_add(s, ", divisor_override=%" PRId64 ")\n", w->desc->divisor);
    else if (padded)
        script_add(s, ", count_include_pad=%s)\n",
                   w->pads.border == PADFUSE_BORDER_ZERO ? "True" : "False");
    else
        script_add(s, ")\n");
}

static bool pool(script *s, const window *w) {
    const padfuse_desc *desc = w->desc;
    const char *name = desc->kind == PADFUSE_MAXPOOL ? "max" : "avg";
    if (desc->adaptive_size[0] != PADFUSE_UNSET && desc->kind != PADFUSE_LPPOOL &&
        !has_divisor(w)) {
        script_add(s, "x = F.adaptive_%s_pool%dd(x, %s)\n", name, w->rank,
                   python_sizes(w->output, w->rank).text);
        return true;
    }
    padding even = two_sided(w);
    bool floors = gives_output(w, &even, false);
    if (!pool_takes_pads(w) || (!floors && !gives_output(w, &even, true)))
        return false;
    if (desc->kind == PADFUSE_LPPOOL) // lp_pool takes no absolute value
        script_add(s, "x = F.lp_pool%dd(%s, %" PRId64, w->rank, desc->p % 2 ? "x.abs()" : "x",
                   desc->p);
    else
        script_add(s, "x = F.%s_pool%dd(x", name, w->rank);
    script_add(s, ", %s, stride=%s", python_sizes(w->kernel, w->rank).text,
               python_sizes(w->stride, w->rank).text);
    script_add_sizes(s, "padding", even.before, w->rank, 0);
    script_add_sizes(s, "dilation", w->dilation, w->rank, 1);
    if (!floors)
        script_add(s, ", ceil_mode=True");
    finish_average(s, w, desc->kind == PADFUSE_AVGPOOL && is_padded(&even, w->rank));
    return true;
}

// `padding` crops both sides, and `output_padding` gives less than a stride back at the end.
static void deconvolve(script *s, window *w) {
    per_axis given_back = {0};
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t length = uncropped_length(w, axis), *start = &w->pads.before[axis];
        int64_t end = length - *start - w->output[axis], most = w->stride[axis] - 1;
        if (*start - end > most)
            *start = at_least_zero(end);
        given_back[axis] = *start - end > most ? most : at_least_zero(*start - end);
        w->output[axis] = length - 2 * *start + given_back[axis];
    }
    start_convolution(s, w, "ConvTranspose");
    script_add_sizes(s, "padding", w->pads.before, w->rank, 0);
    script_add_sizes(s, "output_padding", given_back, w->rank, 0);
    script_add(s, ")(x)\n");
}

const dialect pytorch_dialect = {"PyTorch", obstacle, pad,  convolve,
                                 pool,      gather,   crop, deconvolve};
