#include "methods/pool/levels.h"

typedef struct {
    pf_address addresses[PF_FEW_TAPS];
    float places[PF_FEW_TAPS];
    size_t count;
} tap_list;

// Of `job`, only the output and the sizes and steps are read.
static void reduce_taps(pf_pool_reducer *r, const tap_list *taps, pf_few_taps_job job) {
    const pf_pool_kernels *kernels = r->kernels->pool;
    job.taps = taps->addresses;
    job.scale = 1;
    if (r->place_shift == 0 && job.channels >= (size_t)r->kernels->lanes &&
        kernels->few_taps[r->reduction][taps->count - 1](&job))
        return;
    // The other kernels have only one of the two loops.
    if (job.columns == 1) {
        job.columns = job.rows;
        job.input_step = job.input_row_step;
        job.output_step = job.output_row_step;
        job.rows = 1;
    }
    r->has_minus_infinity = false;
    tap_list row = *taps;
    for (; job.rows != 0; job.rows--, job.output += job.output_row_step) {
        if (r->place_shift != 0)
            r->has_minus_infinity |= kernels->argmax(&(pf_argmax_job){
                row.addresses, row.places, row.count, r->has_places ? r->place_shift : 0,
                job.output, job.output + r->place_shift, job.channels, job.columns, job.input_step,
                job.output_step, job.output_step});
        else
            kernels->reduce[r->reduction][0](
                &(pf_reduce_job){.taps = row.addresses,
                                 .tap_count = row.count,
                                 .output = {job.output},
                                 .initial = {r->reduction == PF_MAX ? -INFINITY : 0},
                                 .scale = {1},
                                 .channels = job.channels,
                                 .repeat = job.columns,
                                 .input_step = job.input_step,
                                 .output_step = job.output_step});
        for (size_t i = 0; i < row.count; i++)
            row.addresses[i] += job.input_row_step;
    }
    r->has_places = r->place_shift != 0;
}

static pf_address spare_buffer(const pf_pool_reducer *r, pf_address taken, pf_address also_taken) {
    const pf_address *spare = r->buffers;
    while (*spare == taken || *spare == also_taken)
        spare++;
    return *spare;
}

typedef struct {
    pf_pool_reducer *reducer;
    pf_pool_array array;
    const pf_axis *axis;
    int64_t index_step;
} axis_work;

// The taps that make a window from the shorter ones at `below`.
static tap_list list_taps(const axis_work *w, int64_t window, pf_address below) {
    const int64_t shorter = pf_shorter_window(w->reducer->reduction, window);
    tap_list taps = {.count = 0};
    for (int64_t done = 0; done < window; taps.count++) {
        const bool is_single = w->reducer->reduction != PF_MAX && done >= PF_LEVEL_RADIX * shorter;
        const int64_t tap = is_single ? done : pf_min(done, window - shorter);
        const int64_t item = tap * w->axis->dilation;
        taps.addresses[taps.count] =
            (is_single ? w->array.first : below) + (size_t)item * w->array.item_step;
        taps.places[taps.count] = (float)item * (float)w->index_step;
        done += is_single ? 1 : shorter;
    }
    return taps;
}

static size_t outer_step(const pf_pool_array *array) {
    return (size_t)array->items * array->item_step;
}

// The windows at the first `items` items. They keep the array's layout, like the taps left over.
static pf_address reduce_everywhere(const axis_work *w, int64_t window, int64_t items,
                                    pf_address below) {
    const pf_pool_array *array = &w->array;
    const tap_list taps = list_taps(w, window, below);
    const pf_address to = spare_buffer(w->reducer, array->first, below);
    reduce_taps(w->reducer, &taps,
                (pf_few_taps_job){.output = to,
                                  .channels = (size_t)(items * array->inner),
                                  .columns = 1,
                                  .rows = (size_t)array->outer,
                                  .input_row_step = outer_step(array),
                                  .output_row_step = outer_step(array)});
    return to;
}

// Keeps every stride-th item of the results at `from`.
static void decimate(const axis_work *w, pf_address from, const pf_pool_array *to) {
    const pf_pool_reducer *r = w->reducer;
    for (size_t plane = 0; plane < (r->has_places ? 2 : 1); plane++)
        for (size_t i = 0; i < (size_t)to->outer; i++)
            r->kernels->gather(&(pf_gather_job){
                .from = from + plane * r->place_shift + i * outer_step(&w->array),
                .step = (size_t)w->axis->stride * to->item_step,
                .pixels = (size_t)to->items,
                .channels = (size_t)to->inner,
                .may_read_between = true,
                .to = (float *)(to->first + plane * r->place_shift + i * outer_step(to))});
}

pf_pool_array pf_reduce_along(pf_pool_reducer *reducer, pf_pool_array from, const pf_axis *axis,
                              int64_t outputs, int64_t index_step) {
    const axis_work w = {reducer, from, axis, index_step};
    const int64_t starts = (outputs - 1) * axis->stride + 1;
    int64_t windows[32] = {axis->kernel};
    int level = 0;
    for (; windows[level] > PF_FEW_TAPS; level++)
        windows[level + 1] = pf_shorter_window(reducer->reduction, windows[level]);
    pf_address below = from.first;
    for (; level > 0; level--)
        below = reduce_everywhere(&w, windows[level],
                                  starts + (axis->kernel - windows[level]) * axis->dilation, below);

    pf_pool_array to = {0, from.outer, outputs, from.inner, (size_t)from.inner * sizeof(float)};
    const bool is_one_line = starts == outputs && from.item_step == to.item_step;
    // Items that do not fill a vector are better computed at stride 1.
    if (!is_one_line && from.inner < reducer->kernels->lanes &&
        axis->stride <= PF_MOST_DECIMATION) {
        const pf_address all = reduce_everywhere(&w, axis->kernel, starts, below);
        to.first = spare_buffer(reducer, all, all);
        decimate(&w, all, &to);
        return to;
    }
    const tap_list taps = list_taps(&w, axis->kernel, below);
    to.first = spare_buffer(reducer, from.first, below);
    reduce_taps(reducer, &taps,
                (pf_few_taps_job){.output = to.first,
                                  .channels = (size_t)((is_one_line ? outputs : 1) * to.inner),
                                  .columns = is_one_line ? 1 : (size_t)outputs,
                                  .rows = (size_t)to.outer,
                                  .input_step = (size_t)axis->stride * from.item_step,
                                  .output_step = to.item_step,
                                  .input_row_step = outer_step(&from),
                                  .output_row_step = outer_step(&to)});
    return to;
}
