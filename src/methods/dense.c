// Direct convolution with any groups, by tiles of pixels and panels of output channels.
#include "methods/panels.h"
#include "methods/tiler.h"

enum {
    BOX_PIXELS = 384,
    LEAST_BOX_PIXELS = 96,
    BOX_WIDTH = 512,
    INPUT_SHARE = 10, // of the cache
    WEIGHT_SHARE = 6,
    CACHED_WEIGHT_SHARE = 8,
    STAGED_BYTES = 16 * 1024,
    MOST_STAGED_BYTES = 640 * 1024,
};

enum { WORD_SIZE = 4 };

// In words. Staged rows are padded for the kernels that take whole vectors of them.
static int64_t depth_of(const pf_filter *filter) {
    const int64_t words = pf_words_for(filter, pf_size_mul(filter->taps, filter->group_inputs));
    const bool padded = pf_is_integer(filter) && filter->choice.dense->dot;
    return padded ? pf_round_up(words, filter->kernels->lanes) : words;
}

// 8-bit windows are staged, with every group's in one row.
static int64_t row_size(const pf_filter *filter) {
    if (!pf_is_integer(filter))
        return 0;
    const int64_t size = pf_size_mul(depth_of(filter), filter->desc->groups * WORD_SIZE);
    return pf_round_up(size + (size % 1024 == 0), filter->kernels->lanes * (int64_t)WORD_SIZE);
}

static int64_t panel_size(const pf_filter *filter) {
    return pf_size_mul(depth_of(filter) + 1, filter->choice.dense->width * (int64_t)WORD_SIZE);
}

static int64_t packed_size(const pf_filter *filter) {
    return pf_size_add(pf_panel_table_size(filter),
                       pf_size_mul(pf_panel_count(filter), panel_size(filter)));
}

static char *panel_weights(const pf_filter *filter, int64_t panel) {
    return filter->packed + pf_panel_table_size(filter) + panel * panel_size(filter);
}

static void pack(const pf_filter *filter, const pf_weights *weights) {
    const pf_dense_kernel *kernel = filter->choice.dense;
    const int64_t lane_step = kernel->dot ? depth_of(filter) : 1;
    const int64_t word_step = kernel->dot ? 1 : kernel->width;
    pf_list_panels(filter,
                   (pf_is_integer(filter) ? depth_of(filter) : filter->group_inputs) * WORD_SIZE);
    for (int64_t i = 0; i < pf_panel_count(filter); i++) {
        const pf_panel *panel = &pf_panels(filter)[i];
        char *biases = panel_weights(filter, i);
        char *words = biases + kernel->width * (int64_t)WORD_SIZE;
        for (int64_t lane = 0; lane < (int64_t)panel->width; lane++) {
            const int64_t output = (int64_t)panel->first_output + lane;
            const int64_t first = pf_weights_of_output(weights, output);
            pf_store_dense_bias(filter, weights, output, biases + lane * WORD_SIZE);
            for (int64_t tap = 0; tap < filter->taps; tap++) {
                const int64_t from = first + pf_weights_to_tap(weights, filter->kernel, tap);
                for (int64_t c = 0; c < filter->group_inputs; c++)
                    pf_store_weight(filter, words, word_step, lane * lane_step,
                                    tap * filter->group_inputs + c,
                                    pf_weight_at(weights, from + c * weights->in_stride));
            }
        }
    }
}

// The staged rows come first. Returns where the tiler's memory starts.
static int64_t staging_size(const pf_pass *pass) {
    return pf_round_up(pf_size_mul(pass->blocking.dense.pixels, row_size(pass->filter)),
                       PF_CACHE_LINE);
}

// Each box goes through all the weights. While those stay in the cache, a small image is cut into
// several boxes, so that parts divide its pixels and need not each read all of them.
static int64_t box_pixels(const pf_pass *pass) {
    if (packed_size(pass->filter) > pf_cache_share(pass->filter, CACHED_WEIGHT_SHARE))
        return BOX_PIXELS;
    int64_t pixels = 1;
    for (int a = 0; a < PF_AXES; a++)
        pixels = pf_size_mul(pixels, pass->axes[a].output);
    return pf_clamp(pixels / 4, LEAST_BOX_PIXELS, BOX_PIXELS);
}

