// Takes a block of tiles through the input transform, the products and the output
// transform while it is in cache.
#include "methods/winograd/worker.h"

enum { MAX_FETCHES = 128, PREFETCH_BYTES = 2 << 20 };
enum { SLOT_BYTES = 16 * 1024, WORKSPACE_BYTES = 1920 * 1024, CACHE_SHARE = 24 };

// An odd count of cache lines, so that items this far apart use every set of the cache.
static int64_t odd_lines(int64_t bytes) {
    return (pf_ceil_div(bytes, PF_CACHE_LINE) | 1) * PF_CACHE_LINE;
}

// A piece's last vector may run into the next piece, which is written later. So may its last word.
static int64_t input_row_size(const pf_sublayer *layer, const pf_tile_shape *shape) {
    const int64_t channels = layer->desc->in_channels;
    const int64_t lanes = layer->kernels->operand_lanes;
    const int64_t odd = layer->group_inputs % layer->kernels->word_elements;
    const int64_t elements = (shape->pieces - 1) * channels + pf_round_up(channels + odd, lanes);
    const int64_t bytes = pf_round_up(elements, pf_max(lanes, 2)) * pf_transformed_size(layer);
    return bytes % 1024 == 0 ? bytes + PF_CACHE_LINE : bytes;
}

static int64_t product_row_size(const pf_sublayer *layer, const pf_tile_shape *shape) {
    return pf_winograd_chunk(layer, shape) * shape->kernel->width * (int64_t)sizeof(uint32_t);
}

int64_t pf_winograd_block(const pf_sublayer *layer, const pf_tile_shape *shape) {
    const int64_t height = shape->kernel->pixels;
    const int64_t tile =
        shape->points * (input_row_size(layer, shape) + product_row_size(layer, shape));
    const int64_t weights = pf_winograd_size(layer, shape);
    const int64_t cache = pf_cache_share(layer, CACHE_SHARE);
    const int64_t most = WORKSPACE_BYTES / tile;
    if (most < 4)
        return 0;
    // Weights that do not stay in the cache need enough tiles to pay for fetching them again.
    int64_t wanted = weights > 4 * cache ? 48 : 24;
    if (weights + height * tile <= cache)
        wanted = pf_min((cache - weights) / tile, 24);
    wanted = pf_min(wanted, most);
    return wanted < height ? wanted : wanted / height * height;
}

// Returns the workspace's size. The addresses mean something only when `memory` does.
static int64_t lay_out(pf_winograd_worker *w, const pf_pass *pass, pf_address memory) {
    const pf_sublayer *layer = pass->layer;
    w->pass = pass;
    w->form = pf_winograd_form_of(layer);
    const pf_tile_shape *shape = w->form.shape;
    w->blocking = pass->blocking;
    const int64_t block = w->blocking->tiles;
    const int64_t rows[] = {input_row_size(layer, shape), product_row_size(layer, shape)};
    pf_array *const arrays[] = {&w->inputs, &w->products};
    int64_t size = 0;
    for (int i = 0; i < 2; i++) {
        const int64_t point = odd_lines(block * rows[i]);
        *arrays[i] = (pf_array){memory + pf_reserve(&size, shape->points * point), (size_t)rows[i],
                                (size_t)point};
    }
    const int64_t slot = w->blocking->channels * (int64_t)sizeof(uint32_t);
    w->slot = (size_t)slot;
    w->element_size = (size_t)layer->type->size;
    w->transformed_size = (size_t)pf_transformed_size(layer);
    w->merged = (size_t)pf_merged_pieces(layer);
    for (int i = 0; i < 2; i++)
        w->spare[i] = memory + pf_reserve(&size, shape->points * slot);
    w->fetch = (void *)(memory + pf_reserve(&size, MAX_FETCHES * sizeof *w->fetch));
    w->sink = memory + pf_reserve(&size, slot);
    w->coordinates = (void *)(memory + pf_reserve(&size, PF_AXES * sizeof *w->coordinates));
    for (int a = 0; a < PF_AXES; a++) {
        const pf_tile_axis *axis = &shape->axes[a];
        w->tiles[a] =
            (pf_range){0, pf_spaced_tile_count(pass->axes[a].output, axis->outputs, axis->spacing)};
        w->located[a] = -1;
    }
    return size;
}

static int64_t tile_count(const pf_winograd_worker *w) {
    return w->tiles[PF_BATCH].end * w->tiles[PF_Z].end * w->tiles[PF_Y].end * w->tiles[PF_X].end;
}

static int64_t chunk_count(const pf_winograd_worker *w) {
    return pf_ceil_div(pf_panel_count(w->pass->layer, w->form.shape->kernel->width), w->form.chunk);
}

// How many ways the work splits into whole blocks' chunks.
static int64_t chunk_units(const pf_winograd_worker *w) {
    return pf_ceil_div(tile_count(w), w->blocking->tiles) * chunk_count(w);
}

