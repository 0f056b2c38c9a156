// Pools a strip region by region. Skipped and filled taps are left out of the kernel's lists, and
// the reduction starts from what the filled ones add up to.
#include "methods/pool/pool.h"

// Of one window, along some axes.
typedef struct {
    int64_t counted; // not skipped
    int64_t read;    // not filled either
} tap_counts;

static tap_counts counts_of(const pf_axis *axis, const pf_span *span) {
    const pf_range counted = pf_span_taps(axis, span);
    const pf_range read = pf_span_reads(axis, span);
    return (tap_counts){counted.end - counted.begin, read.end - read.begin};
}

static tap_counts times(tap_counts a, tap_counts b) {
    return (tap_counts){a.counted * b.counted, a.read * b.read};
}

static tap_counts row_counts(const pf_pass *pass, int64_t z, int64_t y) {
    const pf_axis *axes = pass->axes;
    return times(counts_of(&axes[PF_Z], pf_axis_span_at(&axes[PF_Z], z)),
                 counts_of(&axes[PF_Y], pf_axis_span_at(&axes[PF_Y], y)));
}

static void set_totals(pf_reduce_job *job, int64_t window, const padfuse_desc *desc,
                       const pf_call *call, tap_counts counts) {
    const int64_t filled = counts.counted - counts.read;
    const float value = filled > 0 ? desc->border_value + (float)desc->in_quant.zero_point : 0;
    float *initial = &job->initial[window];
    job->filled |= filled > 0;
    switch (pf_reduction_of(desc)) {
    case PF_MAX: *initial = filled > 0 ? value : -INFINITY; break;
    case PF_SUM_ABS: *initial = (float)filled * fabsf(value); break;
    case PF_SUM_SQUARES:
        *initial = (float)filled * value * value;
        job->root = true;
        break;
    default: {
        *initial = (float)filled * value;
        if (counts.counted == 0)
            *initial = (float)desc->in_quant.zero_point;
        const float divisor = (float)pf_pool_divisor(desc, counts.counted);
        job->scale[window] = (job->rescales ? call->epilogue.quant.mean_scale : 1) / divisor;
        if (job->rescales)
            *initial -= divisor * (float)desc->in_quant.zero_point;
    }
    }
}

static size_t first_channel_offset(const pf_pass *pass, const pf_pool_strip *strip) {
    return (size_t)(strip->channels.begin * pass->layer->type->size);
}

// Lists the input rows that an output row reads, with `heads` more that share them, as a job lists
// its taps.
static void list_rows(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip,
                      int64_t heads, pf_reduce_job *job) {
    const pf_axis *z = &pass->axes[PF_Z];
    const pf_axis *y = &pass->axes[PF_Y];
    const pf_address image = call->input + first_channel_offset(pass, strip) +
                             (size_t)strip->at[PF_BATCH] * pass->input.stride[PF_BATCH];
    pf_address *rows = ((pf_pool_lists *)call->workspace)->rows;
    *job = pf_pool_job(pass, call, (size_t)(strip->channels.end - strip->channels.begin));
    job->taps = rows;
    for (int64_t i = 0; i < z->kernel; i++) {
        const size_t plane = pf_source_offset(pass, PF_Z, pf_axis_position(z, strip->at[PF_Z], i));
        for (int64_t j = 0; j < y->kernel + heads && plane != PF_NO_OFFSET; j++) {
            const size_t row =
                pf_source_offset(pass, PF_Y, pf_axis_position(y, strip->at[PF_Y], j));
            if (row == PF_NO_OFFSET)
                continue;
            if (j < heads)
                job->head[j] = image + plane + row;
            else if (j < y->kernel)
                rows[job->tap_count++] = image + plane + row;
            else
                job->tail[j - y->kernel] = image + plane + row;
        }
    }
}

static pf_address strip_output(const pf_pass *pass, const pf_call *call,
                               const pf_pool_strip *strip) {
    return call->output + pf_view_offset(&pass->output, strip->at) +
           first_channel_offset(pass, strip);
}

