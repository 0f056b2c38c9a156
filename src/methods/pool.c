// Pooling by regions. Rows are cut into strips of box[PF_X] outputs and `channels` channels. A
// separable pool first reduces a strip's input rows to one line, and then slides along that.
#include "methods/pool.h"

enum { WHOLE_WINDOWS, SEPARABLE, BY_WINDOWS };
enum { LINE_BYTES = 24 * 1024, STRIP_BYTES = 128 * 1024, LINE_CHANNEL_BYTES = 1024 };

static bool needs_windows(const pf_pass *pass) {
    const padfuse_desc *desc = pass->filter->desc;
    bool uneven = false;
    for (int a = PF_Z; a < PF_AXES; a++)
        uneven |= pf_is_adaptive(desc) && pass->axes[a].input % pass->axes[a].output != 0;
    return uneven || desc->p > 2;
}

static int choose_variant(const pf_pass *pass) {
    const pf_axis *x = &pass->axes[PF_X];
    const int64_t rows = pf_size_mul(pass->axes[PF_Z].kernel, pass->axes[PF_Y].kernel);
    if (needs_windows(pass) || rows > PF_POOL_TAPS || x->kernel > PF_POOL_TAPS)
        return BY_WINDOWS;
    const int64_t taps = rows * x->kernel;
    const bool separates = pass->filter->desc->kind != PADFUSE_LPPOOL && x->output > 1 &&
                           pf_axis_extent(x) <= PF_POOL_TAPS;
    const int64_t store_cost = 3; // in loads
    if (separates && (rows + store_cost) * x->stride + x->kernel < taps)
        return SEPARABLE;
    return taps <= PF_POOL_TAPS ? WHOLE_WINDOWS : BY_WINDOWS;
}

static int64_t line_length(const pf_axis *x, int64_t outputs) {
    return (outputs - 1) * x->stride + pf_axis_extent(x);
}

static void plan(pf_pass *pass) {
    static const char *const names[] = {"pool", "pool-separable", "pool-window"};
    const pf_axis *x = &pass->axes[PF_X];
    const int64_t element = pf_element_size(pass->filter->desc->type);
    const int64_t line_unit = 2 * PF_CACHE_LINE / element;
    pf_blocking *blocking = &pass->blocking;
    blocking->variant = choose_variant(pass);
    const int64_t rows =
        pass->axes[PF_BATCH].output * pass->axes[PF_Z].output * pass->axes[PF_Y].output;
    int64_t workspace = 2 * (int64_t)sizeof(pf_address) * PF_POOL_TAPS;
    if (blocking->variant == SEPARABLE) {
        const int64_t least = line_length(x, pf_min(x->output, pf_max(2 * x->kernel, 16)));
        const int64_t bytes = pf_min(LINE_BYTES / least, LINE_CHANNEL_BYTES);
        blocking->channels =
            pf_min(pf_even_piece(pass->channels, bytes / element, line_unit), pass->channels);
        const int64_t length = pf_max(LINE_BYTES / (blocking->channels * element), least);
        blocking->box[PF_X] =
            pf_even_piece(x->output, (length - pf_axis_extent(x)) / x->stride + 1, 1);
        workspace += line_length(x, blocking->box[PF_X]) * blocking->channels * element;
    } else {
        // Few windows, as in global pooling, are shared out by channels.
        const int64_t limit = rows * x->output < 8 ? 2 * line_unit : pass->channels;
        blocking->channels = pf_even_piece(pass->channels, pf_max(limit, line_unit), 1);
        blocking->channels = pf_round_up(blocking->channels, line_unit);
        const int64_t column = pf_size_mul(pf_size_mul((int64_t)pass->input.pixel, x->stride),
                                           pass->axes[PF_Y].kernel);
        blocking->box[PF_X] = pf_even_piece(x->output, pf_max(STRIP_BYTES / column, 1), 1);
    }
    // Indices may be asked for at run time.
    pass->workspace_size = pf_max(workspace, pf_window_workspace_size());
    pass->units = rows * pf_ceil_div(x->output, blocking->box[PF_X]) *
                  pf_ceil_div(pass->channels, blocking->channels);
    pass->name = names[blocking->variant];
}

// The input rows that an output row reads.
typedef struct {
    pf_address *rows;
    int64_t count;
    int64_t counted; // with those that are filled
} row_list;

