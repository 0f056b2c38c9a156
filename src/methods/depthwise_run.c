// Composes the tiles of a depthwise convolution and runs them.
#include "methods/depthwise.h"

// The outputs of one step on one axis, and the offsets that they read.
typedef struct {
    const size_t *offsets;
    int64_t first, pixels;
    int64_t repeat, channels; // on PF_X only
    // On the tile's axis only:
    pf_slide_fn run;
    int64_t lead; // inputs that a strided kernel leaves out
} reach;

typedef struct {
    pf_slide_tile tile;
    pf_slide_fn run;
    pf_address *table, *table_end;
    bool reads_fill;
} queued_tile;

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    const pf_depthwise_blocking *blocking;
    pf_cover covers[PF_AXES];
    int64_t table_size, wide_size, single_size; // entries for one tile
    int64_t capacity, count;                    // of the queue
    queued_tile *queue;
    pf_address *tables;
    pf_segment *segments;
    reach *columns;
    size_t *offsets[PF_AXES];
    char *stage;
    pf_address input;        // the tensor, or the stage
    size_t strides[PF_AXES]; // of that
    int64_t image;
    pf_range channels;
    pf_slide_job job;
} walker;

static size_t staged_pixel_size(const pf_pass *pass) {
    return PF_STAGED_CHANNELS * (size_t)pf_element_size(pass->filter->desc->type);
}

// Returns the workspace's size. The pointers mean something only when `memory` does.
static int64_t lay_out(walker *w, const pf_pass *pass, uintptr_t memory) {
    w->pass = pass;
    w->blocking = &pass->blocking.depthwise;
    int64_t lines = 1;
    for (int a = 0; a < PF_AXES; a++) {
        w->covers[a] = pf_cover_of(pass, a);
        lines *= w->covers[a].lines;
    }
    const pf_cover *slide = &w->covers[w->blocking->axis];
    w->table_size = lines * slide->entries;
    w->wide_size = lines * (slide->taps / w->blocking->kernel->width);
    w->single_size = lines * (slide->taps % w->blocking->kernel->width);
    const int64_t columns = w->blocking->columns;
    const int64_t most_entries = 16384;
    w->capacity = pf_clamp(most_entries / pf_max(w->table_size, 1), 1, w->blocking->band * columns);

    const int64_t entries = w->capacity * w->table_size;
    const int64_t segments = w->capacity * (w->wide_size + w->single_size);
    int64_t size = 0;
    w->queue = (void *)(memory + pf_reserve(&size, w->capacity * (int64_t)sizeof *w->queue));
    w->tables = (void *)(memory + pf_reserve(&size, entries * (int64_t)sizeof *w->tables));
    w->segments = (void *)(memory + pf_reserve(&size, segments * (int64_t)sizeof *w->segments));
    w->columns = (void *)(memory + pf_reserve(&size, columns * (int64_t)sizeof *w->columns));
    for (int a = 0; a < PF_AXES; a++) {
        const int64_t count = w->covers[a].lines * w->covers[a].entries * (a == PF_X ? columns : 1);
        w->offsets[a] = (void *)(memory + pf_reserve(&size, count * (int64_t)sizeof(size_t)));
    }
    const int64_t staged =
        w->blocking->staged ? pass->axes[PF_Y].input * pass->axes[PF_X].input : 0;
    w->stage = (void *)(memory + pf_reserve(&size, staged * (int64_t)staged_pixel_size(pass)));
    return size;
}

int64_t pf_depthwise_workspace_size(const pf_pass *pass) {
    walker w;
    return lay_out(&w, pass, 0);
}

static pf_steps steps_along(const walker *w, int a, int64_t count) {
    pf_steps steps = pf_steps_along(w->pass, a, count);
    steps.input = (size_t)count * (size_t)w->pass->axes[a].stride * w->strides[a];
    return steps;
}

static void start(walker *w) {
    const pf_pass *pass = w->pass;
    const pf_filter *filter = pass->filter;
    w->input = w->call->input;
    memcpy(w->strides, pass->input.stride, sizeof w->strides);
    if (w->blocking->staged) {
        w->input = (pf_address)w->stage;
        w->strides[PF_BATCH] = 0;
        w->strides[PF_X] = staged_pixel_size(pass);
        w->strides[PF_Y] = (size_t)pass->axes[PF_X].input * w->strides[PF_X];
    }
    const int axis = w->blocking->axis;
    const size_t vector = (size_t)filter->kernels->lanes * sizeof(float);
    w->job = (pf_slide_job){.weights = filter->packed,
                            .vector_size = (size_t)(filter->taps + 1) * vector,
                            .tap_step = (size_t)(axis == PF_X ? 1 : filter->kernel[PF_X]) * vector,
                            .multiplier = (size_t)filter->group_outputs,
                            .step = steps_along(w, PF_X, w->covers[PF_X].pixels * pf_fold_of(pass)),
                            .along = steps_along(w, axis, w->covers[axis].spacing),
                            .epilogue = &w->call->epilogue};
    // An output that is its own residual must not be written twice.
    if (pf_fold_of(pass) == 1 && w->call->residual != w->call->output)
        w->job.overlap = pf_overlap_offset(filter);
    w->job.along.input = (size_t)w->covers[axis].entry_step * w->strides[axis];
}

