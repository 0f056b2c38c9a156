// The pixels of a region share one list of runs. Those that are too few to fill a tile wait for
// others, from any region, and form a mixed tile with an address for each pixel and tap.
#include "methods/dense/tiler.h"

enum { MOST_TILES = 80 }; // in a batch, each with its repeats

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
    pf_run *region_runs; // NULL until composed in this batch
    size_t region_run_count;
    pixel_list mixed;
    pf_steps step; // from a pixel to the next in its row
} tiler;

static int64_t run_capacity(const pf_sublayer *layer) {
    return pf_max(2 * layer->taps, pf_min(16 * layer->taps, 1024)) + 1;
}

static int64_t tile_capacity(int64_t tile_pixels, int64_t batch_pixels) {
    return pf_min(batch_pixels / tile_pixels + 1, MOST_TILES);
}

static int64_t lay_out(const pf_sublayer *layer, int64_t tiles, size_t *runs, size_t *offsets) {
    const int64_t taps = 1 + layer->kernel[PF_Z] + layer->kernel[PF_Y] + layer->kernel[PF_X];
    int64_t size = tiles * (int64_t)sizeof(pf_dense_tile);
    *runs = pf_reserve(&size, run_capacity(layer) * (int64_t)sizeof(pf_run));
    *offsets = pf_reserve(&size, taps * PF_TILE * (int64_t)sizeof(size_t));
    return size;
}