static void list_rows(const pf_pass *pass, pf_address image, const int64_t at[PF_AXES],
                      row_list *list) {
    const pf_axis *z = &pass->axes[PF_Z];
    const pf_axis *y = &pass->axes[PF_Y];
    const pf_span *z_span = pf_axis_span_at(z, at[PF_Z]);
    const pf_span *y_span = pf_axis_span_at(y, at[PF_Y]);
    const pf_range planes = pf_span_reads(z, z_span);
    const pf_range rows = pf_span_reads(y, y_span);
    list->count = 0;
    for (int64_t i = planes.begin; i < planes.end; i++) {
        const size_t plane = pf_source_offset(pass, PF_Z, pf_axis_position(z, at[PF_Z], i));
        for (int64_t j = rows.begin; j < rows.end; j++)
            list->rows[list->count++] =
                image + plane + pf_source_offset(pass, PF_Y, pf_axis_position(y, at[PF_Y], j));
    }
    const pf_range z_taps = pf_span_taps(z, z_span);
    const pf_range y_taps = pf_span_taps(y, y_span);
    list->counted = (z_taps.end - z_taps.begin) * (y_taps.end - y_taps.begin);
}

// Filled taps are never read: the reduction starts from what they add up to.
static void set_totals(pf_reduce_job *job, const padfuse_desc *desc, int64_t counted,
                       int64_t filled) {
    const float value = filled > 0 ? desc->border_value : 0;
    job->scale = 1;
    switch (pf_reduction_of(desc)) {
    case PF_MAX: job->initial = filled > 0 ? value : -INFINITY; break;
    case PF_SUM_ABS: job->initial = (float)filled * fabsf(value); break;
    case PF_SUM_SQUARES:
        job->initial = (float)filled * value * value;
        job->root = true;
        break;
    default:
        job->initial = (float)filled * value;
        job->scale = 1 / (float)pf_pool_divisor(desc, counted);
        break;
    }
}

static void reduce(const pf_pass *pass, pf_reduce_job job) {
    // Pixels without gaps are one long pixel, whose vectors lie along the row.
    const size_t pixel = job.channels * (size_t)pf_element_size(pass->filter->desc->type);
    if (job.step.input == pixel && job.step.output == pixel) {
        job.channels *= job.repeat;
        job.repeat = 1;
    }
    pass->filter->kernels->pool->reduce[pf_reduction_of(pass->filter->desc)](&job);
}

// Reduces the rows to a line that holds each position of `positions` that is not filled.
static void reduce_rows(const pf_pass *pass, const row_list *list, pf_address *taps,
                        pf_reduce_job job, pf_range positions) {
    const pf_axis *x = &pass->axes[PF_X];
    const pf_address line = job.output;
    job.taps = taps;
    job.tap_count = (size_t)list->count;
    job.step.input = pass->input.stride[PF_X];
    job.initial = pf_reduction_of(pass->filter->desc) == PF_MAX ? -INFINITY : 0;
    job.scale = 1;
    const int64_t inside_end = pf_min(positions.end, x->input + pf_min(x->after, 0));
    for (int64_t q = positions.begin; q < positions.end; q += (int64_t)job.repeat) {
        job.repeat = (size_t)(q >= 0 && q < inside_end ? inside_end - q : 1);
        const size_t offset = pf_source_offset(pass, PF_X, q);
        if (offset == PF_NO_OFFSET)
            continue;
        for (int64_t i = 0; i < list->count; i++)
            taps[i] = list->rows[i] + offset;
        job.output = line + (size_t)(q - positions.begin) * job.step.output;
        reduce(pass, job);
    }
}

