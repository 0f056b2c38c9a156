#include "dialect.h"

#include <inttypes.h>

bool any_above(const int64_t *values, int rank, int64_t limit) {
    for (int axis = 0; axis < rank; axis++)
        if (values[axis] > limit)
            return true;
    return false;
}

bool is_padded(const padding *pads, int rank) {
    return any_above(pads->before, rank, 0) || any_above(pads->after, rank, 0);
}

bool gives_output(const window *w, const padding *pads, bool ceil_mode) {
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t stride = w->stride[axis], input_end = pads->before[axis] + w->size[axis];
        int64_t room = input_end + pads->after[axis] - extent(w, axis);
        if (ceil_mode)
            room += stride - 1;
        if (room < 0)
            return false;
        int64_t count = room / stride + 1;
        if (ceil_mode && (count - 1) * stride >= input_end)
            count--;
        if (count != w->output[axis])
            return false;
    }
    return true;
}

bool is_plain(const window *w) {
    return !is_padded(&w->pads, w->rank) && gives_output(w, &w->pads, false);
}

padding same_padding(const window *w) {
    padding pads = w->pads;
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t last_start = (w->size[axis] - 1) / w->stride[axis] * w->stride[axis];
        int64_t total = at_least_zero(last_start + extent(w, axis) - w->size[axis]);
        pads.before[axis] = total / 2;
        pads.after[axis] = total - total / 2;
    }
    return pads;
}

bool same_amounts(const padding *a, const padding *b, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (a->before[axis] != b->before[axis] || a->after[axis] != b->after[axis])
            return false;
    return true;
}

bool needs_one_copy(const window *w, const padding *pads) {
    if (pads->border != PADFUSE_BORDER_REFLECT && pads->border != PADFUSE_BORDER_SYMMETRIC &&
        pads->border != PADFUSE_BORDER_CIRCULAR)
        return true;
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t widest = w->size[axis] - (pads->border == PADFUSE_BORDER_REFLECT);
        if (pads->before[axis] > widest || pads->after[axis] > widest)
            return false;
    }
    return true;
}

bool has_divisor(const window *w) {
    return w->desc->divisor != PADFUSE_UNSET;
}

phrase divisor_factor(const window *w) {
    int64_t taps = 1;
    for (int axis = 0; axis < w->rank; axis++)
        taps *= w->kernel[axis];
    return phrase_of("%" PRId64 " / %" PRId64, taps, w->desc->divisor);
}