static void stage_channels(walker *w, int64_t channel) {
    const pf_view *input = &w->pass->input;
    const size_t offset = (size_t)channel * sizeof(float);
    const char *row = (const char *)w->call->input + (size_t)w->image * input->stride[PF_BATCH];
    char *to = w->stage;
    for (int64_t y = 0; y < input->size[PF_Y]; y++)
        for (int64_t x = 0; x < input->size[PF_X]; x++, to += PF_STAGED_CHANNELS * sizeof(float))
            memcpy(to, row + y * input->stride[PF_Y] + x * input->stride[PF_X] + offset,
                   PF_STAGED_CHANNELS * sizeof(float));
    w->job.shift.input = -offset;
}

static void run_queue(walker *w) {
    for (int64_t c = w->channels.begin; c < w->channels.end; c += w->blocking->channels) {
        if (w->blocking->staged)
            stage_channels(w, c);
        w->job.first_channel = (size_t)c;
        w->job.end_channel = (size_t)(c + w->blocking->channels);
        for (const queued_tile *next = w->queue; next != w->queue + w->count; next++)
            next->run(&w->job, &next->tile);
    }
}

static void flush(walker *w) {
    run_queue(w);
    w->count = 0;
    w->job.shift = (pf_steps){0, 0, 0};
}

// Moves the queue down the image, which is cheaper than composing it again. The fill row stays.
static void move_queue(walker *w, pf_steps step) {
    const pf_address fill = (pf_address)w->pass->filter->fill - w->job.shift.input;
    for (const queued_tile *next = w->queue; next != w->queue + w->count; next++)
        for (pf_address *input = next->table; next->reads_fill && input != next->table_end; input++)
            *input -= *input == fill ? step.input : 0;
    w->job.shift.input += step.input;
    w->job.shift.output += step.output;
    w->job.shift.residual += step.residual;
}

// Picks a strided kernel if the tile is whole, and inside the input but for zeros at its ends.
static void choose_kernel(const walker *w, int a, reach *r) {
    const pf_axis *axis = &w->pass->axes[a];
    const pf_cover *c = &w->covers[a];
    const pf_slide_kernel *kernel = w->blocking->kernel;
    r->run = kernel->run;
    if (r->pixels != c->pixels)
        return;
    const int64_t first = pf_axis_position(axis, r->first, 0);
    const int64_t last =
        pf_axis_position(axis, r->first + (c->pixels - 1) * c->spacing, axis->kernel - 1);
    const int64_t lead = first < 0 ? pf_ceil_div(-first, c->entry_step) : 0;
    const int64_t trail = last < axis->input ? 0 : (last - axis->input) / c->entry_step + 1;
    const bool zeros = !pf_axis_mirrors(axis) && w->pass->filter->desc->border_value == 0;
    if (lead + trail != 0 &&
        (!zeros || c->taps != kernel->width || c->lines != 1 || pf_max(lead, trail) > PF_MAX_EDGE))
        return;
    if (kernel->strided[lead][trail] != NULL) {
        r->run = kernel->strided[lead][trail];
        r->lead = lead;
    }
}

static reach make_reach(const walker *w, int a, int64_t step, size_t *offsets) {
    const pf_axis *axis = &w->pass->axes[a];
    const pf_cover *c = &w->covers[a];
    reach r = {.offsets = offsets, .first = step, .pixels = 1, .repeat = 1};
    if (a == w->blocking->axis) {
        r.first = pf_comb_start(step, c->pixels, c->spacing);
        r.pixels = pf_min(c->pixels, pf_ceil_div(axis->output - r.first, c->spacing));
        choose_kernel(w, a, &r);
    }
    for (int64_t line = 0; line < c->lines; line++)
        for (int64_t i = 0; i < c->entries; i++) {
            const int64_t source =
                pf_axis_source(axis, pf_axis_position(axis, r.first, line) + i * c->entry_step);
            *offsets++ = source < 0 ? PF_NO_OFFSET : (size_t)source * w->strides[a];
        }
    return r;
}

