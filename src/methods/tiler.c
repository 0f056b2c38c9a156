// The pixels of a region share one list of runs. Those that are too few to fill a tile wait for
// others, from any region, and form a mixed tile with an address for each pixel and tap.
#include "methods/tiler.h"

typedef struct {
    int64_t at[PF_TILE][PF_AXES];
    int64_t count;
} pixel_list;

typedef struct {
    pf_tiler_setup setup;
    pf_dense_tile *tiles;
    pf_run *runs;
    size_t *offsets; // for each axis, tap and pixel
    int64_t tile_count, run_count, pixel_count, run_capacity;
    const pf_run *region_runs; // NULL until composed in this batch
    size_t region_run_count;
    pixel_list mixed;
} tiler;

static int64_t run_capacity(const pf_filter *filter) {
    return pf_max(2 * filter->taps, pf_min(16 * filter->taps, 1024)) + 1;
}

static int64_t tile_capacity(int64_t tile_pixels, int64_t batch_pixels) {
    return batch_pixels / tile_pixels + 1;
}

static int64_t lay_out(const pf_filter *filter, int64_t tiles, size_t *runs, size_t *offsets) {
    const int64_t taps = 1 + filter->kernel[PF_Z] + filter->kernel[PF_Y] + filter->kernel[PF_X];
    int64_t size = tiles * (int64_t)sizeof(pf_dense_tile);
    *runs = pf_reserve(&size, run_capacity(filter) * (int64_t)sizeof(pf_run));
    *offsets = pf_reserve(&size, taps * PF_TILE * (int64_t)sizeof(size_t));
    return size;
}

int64_t pf_tiler_memory_size(const pf_filter *filter, int64_t tile_pixels, int64_t batch_pixels) {
    size_t unused = 0;
    return lay_out(filter, tile_capacity(tile_pixels, batch_pixels), &unused, &unused);
}

static void flush(tiler *t) {
    if (t->tile_count != 0)
        t->setup.consume(t->setup.context, t->tiles, (size_t)t->tile_count);
    t->tile_count = t->run_count = t->pixel_count = 0;
    t->region_runs = NULL;
}

// Where a pixel's first tap would be if the input went on for ever.
static size_t window_origin(const pf_pass *pass, const int64_t at[PF_AXES]) {
    size_t offset = 0;
    for (int a = 0; a < PF_AXES; a++)
        offset += (size_t)pf_axis_position(&pass->axes[a], at[a], 0) * pass->input.stride[a];
    return offset;
}

// Appends one tap, merged into the last run if it continues that for every pixel.
static size_t append_tap(const pf_filter *filter, pf_run *runs, size_t count, int64_t tap,
                         const size_t *offsets, int64_t pixels) {
    const size_t length = (size_t)filter->group_inputs;
    const size_t first_weight = (size_t)tap * length;
    if (count != 0) {
        pf_run *last = &runs[count - 1];
        const size_t bytes = last->length * (size_t)pf_element_size(filter->desc->type);
        bool continues = last->first_weight + last->length == first_weight;
        for (int64_t p = 0; p < pixels && continues; p++)
            continues = last->offset[p] + bytes == offsets[p];
        if (continues) {
            last->length += length;
            return count;
        }
    }
    pf_run *run = &runs[count];
    run->first_weight = first_weight;
    run->length = length;
    for (int64_t p = 0; p < PF_TILE; p++)
        run->offset[p] = offsets[p < pixels ? p : 0];
    return count + 1;
}