static void plan(pf_pass *pass) {
    const pf_filter *filter = pass->filter;
    const pf_dense_kernel *kernel = filter->choice.dense;
    pf_dense_blocking *blocking = &pass->blocking.dense;
    const int64_t most = box_pixels(pass);
    int64_t pixels = 1;
    pass->units = pf_panel_count(filter);
    for (int a = PF_X; a >= 0; a--) {
        const int64_t size = pf_max(pass->axes[a].output, 1);
        const int64_t limit = a == PF_X ? most * BOX_WIDTH / BOX_PIXELS : pf_ceil_div(most, pixels);
        // Boxes are whole tiles wide and high, so that columns of border fill tiles too.
        const int64_t unit = a == PF_X || (a == PF_Y && filter->taps > 1) ? kernel->pixels : 1;
        blocking->box[a] = pf_min(pf_even_piece(size, pf_round_up(limit, unit), unit), size);
        pixels *= blocking->box[a];
        pass->units = pf_size_mul(pass->units, pf_ceil_div(size, blocking->box[a]));
    }
    const int64_t panels = pf_panel_count(filter);
    blocking->panels = pf_even_piece(
        panels, pf_cache_share(filter, WEIGHT_SHARE) / pf_max(panel_size(filter), 1), 1);

    int64_t input_bytes = (int64_t)pass->input.pixel;
    for (int a = PF_Z; a < PF_AXES; a++)
        input_bytes = pf_size_mul(input_bytes, pf_min(filter->stride[a], filter->kernel[a]));
    int64_t batch =
        pf_clamp(pf_cache_share(filter, INPUT_SHARE) / pf_max(input_bytes, 1), 64, BOX_PIXELS);
    if (pf_is_integer(filter)) {
        const int64_t cached =
            blocking->panels == panels ? STAGED_BYTES : pf_cache_share(filter, INPUT_SHARE);
        batch = pf_clamp(cached / pf_max(row_size(filter), 1), 24, BOX_PIXELS);
        batch = pf_min(batch, pf_max(MOST_STAGED_BYTES / pf_max(row_size(filter), 1), 1));
    }
    // With room for the short tiles at the ends of regions.
    blocking->pixels = pf_even_piece(pixels, batch, kernel->pixels) + 2 * (int64_t)kernel->pixels;

    pass->workspace_size = pf_size_add(
        staging_size(pass), pf_tiler_memory_size(filter, kernel->pixels, blocking->pixels));
    pass->multiply_adds = pf_direct_multiply_adds(pass, !pf_is_integer(filter));
    const bool narrow = kernel->width == filter->kernels->lanes;
    pf_name_pass(pass, narrow ? "dense-narrow" : "dense");
    if (kernel->dot)
        pf_name_pass(pass, "dense-dot");
}

typedef struct {
    const pf_pass *pass;
    const pf_call *call;
    pf_range panels;
} panel_work;

// Gathers the tiles' windows in the workspace, and points the tiles at those.
static void stage_tiles(const panel_work *work, pf_dense_tile *tiles, size_t count,
                        const pf_run *whole_row, pf_steps *step) {
    const pf_filter *filter = work->pass->filter;
    const pf_quant *quant = &work->call->epilogue.quant;
    const int32_t zero = pf_staged_zero(filter);
    const bool widened = filter->kernels->word_elements == 2;
    pf_stage_job job = {.rows = (pf_address)work->call->workspace,
                        .row_size = (size_t)row_size(filter),
                        .group_size = (size_t)depth_of(filter) * WORD_SIZE,
                        .input_step = step->input,
                        .groups = (size_t)filter->desc->groups,
                        .group_inputs = (size_t)filter->group_inputs,
                        .depth = (size_t)(filter->taps * filter->group_inputs),
                        .zero_word =
                            widened ? (uint16_t)zero * 0x00010001U : (uint8_t)zero * 0x01010101U,
                        .flip = quant->flip ^ (filter->kernels->words_are_unsigned ? 0x80 : 0)};
    for (pf_dense_tile *tile = tiles; tile != tiles + count; tile++) {
        filter->kernels->stage(&job, tile);
        for (size_t p = 0; p < PF_TILE; p++)
            tile->input[p] = job.rows + (p < tile->pixels ? p : 0) * job.row_size;
        tile->runs = whole_row;
        tile->run_count = 1;
        tile->mixed = false;
        job.rows += tile->pixels * tile->repeat * job.row_size;
    }
    step->input = (size_t)filter->choice.dense->pixels * job.row_size;
}

