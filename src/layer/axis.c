#include "layer/axis.h"

// A division only for pads wider than the input.
static int64_t wrap(int64_t position, int64_t period) {
    const int64_t near = position < 0 ? position + period : position;
    if (near >= 0 && near < 2 * period)
        return near < period ? near : near - period;
    return pf_modulo(position, period);
}

int64_t pf_axis_border_source(const pf_axis *axis, int64_t position) {
    const int64_t size = axis->input;
    switch (axis->border) {
    case PADFUSE_BORDER_IGNORE: return PF_SKIPPED;
    case PADFUSE_BORDER_REPLICATE: return position < 0 ? 0 : size - 1;
    case PADFUSE_BORDER_CIRCULAR: return wrap(position, size);
    case PADFUSE_BORDER_REFLECT: {
        const int64_t phase = size == 1 ? 0 : wrap(position, 2 * size - 2);
        return phase < size ? phase : 2 * size - 2 - phase;
    }
    case PADFUSE_BORDER_SYMMETRIC: {
        const int64_t phase = wrap(position, 2 * size);
        return phase < size ? phase : 2 * size - 1 - phase;
    }
    default: return PF_FILLED;
    }
}

// The first output whose tap lands at or past `limit`.
static int64_t first_output_past(const pf_axis *axis, int64_t tap, int64_t limit) {
    return pf_ceil_div(limit - pf_axis_position(axis, 0, tap), axis->stride);
}

// A negative pad crops the input's end.
static int64_t input_end(const pf_axis *axis) {
    return axis->input + pf_min(axis->after, 0);
}

void pf_axis_find_interior(pf_axis *axis) {
    const int64_t begin = pf_clamp(first_output_past(axis, 0, 0), 0, axis->output);
    const int64_t end = first_output_past(axis, axis->kernel - 1, input_end(axis));
    axis->interior = (pf_range){begin, pf_clamp(end, begin, axis->output)};
}

// How many of the taps of the span's first output land before `limit`. Ends the span where that
// count next changes.
static int64_t taps_before(const pf_axis *axis, int64_t limit, pf_span *span) {
    const int64_t distance = limit - pf_axis_position(axis, span->begin, 0);
    const int64_t taps = pf_clamp(pf_ceil_div(distance, axis->dilation), 0, axis->kernel);
    if (taps > 0)
        span->end = pf_min(span->end, first_output_past(axis, taps - 1, limit));
    return taps;
}

pf_span pf_axis_span_from(const pf_axis *axis, int64_t output) {
    pf_span span = {.begin = output, .end = axis->output};
    span.counted = taps_before(axis, axis->input + axis->after, &span);
    const pf_range interior = axis->interior;
    if (pf_axis_mirrors(axis) && (output < interior.begin || output >= interior.end)) {
        span.mirrored = true;
        if (output < interior.begin)
            span.end = pf_min(span.end, interior.begin);
        return span;
    }
    span.inside.begin = taps_before(axis, 0, &span);
    span.inside.end = pf_max(taps_before(axis, input_end(axis), &span), span.inside.begin);
    return span;
}

int64_t pf_axis_list_spans(const pf_axis *axis, pf_span *spans) {
    if (axis->kernel > PF_LONGEST_LISTED_KERNEL)
        return 0;
    int64_t count = 0;
    for (int64_t output = 0; output < axis->output; count++) {
        const pf_span span = pf_axis_span_from(axis, output);
        if (spans != NULL)
            spans[count] = span;
        output = span.end;
    }
    return count;
}

const pf_span *pf_axis_span_at(const pf_axis *axis, int64_t output) {
    int64_t low = 0;
    int64_t high = axis->span_count - 1;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (axis->spans[middle].end > output)
            high = middle;
        else
            low = middle + 1;
    }
    return &axis->spans[low];
}

double pf_axis_live_taps(const pf_axis *axis) {
    double total = 0;
    for (pf_span span = {0}; span.end < axis->output;) {
        span = pf_axis_span_from(axis, span.end);
        const pf_range taps = axis->border == PADFUSE_BORDER_CONSTANT ? pf_span_taps(axis, &span)
                                                                      : pf_span_reads(axis, &span);
        total += (double)(span.end - span.begin) * (double)(taps.end - taps.begin);
    }
    return total;
}