void pf_pool_whole_windows(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    const pf_axis *x = &pass->axes[PF_X];
    pf_address *taps = ((pf_pool_lists *)call->workspace)->taps;
    pf_reduce_job job;
    list_rows(pass, call, strip, 0, &job);
    const pf_address *rows = job.taps;
    const size_t row_count = job.tap_count;
    const tap_counts down = row_counts(pass, strip->at[PF_Z], strip->at[PF_Y]);
    job.taps = taps;
    job.input_step = pf_steps_along(pass, PF_X, 1).input;
    job.output_step = pass->output.stride[PF_X];
    job.output[0] = strip_output(pass, call, strip);
    const pf_span *span = pf_axis_span_at(x, strip->at[PF_X]);
    for (int64_t output = strip->at[PF_X]; output < strip->end; output += (int64_t)job.repeat) {
        span += output == span->end;
        job.repeat = span->mirrored ? 1 : (size_t)(pf_min(span->end, strip->end) - output);
        job.tap_count = 0;
        const pf_range reads = pf_span_reads(x, span);
        for (int64_t j = reads.begin; j < reads.end; j++) {
            const size_t offset = pf_source_offset(pass, PF_X, pf_axis_position(x, output, j));
            for (size_t i = 0; i < row_count; i++)
                taps[job.tap_count++] = rows[i] + offset;
        }
        set_totals(&job, 0, pass->layer->desc, call, times(down, counts_of(x, span)));
        if (job.repeat >= PF_LEAST_DECIMATED && pf_pool_decimates(pass))
            pf_pool_reduce_and_decimate(pass, &job, strip->rows);
        else
            pf_pool_reduce(pass, &job, 1, strip->rows);
        job.output[0] += job.repeat * job.output_step;
    }
}

// One for each of a strip's rows, with a pixel for each position that is read.
typedef struct {
    pf_address first;
    size_t pixel, pitch;
    pf_range positions;
} lines;

static void reduce_down(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip,
                        const lines *to) {
    const pf_axis *x = &pass->axes[PF_X];
    pf_address *taps = ((pf_pool_lists *)call->workspace)->taps;
    pf_reduce_job rows;
    list_rows(pass, call, strip, strip->rows - 1, &rows);
    pf_reduce_job job = rows;
    job.taps = taps;
    job.input_step = pass->input.stride[PF_X];
    job.output_step = to->pixel;
    for (int t = 0; t < PF_POOL_GROUP; t++) {
        job.initial[t] = pf_reduction_of(pass->layer->desc) == PF_MAX ? -INFINITY : 0;
        job.scale[t] = 1;
    }
    const int64_t inside_end = pf_min(to->positions.end, x->input + pf_min(x->after, 0));
    const pf_range read =
        pf_axis_mirrors(x) ? to->positions : (pf_range){pf_max(to->positions.begin, 0), inside_end};
    for (int64_t q = read.begin; q < read.end; q += (int64_t)job.repeat) {
        job.repeat = (size_t)(q >= 0 && q < inside_end ? inside_end - q : 1);
        const size_t offset = pf_source_offset(pass, PF_X, q);
        if (offset == PF_NO_OFFSET)
            continue;
        for (size_t i = 0; i < rows.tap_count; i++)
            taps[i] = rows.taps[i] + offset;
        for (int t = 0; t < PF_POOL_GROUP - 1; t++) {
            job.head[t] = rows.head[t] != 0 ? rows.head[t] + offset : 0;
            job.tail[t] = rows.tail[t] != 0 ? rows.tail[t] + offset : 0;
        }
        for (int64_t t = 0; t < strip->rows; t++)
            job.output[t] =
                to->first + (size_t)t * to->pitch + (size_t)(q - to->positions.begin) * to->pixel;
        if (pf_pool_widens(pass))
            pf_pool_widen(pass, &job, strip->rows);
        else
            pf_pool_reduce(pass, &job, strip->rows, 1);
    }
}