static void pool_by_regions(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    const padfuse_desc *desc = pass->filter->desc;
    const pf_axis *x = &pass->axes[PF_X];
    const size_t element = (size_t)pf_element_size(desc->type);
    const size_t channel = (size_t)strip->channels.begin * element;
    pf_address *taps = (pf_address *)call->workspace;
    row_list list = {.rows = taps + PF_POOL_TAPS};
    list_rows(pass,
              call->input + (size_t)strip->at[PF_BATCH] * pass->input.stride[PF_BATCH] + channel,
              strip->at, &list);

    pf_reduce_job job = {.taps = taps,
                         .channels = (size_t)(strip->channels.end - strip->channels.begin),
                         .step = pf_steps_along(pass, PF_X, 1)};
    const bool separable = pass->blocking.variant == SEPARABLE;
    const pf_address line = (pf_address)(list.rows + PF_POOL_TAPS);
    const size_t line_pitch = job.channels * element;
    const int64_t origin = pf_axis_position(x, strip->at[PF_X], 0);
    if (separable) {
        const pf_reduce_job to_line = {
            .output = line, .channels = job.channels, .step.output = line_pitch};
        const int64_t length = line_length(x, strip->end - strip->at[PF_X]);
        reduce_rows(pass, &list, taps, to_line, (pf_range){origin, origin + length});
        job.step.input = (size_t)x->stride * line_pitch;
    }

    job.output = call->output + pf_view_offset(&pass->output, strip->at) + channel;
    const pf_span *span = pf_axis_span_at(x, strip->at[PF_X]);
    for (int64_t output = strip->at[PF_X]; output < strip->end; output += (int64_t)job.repeat) {
        span += output == span->end;
        const pf_range reads = pf_span_reads(x, span);
        const pf_range counted = pf_span_taps(x, span);
        job.repeat =
            span->mirrored && !separable ? 1 : (size_t)(pf_min(span->end, strip->end) - output);
        job.tap_count = 0;
        for (int64_t j = reads.begin; j < reads.end; j++) {
            const int64_t position = pf_axis_position(x, output, j);
            if (separable) {
                taps[job.tap_count++] = line + (size_t)(position - origin) * line_pitch;
                continue;
            }
            const size_t offset = pf_source_offset(pass, PF_X, position);
            for (int64_t i = 0; i < list.count; i++)
                taps[job.tap_count++] = list.rows[i] + offset;
        }
        const int64_t total = list.counted * (counted.end - counted.begin);
        set_totals(&job, desc, total, total - list.count * (reads.end - reads.begin));
        reduce(pass, job);
        job.output += job.repeat * job.step.output;
    }
}

// On results that are still in the nearest cache.
static void activate(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    pf_address pixel = call->output + pf_view_offset(&pass->output, strip->at) +
                       (size_t)strip->channels.begin * sizeof(float);
    pf_sums sums = {.pixels = 1,
                    .channels = (size_t)(strip->channels.end - strip->channels.begin),
                    .output = &pixel};
    for (int64_t x = strip->at[PF_X]; x < strip->end; x++, pixel += pass->output.stride[PF_X]) {
        sums.values = (const float *)pixel;
        pass->filter->kernels->finish(&call->epilogue, &sums);
    }
}

static void run(const pf_pass *pass, const pf_call *call) {
    const pf_range share = pf_share(pass->units, call->part, call->parts);
    if (share.begin == share.end)
        return;
    const pf_blocking *blocking = &pass->blocking;
    enum { STRIP, BATCH, CHANNELS, PLANE, ROW, LEVELS };
    const pf_range box[LEVELS] = {{0, pf_ceil_div(pass->axes[PF_X].output, blocking->box[PF_X])},
                                  {0, pass->axes[PF_BATCH].output},
                                  {0, pf_ceil_div(pass->channels, blocking->channels)},
                                  {0, pass->axes[PF_Z].output},
                                  {0, pass->axes[PF_Y].output}};
    int64_t unit[LEVELS];
    pf_position_of(share.begin, box, LEVELS, unit);
    for (int64_t left = share.end - share.begin; left > 0; left--) {
        const int64_t x = unit[STRIP] * blocking->box[PF_X];
        const int64_t channel = unit[CHANNELS] * blocking->channels;
        const pf_pool_strip strip = {
            {unit[BATCH], unit[PLANE], unit[ROW], x},
            pf_min(x + blocking->box[PF_X], pass->axes[PF_X].output),
            {channel, pf_min(channel + blocking->channels, pass->channels)}};
        if (blocking->variant == BY_WINDOWS || call->indices != NULL)
            pf_pool_by_windows(pass, call, &strip);
        else
            pool_by_regions(pass, call, &strip);
        if (call->epilogue.activation != PADFUSE_ACT_NONE)
            activate(pass, call, &strip);
        pf_next_position(unit, box, LEVELS);
    }
}

const pf_method pf_pool_method = {NULL, NULL, plan, run};