// Lists the runs of some pixels as addresses less `base`, and returns their count.
static size_t compose(tiler *t, const int64_t (*at)[PF_AXES], int64_t pixels, size_t base) {
    const pf_pass *pass = t->setup.pass;
    const pf_filter *filter = pass->filter;
    const size_t *along[PF_AXES];
    size_t *next = t->offsets;
    for (int a = 0; a < PF_AXES; a++) {
        along[a] = next;
        for (int64_t tap = 0; tap < filter->kernel[a]; tap++)
            for (int64_t p = 0; p < pixels; p++)
                *next++ =
                    pf_source_offset(pass, a, pf_axis_position(&pass->axes[a], at[p][a], tap));
    }
    const bool fill_counts = filter->desc->border_value != 0;
    const pf_address input = t->setup.call->input - base;
    const pf_address fill = (pf_address)filter->fill - base;
    pf_run *runs = t->runs + t->run_count;
    size_t count = 0;
    for (int64_t line = 0; line < filter->kernel[PF_Z] * filter->kernel[PF_Y]; line++) {
        const size_t *z = along[PF_Z] + line / filter->kernel[PF_Y] * pixels;
        const size_t *y = along[PF_Y] + line % filter->kernel[PF_Y] * pixels;
        size_t rows[PF_TILE];
        for (int64_t p = 0; p < pixels; p++)
            rows[p] = pf_add_offsets(along[PF_BATCH][p], pf_add_offsets(z[p], y[p]));
        for (int64_t x = 0; x < filter->kernel[PF_X]; x++) {
            size_t offsets[PF_TILE] = {0};
            bool live = fill_counts;
            for (int64_t p = 0; p < pixels; p++) {
                const size_t offset = pf_add_offsets(rows[p], along[PF_X][x * pixels + p]);
                live |= offset != PF_NO_OFFSET;
                offsets[p] = offset != PF_NO_OFFSET ? input + offset : fill;
            }
            if (live)
                count = append_tap(filter, runs, count, line * filter->kernel[PF_X] + x, offsets,
                                   pixels);
        }
    }
    t->run_count += (int64_t)count;
    return count;
}

// Starts a tile, and returns how many of the `repeat` wanted fit in this batch.
static int64_t make_room(tiler *t, int64_t repeat, bool needs_runs) {
    const int64_t pixels = t->setup.tile_pixels;
    if (t->pixel_count + pixels > t->setup.batch_pixels ||
        (needs_runs && t->run_count + t->setup.pass->filter->taps > t->run_capacity))
        flush(t);
    if (repeat > 1)
        repeat = pf_min(repeat, (t->setup.batch_pixels - t->pixel_count) / pixels);
    t->pixel_count += repeat * pixels;
    return repeat;
}

static pf_dense_tile *add_tile(tiler *t, const pixel_list *list, int64_t repeat) {
    pf_dense_tile *tile = &t->tiles[t->tile_count++];
    tile->pixels = (size_t)list->count;
    tile->repeat = (size_t)repeat;
    for (int64_t p = 0; p < list->count; p++)
        pf_aim(&tile->to, (size_t)p, t->setup.pass, t->setup.call, list->at[p]);
    return tile;
}

static void emit_mixed(tiler *t) {
    make_room(t, 1, true);
    pf_dense_tile *tile = add_tile(t, &t->mixed, 1);
    memset(tile->input, 0, sizeof tile->input);
    tile->runs = t->runs + t->run_count;
    tile->run_count = compose(t, (const int64_t(*)[PF_AXES])t->mixed.at, t->mixed.count, 0);
    t->mixed.count = 0;
}

static void add_mixed(tiler *t, const int64_t at[PF_AXES]) {
    memcpy(t->mixed.at[t->mixed.count++], at, sizeof t->mixed.at[0]);
    if (t->mixed.count == t->setup.tile_pixels)
        emit_mixed(t);
}

// Emits pixels of the current region, and returns how many of the `repeat` wanted it took.
static int64_t emit_shared(tiler *t, const pixel_list *list, int64_t repeat) {
    const pf_pass *pass = t->setup.pass;
    repeat = make_room(t, repeat, t->region_runs == NULL);
    pf_dense_tile *tile = add_tile(t, list, repeat);
    for (int64_t p = 0; p < t->setup.tile_pixels; p++)
        tile->input[p] = p < list->count ? t->setup.call->input + window_origin(pass, list->at[p])
                                         : tile->input[0];
    if (t->region_runs == NULL) {
        t->region_runs = t->runs + t->run_count;
        t->region_run_count = compose(t, list->at, 1, tile->input[0]);
    }
    tile->runs = t->region_runs;
    tile->run_count = t->region_run_count;
    return repeat;
}