static void run_tiles(void *context, pf_dense_tile *tiles, size_t count) {
    const panel_work *work = context;
    const pf_pass *pass = work->pass;
    const pf_filter *filter = pass->filter;
    const pf_dense_kernel *kernel = filter->choice.dense;
    pf_dense_job job = {.panel_size = (size_t)panel_size(filter),
                        .depth = (size_t)depth_of(filter),
                        .step = pf_steps_along(pass, PF_X, kernel->pixels),
                        .epilogue = &work->call->epilogue};
    const pf_run whole_row = {.length = job.depth};
    if (pf_is_integer(filter))
        stage_tiles(work, tiles, count, &whole_row, &job.step);
    size_t turns = tiles->repeat;
    for (const pf_dense_tile *tile = tiles + 1; tile != tiles + count; tile++)
        turns += tile->repeat;
    const int64_t block = pass->blocking.dense.panels;
    for (int64_t i = work->panels.begin; i < work->panels.end; i += block) {
        job.panels = pf_panels(filter) + i;
        job.panel_count = (size_t)pf_min(block, work->panels.end - i);
        job.weights = panel_weights(filter, i);
        // The tiles share the fetching of the next block, or the first would wait for all of it.
        const bool last = i + block >= work->panels.end;
        job.fetch = (pf_address)panel_weights(filter, last ? i : i + block);
        job.fetch_step = last ? 0 : (size_t)kernel->width * WORD_SIZE * PF_DEPTH_STEP / turns + 1;
        for (const pf_dense_tile *tile = tiles; tile != tiles + count; tile++) {
            kernel->run[tile->pixels - 1](&job, tile);
            job.fetch += last ? 0 : job.panel_count * job.panel_size * tile->repeat / turns;
        }
    }
}

// Counting pixels box by box, finds the box that holds one and returns the count before it.
static int64_t find_box(const pf_pass *pass, int64_t pixel, pf_range box[PF_AXES], int64_t *size) {
    int64_t rest = pixel;
    *size = 1;
    for (int a = 0; a < PF_AXES; a++) {
        int64_t slab = *size * pass->blocking.dense.box[a];
        for (int inner = a + 1; inner < PF_AXES; inner++)
            slab *= pass->axes[inner].output;
        box[a].begin = rest / slab * pass->blocking.dense.box[a];
        box[a].end = pf_min(box[a].begin + pass->blocking.dense.box[a], pass->axes[a].output);
        rest %= slab;
        *size *= box[a].end - box[a].begin;
    }
    return pixel - rest;
}

// Work is counted in pixels times panels, and a part takes each (box, panel) that starts in its
// share, so that parts are even though boxes are not.
static void run(const pf_pass *pass, const pf_call *call) {
    const int64_t panels = pf_panel_count(pass->filter);
    int64_t total = panels;
    for (int a = 0; a < PF_AXES; a++)
        total *= pass->axes[a].output;
    const pf_range share = pf_share(total, call->part, call->parts);
    panel_work work = {.pass = pass, .call = call};
    const pf_tiler_setup setup = {.pass = pass,
                                  .call = call,
                                  .memory = call->workspace + staging_size(pass),
                                  .tile_pixels = pass->filter->choice.dense->pixels,
                                  .batch_pixels = pass->blocking.dense.pixels,
                                  .consume = run_tiles,
                                  .context = &work};
    for (int64_t done = share.begin; done < share.end;) {
        pf_range box[PF_AXES];
        int64_t pixels = 0;
        const int64_t start = find_box(pass, done / panels, box, &pixels) * panels;
        work.panels.begin = pf_ceil_div(done - start, pixels);
        work.panels.end = pf_min(pf_ceil_div(share.end - start, pixels), panels);
        if (work.panels.begin < work.panels.end)
            pf_tile_box(&setup, box);
        done = start + pixels * panels;
    }
}

const pf_method pf_dense_method = {packed_size, pack, plan, run};
