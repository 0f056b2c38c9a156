// Depthwise convolution. A tile is a line of outputs along the axis `variant`, with a table of the
// inputs that it meets. Rows are cut into strips of box[PF_X] steps, and `batch` tiles at a time
// meet `channels` channels at a time.
//
// With few channels and no gaps, several pixels along a row are folded into one with as many times
// the channels, and the line runs down the column instead.
#include <float.h>

#include "method.h"

enum { STRIP_BYTES = 192 * 1024, STRIP_STEPS = 64, TABLE_BYTES = 24 * 1024 };

static int64_t packed_channels(const pf_filter *filter) {
    return pf_round_up(filter->desc->out_channels * filter->choice.fold, filter->kernels->lanes);
}

static int64_t packed_size(const pf_filter *filter) {
    return pf_size_mul(packed_channels(filter), (filter->taps + 1) * (int64_t)sizeof(float));
}

static void pack(const pf_filter *filter, const pf_weights *weights) {
    const int64_t lanes = filter->kernels->lanes;
    const int64_t channels = filter->desc->out_channels;
    for (int64_t c = 0; c < channels * filter->choice.fold; c++) {
        float *to = (float *)filter->packed + c / lanes * (filter->taps + 1) * lanes + c % lanes;
        const float *from =
            (const float *)weights->data + pf_weights_of_output(weights, c % channels);
        to[0] = pf_weights_bias(weights, c % channels);
        for (int64_t tap = 0; tap < filter->taps; tap++)
            to[(tap + 1) * lanes] = from[pf_weights_to_tap(weights, filter->kernel, tap)];
    }
}

// How a tile's table covers one axis: `lines` lists of `entries` inputs each.
typedef struct {
    int64_t lines, entries;
    int64_t entry_step; // in positions
    int64_t taps;       // that slide over one list
    int64_t pixels;     // outputs in a tile
    int64_t spacing;    // between them
    int64_t steps;      // tiles along the axis
} cover;

static cover cover_by_line(const pf_axis *axis, const pf_slide_kernel *kernel) {
    cover c = {axis->kernel, kernel->pixels, axis->stride, 1, kernel->pixels, 1, 0};
    if (kernel->width > 1) {
        // Outputs this far apart share inputs although the kernel is dilated.
        c.spacing = axis->dilation / pf_gcd(axis->stride, axis->dilation);
        c.lines = 1;
        c.entries = (c.pixels - 1) * kernel->stride + axis->kernel;
        c.entry_step = axis->dilation;
        c.taps = axis->kernel;
    }
    const int64_t group = c.spacing * c.pixels;
    c.steps = axis->output / group * c.spacing + pf_min(axis->output % group, c.spacing);
    return c;
}

static cover cover_of(const pf_pass *pass, int a) {
    const pf_axis *axis = &pass->axes[a];
    if (a == pass->blocking.variant)
        return cover_by_line(axis, pass->blocking.slide);
    return (cover){axis->kernel, 1, 0, 1, 1, 1, axis->output};
}

// Modelled cycles for a vector of channels and one output on the axis.
static double choose_line(const pf_pass *pass, int a, const pf_slide_kernel **best) {
    const pf_axis *axis = &pass->axes[a];
    const int64_t stride = axis->stride / pf_gcd(axis->stride, axis->dilation);
    const double lines = (double)pass->filter->taps / (double)pf_max(axis->kernel, 1);
    double best_cost = DBL_MAX;
    for (const pf_slide_kernel *k = pass->filter->kernels->slide; k->pixels != 0; k++) {
        if (k->stride != (k->width == 1 ? 1 : stride) || (k->width > 1 && k->width > axis->kernel))
            continue;
        const double fmas = (double)(pf_max(k->pixels, 7) * k->width) / 2;
        const double loads = (2.0 * ((k->pixels - 1) * k->stride + k->width) + k->width + 2) / 3;
        const double wide = 1 + (fmas > loads ? fmas : loads);
        const double single = 2 + 2.0 * k->pixels / 3;
        const int64_t wides = axis->kernel / k->width;
        const double line = (double)wides * wide + (double)(axis->kernel % k->width) * single;
        const double cost = (double)cover_by_line(axis, k).steps * (lines * line + k->pixels + 6);
        if (cost < best_cost) {
            best_cost = cost;
            *best = k;
        }
    }
    return best_cost / (double)pf_max(axis->output, 1);
}

static int64_t fold_of(const pf_pass *pass) {
    return pass->blocking.variant == PF_X ? 1 : pass->filter->choice.fold;
}

