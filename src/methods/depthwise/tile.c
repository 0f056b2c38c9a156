// Composes the tiles of a depthwise convolution: their kernels, segments and tables of inputs.
#include "methods/depthwise/walker.h"

// Picks an evenly spaced kernel if the tile is whole, and inside the input but for zeros at its
// ends.
static void choose_kernel(const pf_walker *w, int a, pf_tile_edge *r) {
    const pf_axis *axis = &w->pass->axes[a];
    const pf_tiling *c = &w->tilings[a];
    const pf_depthwise_kernel *kernel = w->blocking->kernel;
    r->run = kernel->run;
    if (r->pixels != c->pixels)
        return;
    const int64_t first = pf_axis_position(axis, r->first, 0);
    const int64_t last =
        pf_axis_position(axis, r->first + (c->pixels - 1) * c->spacing, axis->kernel - 1);
    const int64_t lead = first < 0 ? pf_ceil_div(-first, c->entry_step) : 0;
    const int64_t trail = last < axis->input ? 0 : (last - axis->input) / c->entry_step + 1;
    const bool zeros = !pf_axis_mirrors(axis) && w->pass->layer->desc->border_value == 0;
    if (lead + trail != 0 &&
        (!zeros || c->taps != kernel->width || c->lines != 1 || pf_max(lead, trail) > PF_MAX_EDGE))
        return;
    if (kernel->evenly_spaced[lead][trail] != NULL) {
        r->run = kernel->evenly_spaced[lead][trail];
        r->lead = lead;
    }
}

pf_tile_edge pf_make_tile_edge(const pf_walker *w, int a, int64_t step, size_t *offsets) {
    const pf_axis *axis = &w->pass->axes[a];
    const pf_tiling *c = &w->tilings[a];
    pf_tile_edge r = {.offsets = offsets, .first = step, .pixels = 1, .repeat = 1};
    if (a == w->blocking->axis) {
        r.first = pf_spaced_tile_start(step, c->pixels, c->spacing);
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

typedef struct {
    pf_address *table;
    pf_segment *wide, *single;
    int64_t lead;
    bool needs_table; // whatever kernel the tile gets, for its tail or its multiplier
    bool evenly_spaced;
    bool fills;
} composer;

// Adds one list of inputs with its segments, unless they are all zeros.
static void add_line(const pf_walker *w, composer *to, size_t row, const size_t *offsets,
                     int64_t first_tap) {
    const pf_sublayer *layer = w->pass->layer;
    const pf_tiling *c = &w->tilings[w->blocking->axis];
    const bool fill_counts = layer->desc->border_value != 0;
    if (row == PF_NO_OFFSET && !fill_counts)
        return;
    const pf_address input = w->input + row;
    pf_address *table = to->table;
    if (to->needs_table || !to->evenly_spaced) {
        const pf_address fill = (pf_address)layer->fill;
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
    size_t weights = (size_t)(1 + first_tap) * (size_t)layer->kernels->lanes * sizeof(float);
    for (int64_t tap = 0; tap < c->taps;) {
        const int64_t taps = tap + width <= c->taps ? width : 1;
        *(taps == width ? to->wide++ : to->single++) =
            (pf_segment){table + tap, input + offsets[tap + to->lead], weights};
        tap += taps;
        weights += (size_t)taps * w->job.tap_step;
    }
}

static void aim_tile(const pf_walker *w, pf_depthwise_tile *tile,
                     const pf_tile_edge *const at[PF_AXES], int64_t moved) {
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

int64_t pf_queue_tile(pf_walker *w, const pf_tile_edge *const at[PF_AXES], int64_t turn) {
    const pf_sublayer *layer = w->pass->layer;
    const pf_tiling *tilings = w->tilings;
    const int along = w->blocking->axis;
    const int other = along == PF_X ? PF_Y : PF_X;
    const int64_t moved = turn * tilings[PF_X].pixels * pf_fold_of(w->pass);
    const int64_t tap_steps[PF_AXES] = {0, layer->kernel[PF_Y] * layer->kernel[PF_X],
                                        layer->kernel[PF_X], 1};
    pf_queued_tile *queued = &w->queue[w->count];
    pf_depthwise_tile *tile = &queued->tile;
    // A line of constants is not evenly spaced.
    queued->run = layer->desc->border_value != 0 ? w->blocking->kernel->run : at[along]->run;
    pf_segment *segments = w->segments + w->count * (w->wide_size + w->single_size);
    composer to = {.table = w->tables + w->count * w->table_size,
                   .wide = segments,
                   .single = segments + w->wide_size,
                   .lead = at[along]->lead,
                   .needs_table = layer->group_outputs > 1 ||
                                  (w->job.overlap == 0 &&
                                   (at[PF_X]->channels & (layer->kernels->lanes - 1)) != 0),
                   .evenly_spaced = queued->run != w->blocking->kernel->run};
    queued->table = to.table;
    tile->wide = to.wide;
    tile->single = to.single;
    const size_t image = at[PF_BATCH]->offsets[0] + pf_walker_steps(w, PF_X, moved).input;
    for (int64_t z = 0; z < tilings[PF_Z].lines; z++)
        for (int64_t i = 0; i < tilings[other].lines; i++) {
            const size_t plane = pf_add_offsets(image, at[PF_Z]->offsets[z]);
            const size_t row = pf_add_offsets(plane, at[other]->offsets[i]);
            for (int64_t line = 0; line < tilings[along].lines; line++)
                add_line(w, &to, row, at[along]->offsets + line * tilings[along].entries,
                         z * tap_steps[PF_Z] + i * tap_steps[other] + line * tap_steps[along]);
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
