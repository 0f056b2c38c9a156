// Chooses a way of pooling, and cuts the rows into strips of some outputs and some channels.
#include "methods/pool/pool.h"

enum { WHOLE_WINDOWS, SEPARABLE, GLOBAL, BY_WINDOWS };
enum { LINE_SHARE = 7, STRIP_SHARE = 8, UNIT_BYTES = 2 * PF_CACHE_LINE, LONG_LINE = 4096 };

typedef struct {
    int variant;
    int64_t strip, channels; // outputs along the row, and their channels
    int64_t rows;            // that share their taps, and so are one unit
    int64_t band;            // the most units down the image that go to a kernel together
} pf_pool_blocking;

static bool needs_windows(const pf_pass *pass) {
    const padfuse_desc *desc = pass->layer->desc;
    bool uneven = false;
    for (int a = PF_Z; a < PF_AXES; a++)
        uneven |= pf_is_adaptive(desc) && pass->axes[a].input % pass->axes[a].output != 0;
    return uneven || desc->p > 2;
}

static int64_t rows_together(const pf_pass *pass) {
    const pf_axis *y = &pass->axes[PF_Y];
    return pass->axes[PF_Z].kernel == 1 ? pf_min(pf_pool_group(y), y->output) : 1;
}

// A line of bytes cannot hold sums, and norms are too rare to need the kernels.
static bool separates(const padfuse_desc *desc) {
    return desc->kind == PADFUSE_MAXPOOL ||
           (desc->kind == PADFUSE_AVGPOOL && !pf_is_quantised(desc));
}

static int choose_variant(const pf_pass *pass) {
    const pf_axis *x = &pass->axes[PF_X];
    const int64_t rows = pf_size_mul(pass->axes[PF_Z].kernel, pass->axes[PF_Y].kernel);
    if (!needs_windows(pass) && pf_pool_is_global(pass))
        return GLOBAL;
    if (needs_windows(pass) || rows > PF_POOL_TAPS || x->kernel > PF_POOL_TAPS)
        return BY_WINDOWS;
    const int64_t taps = rows * x->kernel;
    // In loads for each output; the trip through a line costs about seven.
    const int64_t down = (rows - 1) / rows_together(pass) + 1 + 7;
    const int64_t across = (x->kernel - 1) / pf_pool_group(x) + 1;
    const int64_t columns = x->output > 1 ? x->stride : x->kernel;
    const bool fewer_loads = down * columns + across < taps;
    // Many long pixels at once are more streams than the caches follow.
    const bool fewer_streams = taps > 32 && rows > 1 && pass->input.pixel >= 1024;
    if ((fewer_loads || fewer_streams || taps > PF_POOL_TAPS) && separates(pass->layer->desc) &&
        pf_axis_extent(x) <= PF_POOL_TAPS)
        return SEPARABLE;
    return taps <= PF_POOL_TAPS ? WHOLE_WINDOWS : BY_WINDOWS;
}

// Returns the size of the lines.
static int64_t block_lines(pf_pass *pass, int64_t element) {
    const pf_axis *x = &pass->axes[PF_X];
    pf_pool_blocking *blocking = pass->blocking;
    blocking->rows = rows_together(pass);
    const int64_t budget = pf_cache_share(pass->layer, LINE_SHARE) / blocking->rows;
    // Enough windows to pay for the overlap between strips, unless they are far apart.
    const int64_t windows = pf_min(pf_max(2 * x->kernel, 16), LONG_LINE / x->stride + 1);
    const int64_t least = pf_line_length(x, pf_min(x->output, windows));
    const int64_t channels =
        pf_even_piece(pass->channels, budget / least / element, UNIT_BYTES / element);
    blocking->channels = pf_min(channels, pass->channels);
    const int64_t length = pf_max(budget / (blocking->channels * element), least);
    blocking->strip =
        pf_even_piece(x->output, (length - pf_axis_extent(x)) / x->stride + 1, pf_pool_group(x));
    return blocking->rows * pf_line_length(x, blocking->strip) * blocking->channels * element;
}

static void block_windows(pf_pass *pass, int64_t element) {
    const pf_axis *axes = pass->axes;
    pf_pool_blocking *blocking = pass->blocking;
    blocking->rows = 1;
    blocking->channels = pass->channels;
    // Few windows, as in global pooling, are shared out by channels, if they are large enough.
    if (pass->input.pixel >= 4 * (size_t)UNIT_BYTES &&
        axes[PF_BATCH].output * axes[PF_Z].output * axes[PF_Y].output < 4 &&
        axes[PF_X].output < 4) {
        const int64_t pieces =
            (int64_t)pass->input.extent / (2 * pf_cache_share(pass->layer, STRIP_SHARE)) + 1;
        blocking->channels =
            pf_round_up(pf_ceil_div(pass->channels, pieces), 2 * (UNIT_BYTES / element));
    }
    const int64_t column =
        pf_size_mul(pf_size_mul((int64_t)pass->input.pixel, axes[PF_X].stride), axes[PF_Y].kernel);
    blocking->strip =
        pf_even_piece(axes[PF_X].output,
                      pf_max(pf_cache_share(pass->layer, STRIP_SHARE) / pf_max(column, 1), 1), 1);
}

enum { STRIP, BATCH, PLANE, ROWS, CHANNELS, LEVELS };