// Lists the taps of a group of windows on a line.
static void list_columns(const pf_axis *x, int64_t output, int64_t windows, const lines *from,
                         pf_address line, pf_reduce_job *job, pf_address *taps) {
    const int64_t end = pf_axis_mirrors(x) ? x->input + x->after : x->input + pf_min(x->after, 0);
    const int64_t begin = pf_axis_mirrors(x) ? -x->before : 0;
    const int64_t kernel = x->kernel;
    const int64_t dilation = x->dilation;
    size_t count = 0;
    int64_t q = pf_axis_position(x, output, 0);
    pf_address tap = line + (size_t)(q - from->positions.begin) * from->pixel;
    const size_t step = (size_t)dilation * from->pixel;
    for (int64_t j = 0; j < kernel + windows - 1; j++, q += dilation, tap += step) {
        const bool read = q >= begin && q < end;
        if (j < windows - 1)
            job->head[j] = read ? tap : 0;
        else if (j >= kernel)
            job->tail[j - kernel] = read ? tap : 0;
        else if (read)
            taps[count++] = tap;
    }
    job->taps = taps;
    job->tap_count = count;
}

// Whether windows over these rows start from the same value and end with the same scale.
static bool totals_match(const padfuse_desc *desc, tap_counts a, tap_counts b) {
    if (desc->kind == PADFUSE_MAXPOOL)
        return (a.counted > a.read) == (b.counted > b.read) && (a.counted > 0) == (b.counted > 0);
    return a.counted == b.counted && a.read == b.read;
}

// How many of `count` rows, from the first on, have its totals.
static int64_t rows_alike(const padfuse_desc *desc, const tap_counts *down, int64_t count) {
    int64_t rows = 1;
    while (rows < count && totals_match(desc, down[0], down[rows]))
        rows++;
    return rows;
}

static void reduce_across(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip,
                          const lines *from) {
    const padfuse_desc *desc = pass->layer->desc;
    const pf_axis *x = &pass->axes[PF_X];
    const pf_address first_output = strip_output(pass, call, strip);
    const size_t *strides = pass->output.stride;
    tap_counts down[PF_POOL_GROUP];
    for (int64_t row = 0; row < strip->rows; row++)
        down[row] = row_counts(pass, strip->at[PF_Z], strip->at[PF_Y] + row);
    pf_reduce_job job =
        pf_pool_job(pass, call, (size_t)(strip->channels.end - strip->channels.begin));
    const pf_span *span = pf_axis_span_at(x, strip->at[PF_X]);
    for (int64_t output = strip->at[PF_X]; output < strip->end;) {
        const int64_t windows = pf_min(pf_pool_group(x), strip->end - output);
        span += output == span->end;
        const int64_t groups = pf_max((pf_min(span->end, strip->end) - output) / windows, 1);
        tap_counts across[PF_POOL_GROUP];
        for (int64_t t = 0; t < windows; t++) {
            span += output + t == span->end;
            across[t] = counts_of(x, span);
        }
        // The job repeats along the line within a region, and down the lines at a border.
        for (int64_t row = 0, rows = 1; row < strip->rows; row += rows) {
            rows = groups == 1 ? rows_alike(desc, down + row, strip->rows - row) : 1;
            list_columns(x, output, windows, from, from->first + (size_t)row * from->pitch, &job,
                         ((pf_pool_lists *)call->workspace)->taps);
            job.filled = false;
            for (int64_t t = 0; t < windows; t++) {
                set_totals(&job, t, desc, call, times(down[row], across[t]));
                job.output[t] = first_output + (size_t)row * strides[PF_Y] +
                                (size_t)(output + t - strip->at[PF_X]) * strides[PF_X];
            }
            job.repeat = (size_t)(groups * rows);
            job.input_step = rows > 1 ? from->pitch : (size_t)(windows * x->stride) * from->pixel;
            job.output_step = rows > 1 ? strides[PF_Y] : (size_t)windows * strides[PF_X];
            if (pf_pool_widens(pass))
                pass->layer->kernels->pool->average_across[windows - 1](&job);
            else
                pf_pool_reduce(pass, &job, windows, 1);
        }
        output += groups * windows;
    }
}

void pf_pool_separably(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    const pf_axis *x = &pass->axes[PF_X];
    const int64_t origin = pf_axis_position(x, strip->at[PF_X], 0);
    const int64_t length = pf_line_length(x, strip->end - strip->at[PF_X]);
    const size_t pixel =
        (size_t)((strip->channels.end - strip->channels.begin) * pf_line_element_size(pass));
    const lines between = {(pf_address)call->workspace + sizeof(pf_pool_lists),
                           pixel,
                           (size_t)length * pixel,
                           {origin, origin + length}};
    reduce_down(pass, call, strip, &between);
    reduce_across(pass, call, strip, &between);
}