static bool folding_pays(const pf_pass *pass, double plain_cost, double folded_cost) {
    const int64_t fold = pass->filter->choice.fold;
    const pf_range interior = pass->axes[PF_X].interior;
    const size_t pixel = pass->output.pixel;
    if (fold == 1 || interior.end - interior.begin < 2 * fold ||
        pass->input.stride[PF_X] != pixel || pass->output.stride[PF_X] != pixel ||
        pass->residual.stride[PF_X] != pixel)
        return false;
    const int64_t lanes = pass->filter->kernels->lanes;
    const int64_t tail_vectors = 3; // what a tail costs
    const int64_t vectors = pass->channels / lanes + tail_vectors;
    return folded_cost * (double)pass->channels / (double)lanes < plain_cost * (double)vectors;
}

// The outputs of one step on one axis, and the offsets that they read.
typedef struct {
    size_t *offsets;
    int64_t first, pixels;
    int64_t repeat, channels; // on PF_X only
} reach;

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    cover covers[PF_AXES];
    int64_t table_size, wide_size, single_size; // entries for one tile
    pf_slide_tile *tiles;
    pf_address *tables;
    pf_segment *segments;
    reach *columns;
    size_t *offsets[PF_AXES];
    int64_t tile_count;
} walker;

// Returns the workspace's size. The pointers mean something only when `memory` does.
static int64_t lay_out(walker *w, const pf_pass *pass, uintptr_t memory) {
    w->pass = pass;
    int64_t lines = 1;
    for (int a = 0; a < PF_AXES; a++) {
        w->covers[a] = cover_of(pass, a);
        lines *= w->covers[a].lines;
    }
    const cover *slide = &w->covers[pass->blocking.variant];
    w->table_size = lines * slide->entries;
    w->wide_size = lines * (slide->taps / pass->blocking.slide->width);
    w->single_size = lines * (slide->taps % pass->blocking.slide->width);

    const int64_t tiles = pass->blocking.batch;
    const int64_t columns = pass->blocking.box[PF_X];
    const int64_t segments = tiles * (w->wide_size + w->single_size);
    int64_t size = 0;
    w->tiles = (void *)(memory + pf_reserve(&size, tiles * (int64_t)sizeof *w->tiles));
    w->tables =
        (void *)(memory + pf_reserve(&size, tiles * w->table_size * (int64_t)sizeof *w->tables));
    w->segments = (void *)(memory + pf_reserve(&size, segments * (int64_t)sizeof *w->segments));
    w->columns = (void *)(memory + pf_reserve(&size, columns * (int64_t)sizeof *w->columns));
    for (int a = 0; a < PF_AXES; a++) {
        const int64_t count = w->covers[a].lines * w->covers[a].entries * (a == PF_X ? columns : 1);
        w->offsets[a] = (void *)(memory + pf_reserve(&size, count * (int64_t)sizeof(size_t)));
    }
    return size;
}

// When folded, a step along the row is a folded pixel, which borders may split into single ones.
static int64_t strip_count(const pf_pass *pass, const cover *x) {
    return pf_ceil_div(x->steps, pass->blocking.box[PF_Y]);
}

static void plan(pf_pass *pass) {
    pf_blocking *blocking = &pass->blocking;
    const pf_slide_kernel *down = NULL;
    const double plain_cost = choose_line(pass, PF_X, &blocking->slide);
    blocking->variant = PF_X;
    if (pass->filter->choice.fold > 1 &&
        folding_pays(pass, plain_cost, choose_line(pass, PF_Y, &down))) {
        blocking->variant = PF_Y;
        blocking->slide = down;
    }
    const pf_axis *x = &pass->axes[PF_X];
    const cover along = cover_of(pass, PF_X);
    const cover rows = cover_of(pass, PF_Y);
    const int64_t step_bytes = pf_size_mul((int64_t)pass->input.pixel * along.pixels,
                                           pf_max(rows.lines * rows.entries, 4));
    const int64_t border = x->output - (x->interior.end - x->interior.begin);
    int64_t limit = pf_clamp(STRIP_BYTES / step_bytes, 2, STRIP_STEPS);
    if (fold_of(pass) > 1 && border < STRIP_STEPS)
        limit = pf_max(STRIP_BYTES / step_bytes, 2);
    blocking->box[PF_Y] = pf_even_piece(along.steps, limit, 1);
    blocking->box[PF_X] = pf_min(blocking->box[PF_Y], STRIP_STEPS + 2);
    blocking->channels = packed_channels(pass->filter);

    walker w;
    blocking->batch = 1;
    lay_out(&w, pass, 0);
    pass->workspace_size = lay_out(&w, pass, 0);
    pass->units = strip_count(pass, &along);
    for (int a = 0; a < PF_X; a++)
        pass->units *= w.covers[a].steps;
    pass->multiply_adds = pf_direct_multiply_adds(pass);
    pass->name = fold_of(pass) > 1 ? "depthwise-folded" : "depthwise";
}