int64_t pf_tiler_memory_size(const pf_sublayer *layer, int64_t tile_pixels, int64_t batch_pixels) {
    size_t unused = 0;
    return lay_out(layer, tile_capacity(tile_pixels, batch_pixels), &unused, &unused);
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

// Appends adjacent taps, merged into the last run if they continue that for every pixel.
static size_t append_taps(const tiler *t, pf_run *runs, size_t count, int64_t first, int64_t taps,
                          const size_t *offsets, int64_t pixels, bool merges) {
    const size_t length = (size_t)taps * t->setup.tap_length;
    const size_t first_weight = (size_t)first * t->setup.tap_length;
    if (count != 0 && merges) {
        pf_run *last = &runs[count - 1];
        const size_t bytes = last->length * t->setup.unit_size;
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

static bool is_interior(const pf_pass *pass, const int64_t at[PF_AXES]) {
    bool inside = true;
    for (int a = PF_Z; a < PF_AXES; a++)
        inside &= at[a] >= pass->axes[a].interior.begin && at[a] < pass->axes[a].interior.end;
    return inside;
}

// How many taps of a row are known to be one run: all of them, or else one.
static int64_t taps_together(const tiler *t, const int64_t (*at)[PF_AXES], int64_t pixels) {
    const pf_pass *pass = t->setup.pass;
    const pf_axis *x = &pass->axes[PF_X];
    const bool are_adjacent =
        (size_t)x->dilation * pass->input.stride[PF_X] == t->setup.tap_length * t->setup.unit_size;
    return are_adjacent && pixels == 1 && is_interior(pass, at[0]) ? x->kernel : 1;
}

// Lists the runs of some pixels as addresses less `base`, and returns their count.
static size_t compose(tiler *t, const int64_t (*at)[PF_AXES], int64_t pixels, size_t base) {
    const pf_pass *pass = t->setup.pass;
    const pf_sublayer *layer = pass->layer;
    const size_t *along[PF_AXES];
    const int64_t together = taps_together(t, at, pixels);
    size_t *next = t->offsets;
    for (int a = 0; a < PF_AXES; a++) {
        along[a] = next;
        for (int64_t tap = 0; tap < layer->kernel[a]; tap += a == PF_X ? together : 1)
            for (int64_t p = 0; p < pixels; p++)
                *next++ =
                    pf_source_offset(pass, a, pf_axis_position(&pass->axes[a], at[p][a], tap));
    }
    const bool merges = !t->setup.runs_matter || is_interior(pass, at[0]);
    const bool fill_counts = layer->desc->border_value != 0;
    const pf_address input = t->setup.call->input - base;
    const pf_address fill = (pf_address)layer->fill - base;
    pf_run *runs = t->runs + t->run_count;
    size_t count = 0;
    for (int64_t line = 0; line < layer->kernel[PF_Z] * layer->kernel[PF_Y]; line++) {
        const size_t *z = along[PF_Z] + line / layer->kernel[PF_Y] * pixels;
        const size_t *y = along[PF_Y] + line % layer->kernel[PF_Y] * pixels;
        size_t rows[PF_TILE];
        for (int64_t p = 0; p < pixels; p++)
            rows[p] = pf_add_offsets(along[PF_BATCH][p], pf_add_offsets(z[p], y[p]));
        for (int64_t x = 0; x < layer->kernel[PF_X]; x += together) {
            size_t offsets[PF_TILE] = {0};
            bool live = fill_counts;
            for (int64_t p = 0; p < pixels; p++) {
                const size_t offset = pf_add_offsets(rows[p], along[PF_X][x * pixels + p]);
                live |= offset != PF_NO_OFFSET;
                offsets[p] = offset != PF_NO_OFFSET ? input + offset : fill;
            }
            if (live)
                count = append_taps(t, runs, count, line * layer->kernel[PF_X] + x, together,
                                    offsets, pixels, merges);
        }
    }
    t->run_count += (int64_t)count;
    return count;
}

// Starts a tile, and returns how many of the `repeat` wanted fit in this batch.
static int64_t make_room(tiler *t, int64_t repeat, bool needs_runs) {
    const int64_t pixels = t->setup.tile_pixels;
    if (t->pixel_count + pixels > t->setup.batch_pixels || t->tile_count == MOST_TILES ||
        (needs_runs && t->run_count + t->setup.pass->layer->taps > t->run_capacity))
        flush(t);
    if (repeat > 1)
        repeat = pf_min(repeat, (t->setup.batch_pixels - t->pixel_count) / pixels);
    t->pixel_count += repeat * pixels;
    return repeat;
}

// A pixel's addresses; the input's is that of its window's first tap.
static pf_steps locate(const tiler *t, const int64_t at[PF_AXES]) {
    const pf_pass *pass = t->setup.pass;
    const pf_call *call = t->setup.call;
    return (pf_steps){call->input + window_origin(pass, at),
                      call->output + pf_view_offset(&pass->output, at),
                      call->residual + pf_view_offset(&pass->residual, at)};
}

static void add_pixel(pf_dense_tile *tile, pf_steps pixel) {
    tile->input[tile->pixels] = pixel.input;
    tile->to.output[tile->pixels] = pixel.output;
    tile->to.residual[tile->pixels] = pixel.residual;
    tile->pixels++;
}

static void emit_mixed(tiler *t) {
    make_room(t, 1, true);
    pf_dense_tile *tile = &t->tiles[t->tile_count++];
    tile->runs = t->runs + t->run_count;
    tile->repeat = 1;
    tile->pixels = 0;
    tile->mixed = true;
    memset(tile->input, 0, sizeof tile->input);
    for (int64_t p = 0; p < t->mixed.count; p++)
        add_pixel(tile, locate(t, t->mixed.at[p]));
    tile->run_count = compose(t, (const int64_t(*)[PF_AXES])t->mixed.at, t->mixed.count, 0);
    t->mixed.count = 0;
}

// A region on its way into tiles.
typedef struct {
    int64_t first[1][PF_AXES];
    int64_t left;   // pixels that are yet to be tiled
    int64_t height; // of the tile that is being filled, or 0 if there is none
} progress;

// A tile of two thirds still hides the latency of its multiply-adds.
static bool worth_a_tile(const tiler *t, int64_t pixels) {
    return 3 * pixels >= 2 * t->setup.tile_pixels;
}

// Starts a tile of the region, and returns how many of the `repeat` wanted it stands for.
static int64_t start_tile(tiler *t, progress *region, int64_t repeat) {
    // The last few tiles share out what is left.
    const int64_t most = t->setup.tile_pixels;
    region->height = most;
    if (region->left < 3 * most) {
        region->height = pf_ceil_div(region->left, pf_ceil_div(region->left, most));
        repeat = 1;
    }
    repeat = make_room(t, repeat, t->region_runs == NULL);
    if (t->region_runs == NULL) {
        t->region_runs = t->runs + t->run_count;
        t->region_run_count = compose(t, (const int64_t(*)[PF_AXES])region->first, 1,
                                      locate(t, region->first[0]).input);
    }
    pf_dense_tile *tile = &t->tiles[t->tile_count++];
    tile->runs = t->region_runs;
    tile->run_count = t->region_run_count;
    tile->repeat = (size_t)repeat;
    tile->pixels = 0;
    tile->mixed = false;
    region->left -= repeat * region->height;
    return repeat;
}

// A tile that one row does not fill goes on in the next.
static void tile_row(tiler *t, progress *region, pf_steps pixel, int64_t length) {
    const int64_t most = t->setup.tile_pixels;
    while (length > 0) {
        int64_t repeat = 1;
        if (region->height == 0)
            repeat = start_tile(t, region, pf_max(pf_min(length, region->left - most) / most, 1));
        pf_dense_tile *tile = &t->tiles[t->tile_count - 1];
        const int64_t taken = pf_min(region->height - (int64_t)tile->pixels, length);
        for (int64_t p = 0; p < taken; p++)
            add_pixel(tile, pf_moved(pixel, t->step, p));
        pixel = pf_moved(pixel, t->step, taken * repeat);
        length -= taken * repeat;
        if ((int64_t)tile->pixels == region->height) {
            for (size_t p = tile->pixels; p < PF_TILE; p++)
                tile->input[p] = tile->input[0];
            region->height = 0;
        }
    }
}

// `fills` says that some taps read the fill row, whose address no offset from a pixel can give.
static void tile_region(tiler *t, const pf_range box[PF_AXES], bool fills) {
    progress region = {.left = 1};
    int64_t at[PF_AXES];
    for (int a = 0; a < PF_AXES; a++) {
        at[a] = region.first[0][a] = box[a].begin;
        region.left *= box[a].end - box[a].begin;
    }
    const bool may_mix = !t->setup.runs_matter || !is_interior(t->setup.pass, at);
    if (fills || (may_mix && !worth_a_tile(t, region.left))) {
        do {
            memcpy(t->mixed.at[t->mixed.count++], at, sizeof at);
            if (t->mixed.count == t->setup.tile_pixels)
                emit_mixed(t);
        } while (pf_next_position(at, box, PF_AXES));
        return;
    }
    t->region_runs = NULL;
    do
        tile_row(t, &region, locate(t, at), box[PF_X].end - box[PF_X].begin);
    while (pf_next_position(at, box, PF_X));
}

// The region's range along one axis, from `begin`.
static pf_range region_from(const pf_axis *axis, int64_t begin, int64_t limit) {
    if (begin >= axis->interior.begin && begin < axis->interior.end)
        return (pf_range){begin, pf_min(axis->interior.end, limit)};
    const pf_span span = pf_axis_find_span(axis, begin);
    return (pf_range){begin, span.mirrored ? begin + 1 : pf_min(span.end, limit)};
}

static bool reads_fill(const pf_pass *pass, const pf_range region[PF_AXES]) {
    if (pass->layer->desc->border_value == 0)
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
    lay_out(pass->layer, tile_capacity(setup->tile_pixels, setup->batch_pixels), &runs, &offsets);
    // Field by field: clearing the list of mixed pixels would take longer than a small tile.
    tiler t;
    t.setup = *setup;
    t.tiles = (pf_dense_tile *)setup->memory;
    t.runs = (pf_run *)(setup->memory + runs);
    t.offsets = (size_t *)(setup->memory + offsets);
    t.run_capacity = run_capacity(pass->layer);
    t.step = pf_steps_along(pass, PF_X, 1);
    t.tile_count = t.run_count = t.pixel_count = t.mixed.count = 0;
    t.region_runs = NULL;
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
        // The pixels of one row have the same rows of padding, which their tile can then skip.
        if (a < PF_X && worth_a_tile(&t, t.mixed.count))
            emit_mixed(&t);
    }
    if (t.mixed.count != 0)
        emit_mixed(&t);
    flush(&t);
}
