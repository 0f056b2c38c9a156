// Walks a depthwise convolution by strips and bands, and runs the tiles that it has queued.
#include "methods/depthwise/walker.h"

static size_t staged_pixel_size(const pf_pass *pass) {
    return PF_STAGED_CHANNELS * (size_t)pass->layer->type->size;
}

// Returns the workspace's size. The pointers mean something only when `memory` does.
static int64_t lay_out(pf_walker *w, const pf_pass *pass, uintptr_t memory) {
    w->pass = pass;
    w->blocking = pass->blocking;
    int64_t lines = 1;
    for (int a = 0; a < PF_AXES; a++) {
        w->tilings[a] = pf_tiling_of(pass, a);
        lines *= w->tilings[a].lines;
    }
    const pf_tiling *line = &w->tilings[w->blocking->axis];
    w->table_size = lines * line->entries;
    w->wide_size = lines * (line->taps / w->blocking->kernel->width);
    w->single_size = lines * (line->taps % w->blocking->kernel->width);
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
        const int64_t count =
            w->tilings[a].lines * w->tilings[a].entries * (a == PF_X ? columns : 1);
        w->offsets[a] = (void *)(memory + pf_reserve(&size, count * (int64_t)sizeof(size_t)));
    }
    const int64_t staged =
        w->blocking->staged ? pass->axes[PF_Y].input * pass->axes[PF_X].input : 0;
    w->stage = (void *)(memory + pf_reserve(&size, staged * (int64_t)staged_pixel_size(pass)));
    return size;
}

int64_t pf_depthwise_workspace_size(const pf_pass *pass) {
    pf_walker w;
    return lay_out(&w, pass, 0);
}

static void start(pf_walker *w) {
    const pf_pass *pass = w->pass;
    const pf_sublayer *layer = pass->layer;
    w->input = w->call->input;
    memcpy(w->strides, pass->input.stride, sizeof w->strides);
    if (w->blocking->staged) {
        w->input = (pf_address)w->stage;
        w->strides[PF_BATCH] = 0;
        w->strides[PF_X] = staged_pixel_size(pass);
        w->strides[PF_Y] = (size_t)pass->axes[PF_X].input * w->strides[PF_X];
    }
    const int axis = w->blocking->axis;
    const size_t vector = (size_t)layer->kernels->lanes * sizeof(float);
    w->job = (pf_depthwise_job){
        .weights = layer->packed,
        .vector_size = (size_t)(layer->taps + 1) * vector,
        .tap_step = (size_t)(axis == PF_X ? 1 : layer->kernel[PF_X]) * vector,
        .multiplier = (size_t)layer->group_outputs,
        .step = pf_walker_steps(w, PF_X, w->tilings[PF_X].pixels * pf_fold_of(pass)),
        .along = pf_walker_steps(w, axis, w->tilings[axis].spacing),
        .epilogue = &w->call->epilogue};
    // An output that is its own residual must not be written twice.
    if (pf_fold_of(pass) == 1 && w->call->residual != w->call->output)
        w->job.overlap = pf_overlap_offset(layer);
    w->job.along.input = (size_t)w->tilings[axis].entry_step * w->strides[axis];
}