// Returns the count of strips.
static int64_t list_levels(const pf_pass *pass, pf_range levels[LEVELS]) {
    const pf_pool_blocking *blocking = pass->blocking;
    levels[STRIP] = (pf_range){0, pf_ceil_div(pass->axes[PF_X].output, blocking->strip)};
    levels[BATCH] = (pf_range){0, pass->axes[PF_BATCH].output};
    levels[PLANE] = (pf_range){0, pass->axes[PF_Z].output};
    levels[ROWS] = (pf_range){0, pf_ceil_div(pass->axes[PF_Y].output, blocking->rows)};
    levels[CHANNELS] = (pf_range){0, pf_ceil_div(pass->channels, blocking->channels)};
    int64_t count = 1;
    for (int level = 0; level < LEVELS; level++)
        count *= levels[level].end;
    return count;
}

static void plan(pf_pass *pass) {
    static const char *const names[] = {"pool", "pool-separable", "pool-global", "pool-window"};
    const int64_t element = pass->layer->type->size;
    pf_pool_blocking *blocking = pass->blocking;
    const int variant = blocking->variant = choose_variant(pass);
    int64_t workspace = sizeof(pf_pool_lists);
    if (variant == SEPARABLE)
        workspace += block_lines(pass, element);
    else
        block_windows(pass, element);
    if (variant == GLOBAL) {
        blocking->channels = pf_min(blocking->channels, PF_GLOBAL_CHANNELS);
        workspace = pf_global_workspace_size();
    }
    blocking->band = 1;
    if (variant == WHOLE_WINDOWS && blocking->channels >= pass->channels) {
        // The regions of a band are visited in turn, so its input should stay in the cache.
        const int64_t row = pf_size_mul(
            pf_size_mul(blocking->strip * pass->axes[PF_X].stride, (int64_t)pass->input.pixel),
            pass->axes[PF_Y].stride);
        blocking->band = pf_max(pf_cache_share(pass->layer, STRIP_SHARE) / pf_max(row, 1), 1);
    }
    // Indices may be asked for at run time.
    pass->workspace_size = pf_max(workspace, pf_window_workspace_size());
    pf_range levels[LEVELS];
    pass->units = list_levels(pass, levels);
    pf_name_pass(pass, names[variant]);
}

// On results that are still in the nearest cache.
static void activate(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    pf_address pixel = call->output + pf_view_offset(&pass->output, strip->at) +
                       (size_t)strip->channels.begin * sizeof(float);
    pf_sums sums = {.pixels = 1,
                    .channels = (size_t)(strip->channels.end - strip->channels.begin),
                    .output = &pixel};
    for (int64_t x = strip->at[PF_X]; x < strip->end; x++, pixel += pass->output.stride[PF_X]) {
        sums.values = (const void *)pixel;
        pass->layer->kernels->finish(&call->epilogue, &sums);
    }
}

static void run_strip(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    const pf_pool_blocking *blocking = pass->blocking;
    const int variant = call->indices != NULL ? BY_WINDOWS : blocking->variant;
    if (variant == SEPARABLE)
        pf_pool_separably(pass, call, strip);
    if (variant == WHOLE_WINDOWS)
        pf_pool_whole_windows(pass, call, strip);
    if (variant == GLOBAL)
        pf_pool_globally(pass, call, strip);
    const bool activates =
        call->epilogue.activation != PADFUSE_ACT_NONE && !pass->layer->type->is_quantised;
    if (variant != BY_WINDOWS && !activates)
        return;
    pf_pool_strip row = *strip;
    for (row.rows = 1; row.at[PF_Y] < strip->at[PF_Y] + strip->rows; row.at[PF_Y]++) {
        if (variant == BY_WINDOWS)
            pf_pool_by_windows(pass, call, &row);
        if (activates)
            activate(pass, call, &row);
    }
}

// How many units from this row on can go together.
static int64_t units_alike(const pf_pass *pass, int64_t y) {
    const pf_pool_blocking *blocking = pass->blocking;
    if (blocking->band == 1)
        return 1;
    const pf_span *span = pf_axis_span_at(&pass->axes[PF_Y], y);
    return span->mirrored ? 1 : pf_min(blocking->band, span->end - y);
}

static void run(const pf_pass *pass, const pf_call *call) {
    const pf_pool_blocking *blocking = pass->blocking;
    pf_range levels[LEVELS];
    const pf_range share = pf_share(list_levels(pass, levels), call->part, call->parts);
    int64_t unit[LEVELS];
    pf_position_of(share.begin, levels, LEVELS, unit);
    for (int64_t left = share.end - share.begin; left > 0;) {
        const int64_t x = unit[STRIP] * blocking->strip;
        const int64_t y = unit[ROWS] * blocking->rows;
        const int64_t channel = unit[CHANNELS] * blocking->channels;
        const int64_t units = pf_min(left, units_alike(pass, y));
        const pf_pool_strip strip = {
            {unit[BATCH], unit[PLANE], y, x},
            pf_min(x + blocking->strip, pass->axes[PF_X].output),
            pf_min(units * blocking->rows, pass->axes[PF_Y].output - y),
            {channel, pf_min(channel + blocking->channels, pass->channels)}};
        run_strip(pass, call, &strip);
        left -= units;
        unit[ROWS] += units - 1;
        pf_next_position(unit, levels, LEVELS);
    }
}

static bool applies(const pf_sublayer *layer, const pf_forecast *forecast) {
    (void)forecast;
    return pf_is_pool(layer->desc) && layer->kernels->pool != NULL;
}

// There are no weights, and the way of pooling waits for the input's shape.
static pf_estimate estimate(const pf_sublayer *layer, const pf_forecast *forecast, int64_t budget) {
    (void)layer;
    (void)forecast;
    (void)budget;
    return (pf_estimate){.packed_size = 0};
}

const pf_method pf_pool_method = {
    .applies = applies,
    .estimate = estimate,
    .blocking_size = sizeof(pf_pool_blocking),
    .plan = plan,
    .run = run,
};