// As in winograd-4x4-3x3: the tile's outputs, then a piece's taps.
static void name_pass(pf_pass *pass) {
    pf_name_pass(pass, "winograd");
    char *next = pass->name + strlen(pass->name);
    const int first = pf_axis_of(pass->layer->desc->rank, 0);
    for (int list = 0; list < 2; list++)
        for (int a = first; a < PF_AXES; a++) {
            const pf_scheme scheme = pf_winograd_variant_of(pass->layer).scheme[a];
            *next++ = a == first ? '-' : 'x';
            *next++ = (char)('0' + (list == 0 ? scheme.outputs : scheme.taps));
        }
    *next = '\0';
}

void pf_winograd_plan(pf_pass *pass) {
    pf_winograd_blocking *blocking = pass->blocking;
    const pf_sublayer *layer = pass->layer;
    const pf_tile_shape *shape = pf_winograd_form_of(layer).shape;
    const int64_t line = PF_CACHE_LINE / sizeof(uint32_t);
    const int64_t most = pf_max(layer->desc->in_channels,
                                product_row_size(layer, shape) / (int64_t)sizeof(uint32_t));
    const int64_t fitting = SLOT_BYTES / shape->points / (int64_t)sizeof(uint32_t);
    blocking->channels = pf_even_piece(most, pf_max(fitting, 2 * line), line);
    blocking->tiles = pf_winograd_block(layer, shape);
    // Tiles whose rows interleave do not read or write a box.
    blocking->prefetch = pass->input.extent + pass->output.extent > PREFETCH_BYTES;
    for (int a = 0; a < PF_X; a++)
        blocking->prefetch &= shape->axes[a].spacing == 1;
    pf_winograd_worker w;
    lay_out(&w, pass, 0);
    const int64_t tiles = tile_count(&w);
    blocking->tiles = pf_clamp(tiles, 1, blocking->tiles);
    pass->workspace_size = lay_out(&w, pass, 0);
    pass->units = pf_max(pf_ceil_div(tiles, shape->kernel->pixels), chunk_units(&w));
    pass->multiply_adds = (double)tiles * (double)shape->products * (double)layer->group_inputs *
                          (double)pass->channels;
    name_pass(pass);
}

static void fetch_box(pf_winograd_worker *w, pf_address tensor, const pf_view *view,
                      pf_range box[PF_AXES]) {
    int64_t at[PF_AXES];
    for (int a = 0; a < PF_AXES; a++) {
        at[a] = box[a].begin = pf_max(box[a].begin, 0);
        box[a].end = pf_min(box[a].end, view->size[a]);
        if (box[a].begin >= box[a].end)
            return;
    }
    const size_t bytes = (size_t)(box[PF_X].end - box[PF_X].begin) * view->pixel;
    do {
        if (w->fetch_count == MAX_FETCHES)
            return;
        const pf_address begin = tensor + pf_view_offset(view, at);
        w->fetch[w->fetch_count++] = (pf_extent){begin, begin + bytes};
        w->fetch_bytes += (int64_t)bytes;
    } while (pf_next_position(at, box, PF_X));
}

// Lists the rows that some tiles write, or that they read, if those have no gaps.
static void fetch_tiles(pf_winograd_worker *w, pf_range tiles, bool inputs) {
    const pf_pass *pass = w->pass;
    const pf_view *view = inputs ? &pass->input : &pass->output;
    if (view->stride[PF_X] != view->pixel)
        return;
    for (int64_t next = tiles.begin; next < tiles.end;) {
        int64_t tile[PF_AXES];
        pf_position_of(next, w->tiles, PF_AXES, tile);
        const int64_t across = pf_min(w->tiles[PF_X].end - tile[PF_X], tiles.end - next);
        pf_range box[PF_AXES];
        for (int a = 0; a < PF_AXES; a++) {
            const pf_axis *axis = &pass->axes[a];
            const pf_tile_axis *along = &w->form.shape->axes[a];
            const int64_t end = tile[a] + (a == PF_X ? across : 1);
            box[a] = (pf_range){pf_round_up(tile[a], along->spacing) * along->outputs,
                                pf_round_up(end, along->spacing) * along->outputs};
            if (inputs)
                box[a] = (pf_range){pf_axis_position(axis, box[a].begin, 0),
                                    pf_axis_position(axis, box[a].end - 1, axis->kernel - 1) + 1};
        }
        fetch_box(w, inputs ? w->call->input : w->call->output, view, box);
        next += across;
    }
}