static void flush(walker *w) {
    const pf_pass *pass = w->pass;
    const pf_filter *filter = pass->filter;
    const size_t vector = (size_t)filter->kernels->lanes * sizeof(float);
    const int64_t tap_step = pass->blocking.variant == PF_X ? 1 : filter->kernel[PF_X];
    pf_slide_job job = {.weights = filter->packed,
                        .vector_size = (size_t)(filter->taps + 1) * vector,
                        .tap_step = (size_t)tap_step * vector,
                        .multiplier = (size_t)filter->group_outputs,
                        .step = pf_steps_along(pass, PF_X, w->covers[PF_X].pixels * fold_of(pass)),
                        .epilogue = &w->call->epilogue};
    for (int64_t c = 0; c < pass->channels * fold_of(pass); c += pass->blocking.channels) {
        job.first_channel = (size_t)c;
        job.end_channel = (size_t)(c + pass->blocking.channels);
        for (int64_t i = 0; i < w->tile_count; i++)
            pass->blocking.slide->run(&job, &w->tiles[i]);
    }
    w->tile_count = 0;
}

static reach make_reach(const walker *w, int a, int64_t step, size_t *offsets) {
    const pf_axis *axis = &w->pass->axes[a];
    const cover *c = &w->covers[a];
    reach r = {.offsets = offsets, .first = step, .pixels = 1, .repeat = 1};
    if (c->pixels > 1) {
        r.first = step / c->spacing * c->spacing * c->pixels + step % c->spacing;
        r.pixels = pf_min(c->pixels, pf_ceil_div(axis->output - r.first, c->spacing));
    }
    for (int64_t line = 0; line < c->lines; line++)
        for (int64_t i = 0; i < c->entries; i++)
            *offsets++ = pf_source_offset(
                w->pass, a, pf_axis_position(axis, r.first, line) + i * c->entry_step);
    return r;
}

// Lists a strip's steps along the row, with those in the interior merged. Returns their count.
static int64_t list_columns(const walker *w, int64_t strip) {
    const pf_pass *pass = w->pass;
    const cover *c = &w->covers[PF_X];
    const pf_range interior = pass->axes[PF_X].interior;
    const int64_t fold = fold_of(pass);
    const int64_t end = pf_min((strip + 1) * pass->blocking.box[PF_Y], c->steps);
    int64_t count = 0;
    for (int64_t step = strip * pass->blocking.box[PF_Y]; step < end; count++) {
        reach *r = &w->columns[count];
        *r = make_reach(w, PF_X, step, w->offsets[PF_X] + count * c->lines * c->entries);
        int64_t inside = 0;
        if (c->spacing == 1 && r->first >= interior.begin && r->first < interior.end)
            inside = pf_min((interior.end - r->first) / c->pixels, end - step);
        const int64_t folded = pf_clamp(inside, 1, fold);
        r->channels = pass->channels * folded;
        r->repeat = pf_max(inside / fold, 1);
        step += r->repeat * folded;
    }
    return count;
}

typedef struct {
    pf_address *table;
    pf_segment *wide, *single;
    bool fills; // some input is the fill row, so the tile cannot move
} composer;

// Adds one list of inputs with its segments, unless they are all zeros.
static void add_line(const walker *w, composer *to, size_t row, const size_t *offsets,
                     int64_t first_tap) {
    const pf_pass *pass = w->pass;
    const pf_filter *filter = pass->filter;
    const cover *c = &w->covers[pass->blocking.variant];
    const bool fill_counts = filter->desc->border_value != 0;
    if (row == PF_NO_OFFSET && !fill_counts)
        return;
    const pf_address input = w->call->input + row;
    const pf_address fill = (pf_address)filter->fill;
    const int64_t entries = c->entries;
    int64_t filled = 0;
    for (int64_t i = 0; i < entries; i++) {
        const bool absent = row == PF_NO_OFFSET || offsets[i] == PF_NO_OFFSET;
        to->table[i] = absent ? fill : input + offsets[i];
        filled += absent;
    }
    if (filled == entries && !fill_counts)
        return;
    to->fills |= filled != 0;

    const int64_t width = pass->blocking.slide->width;
    const int64_t tap_step = pass->blocking.variant == PF_X ? 1 : filter->kernel[PF_X];
    const size_t vector = (size_t)filter->kernels->lanes * sizeof(float);
    for (int64_t tap = 0; tap < c->taps;) {
        const bool wide = tap + width <= c->taps;
        *(wide ? to->wide++ : to->single++) =
            (pf_segment){to->table + tap, (size_t)(1 + first_tap + tap * tap_step) * vector};
        tap += wide ? width : 1;
    }
    to->table += entries;
}