// `waiting` carries the pixels that did not fill a tile from one row to the next.
static void tile_row(tiler *t, int64_t at[PF_AXES], pf_range row, pixel_list *waiting) {
    const int64_t pixels = t->setup.tile_pixels;
    for (int64_t x = row.begin; x < row.end;) {
        const bool within_row = waiting->count == 0;
        for (; x < row.end && waiting->count < pixels; x++) {
            at[PF_X] = x;
            memcpy(waiting->at[waiting->count++], at, sizeof waiting->at[0]);
        }
        if (waiting->count == pixels) {
            const int64_t more = within_row ? (row.end - x) / pixels : 0;
            x += (emit_shared(t, waiting, 1 + more) - 1) * pixels;
            waiting->count = 0;
        }
    }
}

// `fills` says that some taps read the fill row, whose address no offset from a pixel can give.
static void tile_region(tiler *t, const pf_range region[PF_AXES], bool fills) {
    int64_t at[PF_AXES];
    for (int a = 0; a < PF_AXES; a++)
        at[a] = region[a].begin;
    if (fills) {
        do
            add_mixed(t, at);
        while (pf_next_position(at, region, PF_AXES));
        return;
    }
    t->region_runs = NULL;
    pixel_list waiting;
    waiting.count = 0;
    do
        tile_row(t, at, region[PF_X], &waiting);
    while (pf_next_position(at, region, PF_X));
    // A tile of two thirds still hides the latency of its multiply-adds.
    if (3 * waiting.count >= 2 * t->setup.tile_pixels)
        emit_shared(t, &waiting, 1);
    else
        for (int64_t p = 0; p < waiting.count; p++)
            add_mixed(t, waiting.at[p]);
}

// The region's range along one axis, from `begin`.
static pf_range region_from(const pf_axis *axis, int64_t begin, int64_t limit) {
    const pf_span *span = pf_axis_span_at(axis, begin);
    return (pf_range){begin, span->mirrored ? begin + 1 : pf_min(span->end, limit)};
}

static bool reads_fill(const pf_pass *pass, const pf_range region[PF_AXES]) {
    if (pass->filter->desc->border_value == 0)
        return false;
    for (int a = 0; a < PF_AXES; a++) {
        const pf_axis *axis = &pass->axes[a];
        if (!pf_axis_mirrors(axis) &&
            (region[a].begin < axis->interior.begin || region[a].end > axis->interior.end))
            return true;
    }
    return false;
}

void pf_tile_box(const pf_tiler_setup *setup, const pf_range box[PF_AXES]) {
    const pf_pass *pass = setup->pass;
    size_t runs = 0;
    size_t offsets = 0;
    lay_out(pass->filter, tile_capacity(setup->tile_pixels, setup->batch_pixels), &runs, &offsets);
    tiler t = {.setup = *setup,
               .tiles = (pf_dense_tile *)setup->memory,
               .runs = (pf_run *)(setup->memory + runs),
               .offsets = (size_t *)(setup->memory + offsets),
               .run_capacity = run_capacity(pass->filter)};
    pf_range region[PF_AXES];
    for (int a = 0; a < PF_AXES; a++)
        region[a] = region_from(&pass->axes[a], box[a].begin, box[a].end);
    for (int a = PF_X; a >= 0;) {
        tile_region(&t, region, reads_fill(pass, region));
        for (a = PF_X; a >= 0; a--) {
            const bool wraps = region[a].end == box[a].end;
            region[a] =
                region_from(&pass->axes[a], wraps ? box[a].begin : region[a].end, box[a].end);
            if (!wraps)
                break;
        }
    }
    if (t.mixed.count != 0)
        emit_mixed(&t);
    flush(&t);
}