// Lists a strip's steps along the row, with those in the interior merged. Returns their count.
static int64_t list_columns(const walker *w, int64_t strip) {
    const pf_pass *pass = w->pass;
    const pf_cover *c = &w->covers[PF_X];
    const pf_range interior = pass->axes[PF_X].interior;
    const int64_t fold = pf_fold_of(pass);
    const int64_t end = pf_min((strip + 1) * w->blocking->strip, c->steps);
    int64_t count = 0;
    for (int64_t step = strip * w->blocking->strip; step < end; count++) {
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
    int64_t lead;
    bool needs_table; // whatever kernel the tile gets, for its tail or its multiplier
    bool strided;
    bool fills;
} composer;

// Adds one list of inputs with its segments, unless they are all zeros.
static void add_line(const walker *w, composer *to, size_t row, const size_t *offsets,
                     int64_t first_tap) {
    const pf_filter *filter = w->pass->filter;
    const pf_cover *c = &w->covers[w->blocking->axis];
    const bool fill_counts = filter->desc->border_value != 0;
    if (row == PF_NO_OFFSET && !fill_counts)
        return;
    const pf_address input = w->input + row;
    pf_address *table = to->table;
    if (to->needs_table || !to->strided) {
        const pf_address fill = (pf_address)filter->fill;
        const int64_t entries = c->entries;
        int64_t filled = 0;
        for (int64_t i = 0; i < entries; i++) {
            const bool absent = row == PF_NO_OFFSET || offsets[i] == PF_NO_OFFSET;
            table[i] = absent ? fill : input + offsets[i];
            filled += absent;
        }
        if (filled == entries && !fill_counts)
            return;
        to->fills |= filled != 0;
        to->table += entries;
    }
    const int64_t width = w->blocking->kernel->width;
    size_t weights = (size_t)(1 + first_tap) * (size_t)filter->kernels->lanes * sizeof(float);
    for (int64_t tap = 0; tap < c->taps;) {
        const int64_t taps = tap + width <= c->taps ? width : 1;
        *(taps == width ? to->wide++ : to->single++) =
            (pf_segment){table + tap, input + offsets[tap + to->lead], weights};
        tap += taps;
        weights += (size_t)taps * w->job.tap_step;
    }
}

static void aim_tile(const walker *w, pf_slide_tile *tile, const reach *const at[PF_AXES],
                     int64_t moved) {
    const int64_t position[PF_AXES] = {at[PF_BATCH]->first, at[PF_Z]->first, at[PF_Y]->first,
                                       at[PF_X]->first + moved};
    tile->to.output[0] = w->call->output + pf_view_offset(&w->pass->output, position);
    tile->to.residual[0] = w->call->residual + pf_view_offset(&w->pass->residual, position);
    tile->pixels = (size_t)at[w->blocking->axis]->pixels;
    tile->channels = (size_t)at[PF_X]->channels;
    for (size_t p = 1; p < PF_TILE; p++) {
        const size_t kept = p < tile->pixels ? p : tile->pixels - 1;
        tile->to.output[p] = tile->to.output[0] + kept * w->job.along.output;
        tile->to.residual[p] = tile->to.residual[0] + kept * w->job.along.residual;
    }
}

// Queues the tile at turn `turn` of a column, and returns how many turns it covers.
static int64_t add_tile(walker *w, const reach *const at[PF_AXES], int64_t turn) {
    const pf_filter *filter = w->pass->filter;
    const pf_cover *covers = w->covers;
    const int slide = w->blocking->axis;
    const int other = slide == PF_X ? PF_Y : PF_X;
    const int64_t moved = turn * covers[PF_X].pixels * pf_fold_of(w->pass);
    const int64_t tap_steps[PF_AXES] = {0, filter->kernel[PF_Y] * filter->kernel[PF_X],
                                        filter->kernel[PF_X], 1};
    queued_tile *queued = &w->queue[w->count];
    pf_slide_tile *tile = &queued->tile;
    // A line of constants is not evenly spaced.
    queued->run = filter->desc->border_value != 0 ? w->blocking->kernel->run : at[slide]->run;
    pf_segment *segments = w->segments + w->count * (w->wide_size + w->single_size);
    composer to = {.table = w->tables + w->count * w->table_size,
                   .wide = segments,
                   .single = segments + w->wide_size,
                   .lead = at[slide]->lead,
                   .needs_table = filter->group_outputs > 1 ||
                                  (w->job.overlap == 0 &&
                                   (at[PF_X]->channels & (filter->kernels->lanes - 1)) != 0),
                   .strided = queued->run != w->blocking->kernel->run};
    queued->table = to.table;
    tile->wide = to.wide;
    tile->single = to.single;
    const size_t image = at[PF_BATCH]->offsets[0] + steps_along(w, PF_X, moved).input;
    for (int64_t z = 0; z < covers[PF_Z].lines; z++)
        for (int64_t i = 0; i < covers[other].lines; i++) {
            const size_t plane = pf_add_offsets(image, at[PF_Z]->offsets[z]);
            const size_t row = pf_add_offsets(plane, at[other]->offsets[i]);
            for (int64_t line = 0; line < covers[slide].lines; line++)
                add_line(w, &to, row, at[slide]->offsets + line * covers[slide].entries,
                         z * tap_steps[PF_Z] + i * tap_steps[other] + line * tap_steps[slide]);
        }
    queued->table_end = to.table;
    queued->reads_fill = to.fills;
    tile->wide_count = (size_t)(to.wide - tile->wide);
    tile->single_count = (size_t)(to.single - tile->single);
    aim_tile(w, tile, at, moved);
    // A repeat would move the fill row too.
    const int64_t repeat = to.fills ? 1 : at[PF_X]->repeat - turn;
    tile->repeat = (size_t)repeat;
    w->count++;
    return repeat;
}

// Queues one step of a strip. False if it did not all fit in the queue at once.
static bool add_row(walker *w, const int64_t step[PF_X], int64_t columns) {
    reach outer[PF_X];
    for (int a = 0; a < PF_X; a++)
        outer[a] = make_reach(w, a, step[a], w->offsets[a]);
    bool whole = true;
    for (int64_t i = 0; i < columns; i++) {
        const reach *const at[PF_AXES] = {&outer[0], &outer[1], &outer[2], &w->columns[i]};
        for (int64_t turn = 0; turn < w->columns[i].repeat;) {
            if (w->count == w->capacity) {
                flush(w);
                whole = false;
            }
            turn += add_tile(w, at, turn);
        }
    }
    return whole;
}

// How many steps from this one on have no tap in the padding above or below.
static int64_t steps_inside(const walker *w, int64_t step) {
    const pf_range interior = w->pass->axes[PF_Y].interior;
    const pf_cover *c = &w->covers[PF_Y];
    if (c->spacing != 1 || step * c->pixels < interior.begin)
        return 0;
    return pf_max(interior.end / c->pixels - step, 0);
}

// Runs some steps of one strip of one plane, a band of them at a time.
static void run_steps(walker *w, int64_t step[PF_X], int64_t end, int64_t columns) {
    const int64_t band = w->blocking->band;
    const pf_steps down = steps_along(w, PF_Y, band * w->covers[PF_Y].pixels);
    w->image = step[PF_BATCH];
    while (step[PF_Y] < end) {
        const int64_t inside = pf_min(steps_inside(w, step[PF_Y]), end - step[PF_Y]);
        bool whole = true;
        for (int64_t i = 0; i < band && step[PF_Y] < end; i++, step[PF_Y]++)
            whole &= add_row(w, step, columns);
        for (int64_t i = 1; whole && i < inside / band; i++, step[PF_Y] += band) {
            run_queue(w);
            move_queue(w, down);
        }
        flush(w);
    }
}

// An image is one strip and one band, and the units are its groups of channels.
static void run_staged(walker *w, pf_range share) {
    const int64_t groups = w->pass->channels / PF_STAGED_CHANNELS;
    for (int64_t unit = share.begin; unit < share.end;) {
        int64_t step[PF_X] = {unit / groups, 0, 0};
        const int64_t first = unit % groups;
        const int64_t count = pf_min(groups - first, share.end - unit);
        w->channels = (pf_range){first * PF_STAGED_CHANNELS, (first + count) * PF_STAGED_CHANNELS};
        run_steps(w, step, w->covers[PF_Y].steps, list_columns(w, 0));
        unit += count;
    }
}

void pf_depthwise_run(const pf_pass *pass, const pf_call *call) {
    walker w = {.call = call};
    lay_out(&w, pass, (uintptr_t)call->workspace);
    start(&w);
    const pf_range box[PF_AXES] = {{0, pf_ceil_div(w.covers[PF_X].steps, w.blocking->strip)},
                                   {0, w.covers[PF_BATCH].steps},
                                   {0, w.covers[PF_Z].steps},
                                   {0, w.covers[PF_Y].steps}};
    const pf_range share = pf_share(pass->units, call->part, call->parts);
    if (w.blocking->staged) {
        run_staged(&w, share);
        return;
    }
    w.channels = (pf_range){0, pass->channels * pf_fold_of(pass)};
    for (int64_t unit = share.begin; unit < share.end;) {
        int64_t strip_and_step[PF_AXES];
        pf_position_of(unit, box, PF_AXES, strip_and_step);
        int64_t *step = strip_and_step + 1;
        const int64_t count = pf_min(w.covers[PF_Y].steps - step[PF_Y], share.end - unit);
        run_steps(&w, step, step[PF_Y] + count, list_columns(&w, strip_and_step[0]));
        unit += count;
    }
}