static void aim_tile(const walker *w, pf_slide_tile *tile, const reach *const at[PF_AXES],
                     int64_t moved) {
    const int slide = w->pass->blocking.variant;
    const int64_t position[PF_AXES] = {at[PF_BATCH]->first, at[PF_Z]->first, at[PF_Y]->first,
                                       at[PF_X]->first + moved};
    const pf_steps step = pf_steps_along(w->pass, slide, w->covers[slide].spacing);
    pf_aim(&tile->to, 0, w->pass, w->call, position);
    tile->pixels = (size_t)at[slide]->pixels;
    tile->channels = (size_t)at[PF_X]->channels;
    for (size_t p = 1; p < PF_TILE; p++) {
        const size_t kept = p < tile->pixels ? p : tile->pixels - 1;
        tile->to.output[p] = tile->to.output[0] + kept * step.output;
        tile->to.residual[p] = tile->to.residual[0] + kept * step.residual;
    }
}

// Queues the tile at turn `turn` of a column, and returns how many turns it covers.
static int64_t add_tile(walker *w, const reach *const at[PF_AXES], int64_t turn) {
    const pf_pass *pass = w->pass;
    const cover *covers = w->covers;
    const int slide = pass->blocking.variant;
    const int other = slide == PF_X ? PF_Y : PF_X;
    const int64_t moved = turn * covers[PF_X].pixels * fold_of(pass);
    const int64_t *kernel = pass->filter->kernel;
    const int64_t tap_steps[PF_AXES] = {0, kernel[PF_Y] * kernel[PF_X], kernel[PF_X], 1};

    pf_slide_tile *tile = &w->tiles[w->tile_count];
    pf_segment *segments = w->segments + w->tile_count * (w->wide_size + w->single_size);
    composer to = {w->tables + w->tile_count * w->table_size, segments, segments + w->wide_size,
                   false};
    tile->wide = to.wide;
    tile->single = to.single;
    const size_t image = at[PF_BATCH]->offsets[0] + pf_steps_along(pass, PF_X, moved).input;
    for (int64_t z = 0; z < covers[PF_Z].lines; z++)
        for (int64_t i = 0; i < covers[other].lines; i++) {
            const size_t plane = pf_add_offsets(image, at[PF_Z]->offsets[z]);
            const size_t row = pf_add_offsets(plane, at[other]->offsets[i]);
            for (int64_t line = 0; line < covers[slide].lines; line++)
                add_line(w, &to, row, at[slide]->offsets + line * covers[slide].entries,
                         z * tap_steps[PF_Z] + i * tap_steps[other] + line * tap_steps[slide]);
        }
    tile->wide_count = (size_t)(to.wide - tile->wide);
    tile->single_count = (size_t)(to.single - tile->single);
    aim_tile(w, tile, at, moved);
    const int64_t repeat = to.fills ? 1 : at[PF_X]->repeat - turn;
    tile->repeat = (size_t)repeat;
    if (++w->tile_count == pass->blocking.batch)
        flush(w);
    return repeat;
}

static void run(const pf_pass *pass, const pf_call *call) {
    walker w = {.call = call};
    lay_out(&w, pass, (uintptr_t)call->workspace);
    const pf_range share = pf_share(pass->units, call->part, call->parts);
    if (share.begin == share.end)
        return;
    // The strip, then the steps on the other axes.
    const pf_range box[PF_AXES] = {{0, strip_count(pass, &w.covers[PF_X])},
                                   {0, w.covers[PF_BATCH].steps},
                                   {0, w.covers[PF_Z].steps},
                                   {0, w.covers[PF_Y].steps}};
    int64_t unit[PF_AXES];
    pf_position_of(share.begin, box, PF_AXES, unit);
    int64_t strip = -1;
    int64_t columns = 0;
    for (int64_t left = share.end - share.begin; left > 0; left--) {
        if (unit[0] != strip) {
            strip = unit[0];
            columns = list_columns(&w, strip);
        }
        reach outer[PF_X];
        for (int a = 0; a < PF_X; a++)
            outer[a] = make_reach(&w, a, unit[a + 1], w.offsets[a]);
        for (int64_t i = 0; i < columns; i++) {
            const reach *const at[PF_AXES] = {&outer[0], &outer[1], &outer[2], &w.columns[i]};
            for (int64_t turn = 0; turn < w.columns[i].repeat;)
                turn += add_tile(&w, at, turn);
        }
        pf_next_position(unit, box, PF_AXES);
    }
    flush(&w);
}

const pf_method pf_depthwise_method = {packed_size, pack, plan, run};