static void multiply_chunk(const pf_winograd_worker *w, int64_t tiles, pf_range panels) {
    const pf_sublayer *layer = w->pass->layer;
    const pf_product_kernel *kernel = w->form.shape->kernel;
    const int64_t stacks = pf_ceil_div(tiles, kernel->pixels);
    const int64_t height = pf_ceil_div(tiles, stacks);
    const int64_t short_tiles = stacks * height - tiles;
    // Each extent may leave part of one tile's turn unused.
    const int64_t turns = w->form.shape->points * (panels.end - panels.begin) * stacks;
    const pf_product_job job = {
        .points = w->form.points,
        .point_count = (size_t)w->form.shape->points,
        .panels = pf_panels(layer) + panels.begin,
        .panel_count = (size_t)(panels.end - panels.begin),
        .tall = (size_t)(stacks - short_tiles),
        .short_tiles = (size_t)short_tiles,
        .weights = w->form.weights + panels.begin * pf_winograd_panel_words(layer, w->form.shape),
        .inputs = w->inputs.base,
        .input_row = w->inputs.line,
        .input_point = w->inputs.item,
        .products = w->products.base,
        .product_row = w->products.line,
        .product_point = w->products.item,
        .fetch = w->fetch,
        .fetch_count = (size_t)w->fetch_count,
        .fetch_size = (size_t)pf_round_up(
            w->fetch_bytes / pf_max(turns - w->fetch_count, turns / 2 + 1), PF_CACHE_LINE),
    };
    kernel->run[height - 1](&job);
}

static void run_block(pf_winograd_worker *w, pf_range tiles, pf_range chunks) {
    const pf_sublayer *layer = w->pass->layer;
    const size_t count = (size_t)(tiles.end - tiles.begin);
    int64_t first[PF_AXES];
    int64_t tile[PF_AXES];
    pf_position_of(tiles.begin, w->tiles, PF_AXES, first);
    memcpy(tile, first, sizeof tile);
    for (size_t i = 0; i < count; i++, pf_next_position(tile, w->tiles, PF_AXES))
        pf_winograd_transform_input(w, tile, w->inputs.base + i * w->inputs.line);
    for (int64_t chunk = chunks.begin; chunk < chunks.end; chunk++) {
        const pf_range panels = {chunk * w->form.chunk,
                                 pf_min((chunk + 1) * w->form.chunk,
                                        pf_panel_count(layer, w->form.shape->kernel->width))};
        w->fetch_count = w->fetch_bytes = 0;
        if (w->blocking->prefetch && chunk == chunks.begin)
            fetch_tiles(w, tiles, false);
        if (w->blocking->prefetch && chunk == chunks.end - 1)
            fetch_tiles(
                w, (pf_range){tiles.end, pf_min(2 * tiles.end - tiles.begin, tile_count(w))}, true);
        multiply_chunk(w, (int64_t)count, panels);
        const pf_panel *last = &pf_panels(layer)[panels.end - 1];
        const pf_range channels = {(int64_t)pf_panels(layer)[panels.begin].first_output,
                                   (int64_t)(last->first_output + last->width)};
        memcpy(tile, first, sizeof tile);
        for (size_t i = 0; i < count; i++, pf_next_position(tile, w->tiles, PF_AXES))
            pf_winograd_transform_output(w, tile, w->products.base + i * w->products.line,
                                         channels);
    }
}

// A tile's arithmetic is the same in any block, so the blocks can follow the parts. With few tiles,
// parts share blocks and split their chunks instead: each then reads only its share of the weights.
void pf_winograd_run(const pf_pass *pass, const pf_call *call) {
    const pf_winograd_blocking *blocking = pass->blocking;
    pf_winograd_worker w = {.call = call};
    lay_out(&w, pass, (pf_address)call->workspace);
    const int64_t chunks = chunk_count(&w);
    const int64_t height = w.form.shape->kernel->pixels;
    pf_range tiles = {0, tile_count(&w)};
    const bool by_tiles = chunks == 1 || call->parts > chunk_units(&w) ||
                          3 * tiles.end >= 2 * call->parts * blocking->tiles;
    if (by_tiles)
        tiles = pf_share(tiles.end, call->part, call->parts);
    const int64_t count = tiles.end - tiles.begin;
    const int64_t blocks = pf_ceil_div(count, blocking->tiles);
    const int64_t unit = blocking->tiles % height == 0 ? height : 1;
    const pf_range share = by_tiles ? (pf_range){0, blocks * chunks}
                                    : pf_share(blocks * chunks, call->part, call->parts);
    for (int64_t next = share.begin; next < share.end;) {
        const int64_t block = next / chunks;
        const pf_range units = pf_share(pf_ceil_div(count, unit), block, blocks);
        const int64_t end = pf_min(share.end, (block + 1) * chunks);
        run_block(&w,
                  (pf_range){tiles.begin + units.begin * unit,
                             tiles.begin + pf_min(units.end * unit, count)},
                  (pf_range){next - block * chunks, end - block * chunks});
        next = end;
    }
}