static void stage_channels(pf_walker *w, int64_t channel) {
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

static void run_queue(pf_walker *w) {
    for (int64_t c = w->channels.begin; c < w->channels.end; c += w->blocking->channels) {
        if (w->blocking->staged)
            stage_channels(w, c);
        w->job.first_channel = (size_t)c;
        w->job.end_channel = (size_t)(c + w->blocking->channels);
        for (const pf_queued_tile *next = w->queue; next != w->queue + w->count; next++)
            next->run(&w->job, &next->tile);
    }
}

static void flush(pf_walker *w) {
    run_queue(w);
    w->count = 0;
    w->job.shift = (pf_steps){0, 0, 0};
}

// Moves the queue down the image, which is cheaper than composing it again. The fill row stays.
static void move_queue(pf_walker *w, pf_steps step) {
    const pf_address fill = (pf_address)w->pass->layer->fill - w->job.shift.input;
    for (const pf_queued_tile *next = w->queue; next != w->queue + w->count; next++)
        for (pf_address *input = next->table; next->reads_fill && input != next->table_end; input++)
            *input -= *input == fill ? step.input : 0;
    w->job.shift.input += step.input;
    w->job.shift.output += step.output;
    w->job.shift.residual += step.residual;
}

// Lists a strip's steps along the row, with those in the interior merged. Returns their count.
static int64_t list_columns(const pf_walker *w, int64_t strip) {
    const pf_pass *pass = w->pass;
    const pf_tiling *c = &w->tilings[PF_X];
    const pf_range interior = pass->axes[PF_X].interior;
    const int64_t fold = pf_fold_of(pass);
    const int64_t end = pf_min((strip + 1) * w->blocking->strip, c->steps);
    int64_t count = 0;
    for (int64_t step = strip * w->blocking->strip; step < end; count++) {
        pf_tile_edge *r = &w->columns[count];
        *r = pf_make_tile_edge(w, PF_X, step, w->offsets[PF_X] + count * c->lines * c->entries);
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

// Queues one step of a strip. False if it did not all fit in the queue at once.
static bool add_row(pf_walker *w, const int64_t step[PF_X], int64_t columns) {
    pf_tile_edge outer[PF_X];
    for (int a = 0; a < PF_X; a++)
        outer[a] = pf_make_tile_edge(w, a, step[a], w->offsets[a]);
    bool whole = true;
    for (int64_t i = 0; i < columns; i++) {
        const pf_tile_edge *const at[PF_AXES] = {&outer[0], &outer[1], &outer[2], &w->columns[i]};
        for (int64_t turn = 0; turn < w->columns[i].repeat;) {
            if (w->count == w->capacity) {
                flush(w);
                whole = false;
            }
            turn += pf_queue_tile(w, at, turn);
        }
    }
    return whole;
}

// How many steps from this one on have no tap in the padding above or below.
static int64_t steps_inside(const pf_walker *w, int64_t step) {
    const pf_range interior = w->pass->axes[PF_Y].interior;
    const pf_tiling *c = &w->tilings[PF_Y];
    if (c->spacing != 1 || step * c->pixels < interior.begin)
        return 0;
    return pf_max(interior.end / c->pixels - step, 0);
}

// Runs some steps of one strip of one plane, a band of them at a time.
static void run_steps(pf_walker *w, int64_t step[PF_X], int64_t end, int64_t columns) {
    const int64_t band = w->blocking->band;
    const pf_steps down = pf_walker_steps(w, PF_Y, band * w->tilings[PF_Y].pixels);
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
static void run_staged(pf_walker *w, pf_range share) {
    const int64_t groups = w->pass->channels / PF_STAGED_CHANNELS;
    for (int64_t unit = share.begin; unit < share.end;) {
        int64_t step[PF_X] = {unit / groups, 0, 0};
        const int64_t first = unit % groups;
        const int64_t count = pf_min(groups - first, share.end - unit);
        w->channels = (pf_range){first * PF_STAGED_CHANNELS, (first + count) * PF_STAGED_CHANNELS};
        run_steps(w, step, w->tilings[PF_Y].steps, list_columns(w, 0));
        unit += count;
    }
}

void pf_depthwise_run(const pf_pass *pass, const pf_call *call) {
    pf_walker w = {.call = call};
    lay_out(&w, pass, (uintptr_t)call->workspace);
    start(&w);
    const pf_range box[PF_AXES] = {{0, pf_ceil_div(w.tilings[PF_X].steps, w.blocking->strip)},
                                   {0, w.tilings[PF_BATCH].steps},
                                   {0, w.tilings[PF_Z].steps},
                                   {0, w.tilings[PF_Y].steps}};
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
        const int64_t count = pf_min(w.tilings[PF_Y].steps - step[PF_Y], share.end - unit);
        run_steps(&w, step, step[PF_Y] + count, list_columns(&w, strip_and_step[0]));
        unit += count;
    }
}
