// Whether two views share a byte. Each is a nest of evenly spaced blocks, and only blocks whose
// extents meet are opened. Views of one buffer have the same strides, and take a few steps.
#include "layer/view.h"

// `count` copies of the level below, `stride` bytes apart. The lowest is a pixel, with no stride.
typedef struct {
    int64_t count, stride, extent;
} level;

// Returns the outermost.
static const level *list_levels(const pf_view *view, level levels[1 + PF_AXES]) {
    level *top = levels;
    *top = (level){1, 0, (int64_t)view->pixel};
    for (;;) {
        int next = -1;
        for (int a = 0; a < PF_AXES; a++)
            if ((int64_t)view->stride[a] > top->stride &&
                (next < 0 || view->stride[a] < view->stride[next]))
                next = a;
        if (next < 0)
            return top;
        const int64_t stride = (int64_t)view->stride[next];
        top[1] = (level){view->size[next], stride, top->extent + (view->size[next] - 1) * stride};
        top++;
    }
}

// `b` starts `distance` bytes after `a`.
// NOLINTNEXTLINE(misc-no-recursion): each call but a swap opens one of at most eight levels
static bool levels_overlap(const level *a, const level *b, int64_t distance) {
    if (distance >= a->extent || -distance >= b->extent)
        return false;
    if (a->stride < b->stride)
        return levels_overlap(b, a, -distance);
    if (a->stride == 0)
        return true;
    // With equal strides only the difference between two blocks' numbers matters.
    const bool alike = a->stride == b->stride;
    const level *other = alike ? b - 1 : b;
    const int64_t first =
        pf_max(pf_floor_div(distance - a[-1].extent, a->stride) + 1, alike ? 1 - b->count : 0);
    const int64_t end = pf_min(pf_ceil_div(distance + other->extent, a->stride), a->count);
    for (int64_t i = first; i < end; i++)
        if (levels_overlap(a - 1, other, distance - i * a->stride))
            return true;
    return false;
}

bool pf_interleaved_views_overlap(const void *a, const pf_view *a_view, const void *b,
                                  const pf_view *b_view) {
    const bool a_first = (uintptr_t)a <= (uintptr_t)b;
    const pf_view *low = a_first ? a_view : b_view;
    const pf_view *high = a_first ? b_view : a_view;
    const size_t distance = a_first ? (uintptr_t)b - (uintptr_t)a : (uintptr_t)a - (uintptr_t)b;
    if (high->extent == 0 || low->extent == 0)
        return false;
    // Whatever their strides, slices are apart if every pixel keeps its place in a common period.
    const size_t period = (size_t)pf_gcd((int64_t)low->period, (int64_t)high->period);
    if (period != 0 && distance % period >= low->pixel && distance % period + high->pixel <= period)
        return false;
    level lows[1 + PF_AXES];
    level highs[1 + PF_AXES];
    return levels_overlap(list_levels(low, lows), list_levels(high, highs), (int64_t)distance);
}
