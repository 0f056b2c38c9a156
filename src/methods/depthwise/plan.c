// Chooses the tile for an input, whether to stage it, and the sizes of boxes and slabs.
#include <float.h>

#include "methods/depthwise/depthwise.h"

// A box that takes fewer cycles than this would spend too many of them on its lists.
#define BOX_CYCLES 30000.0
enum {
    SLAB = 64,
    BAND_ROWS = 32,
    STRIP_SHARE = 8,
    STAGE_SHARE = 4,
    STAGED_ROW = 1024,
    MOST_FOLDED_DILATION = 16
};

// With `shares`, the outputs of a box are those whose windows have inputs in common.
static pf_box_axis make_box_axis(const pf_axis *axis, bool shares) {
    const int64_t common = pf_gcd(axis->stride, axis->dilation);
    const int64_t spacing = axis->dilation / common;
    shares &=
        axis->stride / common <= axis->kernel && (spacing == 1 || 2 * spacing <= axis->output);
    return (pf_box_axis){.size = 1,
                         .spacing = shares ? spacing : 1,
                         .advance = shares ? axis->stride / common : axis->kernel,
                         .taps = axis->kernel,
                         .output_step = axis->stride * (shares ? spacing : 1),
                         .tap_step = axis->dilation};
}

static pf_box_axis axis_for_lines(const pf_axis *axis, const pf_depthwise_kernel *kernel) {
    return make_box_axis(axis, kernel->width > 1 || axis->stride % axis->dilation == 0);
}

static bool has_stride(pf_box_axis axis, int stride) {
    return axis.advance == stride && axis.output_step == stride * axis.tap_step;
}

static bool fits(const pf_pass *pass, int a, const pf_depthwise_kernel *kernel) {
    const pf_axis *axes = pass->axes;
    const bool is_flat = axes[PF_Z].kernel == 1 && axes[PF_Z].input == 1 &&
                         axes[PF_Z].output == 1 && axes[PF_Z].before == 0;
    if (kernel->is_square && (a != PF_X || !is_flat || axes[PF_X].kernel != kernel->width ||
                              axes[PF_Y].kernel != kernel->width ||
                              make_box_axis(&axes[PF_Y], true).advance != kernel->stride))
        return false;
    return kernel->width == 1 || (kernel->width <= axes[a].kernel &&
                                  has_stride(axis_for_lines(&axes[a], kernel), kernel->stride));
}

// Modelled cycles for some rows of inputs, and these rows of taps in all: their instructions, or
// their latency.
static double row_cycles(const pf_depthwise_kernel *k, int width, int rows, int tap_rows) {
    const int inputs = width == 1 ? k->pixels : (k->pixels - 1) * k->stride + width;
    const double fmas = tap_rows * k->pixels * width;
    const double loads = rows * inputs + tap_rows * width;
    return fmax(0.5 * fmas + 0.3 * (loads + rows * k->pixels * k->stride) +
                    (k->is_square ? 0.5 : 2) * rows,
                3.5 * width * tap_rows / k->lines);
}

// For one vector of channels of one output.
static double output_cycles(const pf_pass *pass, int a, const pf_depthwise_kernel *k) {
    const pf_axis *axis = &pass->axes[a];
    const pf_axis *y = &pass->axes[PF_Y];
    const double tiles =
        (double)pf_spaced_tile_count(axis->output, k->pixels, axis_for_lines(axis, k).spacing) /
        (double)axis->output;
    const double store = k->lines * k->pixels + 6;
    if (k->is_square)
        return tiles *
               (double)pf_spaced_tile_count(y->output, k->lines, make_box_axis(y, true).spacing) /
               (double)y->output *
               (row_cycles(k, k->width, (k->lines - 1) * k->stride + k->width,
                           k->lines * k->width) +
                store);
    const int64_t wide = axis->kernel / k->width;
    const double line = (double)wide * row_cycles(k, k->width, 1, 1) +
                        (double)(axis->kernel % k->width) * row_cycles(k, 1, 1, 1);
    return tiles * ((double)pass->layer->taps / (double)axis->kernel * line + store);
}

static double choose_kernel(const pf_pass *pass, int a, const pf_depthwise_kernel **best) {
    double fewest = DBL_MAX;
    *best = pass->layer->kernels->depthwise->tiles;
    for (const pf_depthwise_kernel *k = *best; k->pixels != 0; k++) {
        const double cycles = fits(pass, a, k) ? output_cycles(pass, a, k) : DBL_MAX;
        if (cycles < fewest) {
            fewest = cycles;
            *best = k;
        }
    }
    return fewest;
}

static bool can_fold(const pf_pass *pass) {
    const size_t pixel = pass->output.pixel;
    return pf_most_fold(pass->layer) > 1 && pass->axes[PF_X].dilation <= MOST_FOLDED_DILATION &&
           pass->input.stride[PF_X] == pixel && pass->output.stride[PF_X] == pixel &&
           pass->residual.stride[PF_X] == pixel;
}

// Returns the modelled cycles for one output pixel.
static double choose_tile(const pf_pass *pass, pf_depthwise_blocking *blocking) {
    const int64_t lanes = pass->layer->kernels->lanes;
    // Part of a vector is staged, and stored through memory.
    const double vectors = pass->channels < lanes ? 2 : (double)pf_ceil_div(pass->channels, lanes);
    const double plain = vectors * choose_kernel(pass, PF_X, &blocking->kernel);
    blocking->fold = 1;
    if (!can_fold(pass))
        return plain;
    const pf_depthwise_kernel *down = NULL;
    const int64_t width = pass->axes[PF_X].output;
    const double row = (double)pf_ceil_div(width * pass->channels, lanes) + 2;
    const double folded = 1.25 * row / (double)width * choose_kernel(pass, PF_Y, &down);
    if (folded >= plain)
        return plain;
    blocking->kernel = down;
    blocking->fold = pf_most_fold(pass->layer);
    return folded;
}

static bool must_stage(const pf_pass *pass, const pf_depthwise_blocking *blocking) {
    const pf_sublayer *layer = pass->layer;
    return blocking->kernel->in_place[0][0] == NULL || layer->group_outputs > 1 ||
           layer->desc->border_value != 0 ||
           pass->channels * blocking->fold < layer->kernels->lanes;
}

// How often each input is read, on average.
static int64_t reads_of_each_input(const pf_pass *pass, const pf_depthwise_blocking *blocking) {
    return pass->layer->taps / (blocking->axes[PF_Y].advance * blocking->axes[PF_X].advance);
}

// Pixels whose distance has a large power of two in it share a few sets of the first cache. If a
// tile's inputs then evict each other, and each is read many times, a copy pays for itself.
static bool staging_pays(const pf_pass *pass, const pf_depthwise_blocking *blocking) {
    const int64_t way = 4096;
    const int64_t sets =
        way / pf_max(pf_gcd((int64_t)(pass->input.stride[PF_X] % way), way), PF_CACHE_LINE);
    const pf_box_axis *axes = blocking->axes;
    const int64_t inputs =
        axes[PF_Z].taps * axes[PF_Y].taps *
        pf_min(pf_box_inputs(&axes[PF_X], blocking->kernel->pixels), pass->axes[PF_X].input);
    const double crowding =
        (double)inputs * (double)way / (double)(sets * pass->layer->tuning->l1_size);
    const int64_t reads = reads_of_each_input(pass, blocking);
    if (blocking->fold > 1 || reads < 2)
        return false;
    return reads >= 20 ? crowding > 0.9 : crowding > 1.5 && !pf_outgrows_caches(pass);
}

// All the channels at once are read in address order, which is best unless rows are read again and
// again, or a pixel's weights would push them out of the first cache.
static int64_t slab_in_place(const pf_pass *pass, const pf_depthwise_blocking *blocking) {
    const int64_t rows = blocking->axes[PF_Z].taps * blocking->axes[PF_Y].taps;
    if (blocking->prefetches || rows == 1)
        return pass->channels;
    if (reads_of_each_input(pass, blocking) < 6 || rows <= 3)
        return pass->channels >= 4 * (int64_t)SLAB ? 2 * (int64_t)SLAB : pass->channels;
    const int64_t window =
        pf_size_mul(pf_size_mul(rows, pass->axes[PF_X].input), SLAB * sizeof(float));
    return window <= pass->layer->tuning->l1_size ? SLAB : SLAB / 2;
}

static bool prefetching_pays(const pf_pass *pass, const pf_depthwise_blocking *blocking) {
    return blocking->kernel->is_square && !blocking->is_staged && pf_outgrows_caches(pass) &&
           blocking->axes[PF_X].spacing == 1 && pass->input.stride[PF_X] == pass->input.pixel &&
           pass->output.stride[PF_X] == pass->output.pixel;
}

static void set_size(const pf_pass *pass, pf_depthwise_blocking *blocking, int a, int64_t limit,
                     int64_t unit) {
    pf_box_axis *axis = &blocking->axes[a];
    const int64_t outputs = pf_max(pf_ceil_div(pass->axes[a].output, axis->spacing), 1);
    axis->size = pf_even_piece(outputs, pf_round_up(limit, unit), unit);
    axis->boxes = pf_spaced_tile_count(pass->axes[a].output, axis->size, axis->spacing);
}

static int64_t stage_budget(const pf_pass *pass) {
    return pf_cache_share(pass->layer, STAGE_SHARE);
}

// The most rows of outputs whose inputs fit the stage, with these bytes in each row.
static int64_t rows_that_fit(const pf_pass *pass, const pf_depthwise_blocking *blocking,
                             int64_t row_size) {
    const pf_box_axis *down = &blocking->axes[PF_Y];
    const int64_t rows =
        stage_budget(pass) / pf_max(pf_size_mul(row_size, blocking->axes[PF_Z].taps), 1);
    // With fewer than a window's, most rows would be staged again for the next box.
    return pf_clamp((rows - down->taps) / down->advance + 1,
                    pf_min(down->taps / down->advance, BAND_ROWS), BAND_ROWS);
}

static void block_folded(const pf_pass *pass, pf_depthwise_blocking *blocking) {
    pf_box_axis *across = &blocking->axes[PF_X];
    *across = (pf_box_axis){.spacing = 1,
                            .advance = 1,
                            .taps = pf_axis_extent(&pass->axes[PF_X]),
                            .output_step = 1,
                            .tap_step = 1};
    const int64_t pixel = pass->channels * (int64_t)sizeof(float);
    const int64_t rows =
        blocking->axes[PF_Z].taps * pf_box_inputs(&blocking->axes[PF_Y], blocking->kernel->pixels);
    const int64_t strip =
        blocking->is_staged ? STAGED_ROW : pf_cache_share(pass->layer, STRIP_SHARE) / rows;
    set_size(pass, blocking, PF_X, pf_max(strip / pixel, 1), blocking->fold);
    blocking->staged_outputs =
        pf_min(across->size, pf_round_up(STAGED_ROW / pixel + 1, blocking->fold));
    const int64_t row = pf_box_inputs(across, blocking->staged_outputs) * pixel +
                        pass->layer->kernels->lanes * (int64_t)sizeof(float);
    set_size(pass, blocking, PF_Y, rows_that_fit(pass, blocking, row), blocking->kernel->pixels);
    blocking->slab = blocking->staged_channels = pass->channels;
    blocking->stage_strides[PF_X] = (size_t)pixel;
    blocking->stage_strides[PF_Y] = (size_t)pf_min(pf_round_up(row, PF_CACHE_LINE), PTRDIFF_MAX);
}

static void block_plain(const pf_pass *pass, pf_depthwise_blocking *blocking, double cycles) {
    const pf_depthwise_kernel *kernel = blocking->kernel;
    const pf_box_axis *across = &blocking->axes[PF_X];
    const pf_box_axis *down = &blocking->axes[PF_Y];
    const int64_t lanes = pass->layer->kernels->lanes;
    const int64_t padded = pf_round_up(pass->channels, lanes);
    blocking->staged_channels = pf_min(SLAB / 2, padded);
    const int64_t staged_pixel =
        pf_min(blocking->staged_channels + padded - pass->channels / lanes * lanes, padded) *
        (int64_t)sizeof(float);
    blocking->prefetches = prefetching_pays(pass, blocking);
    blocking->slab = blocking->is_staged
                         ? blocking->staged_channels
                         : pf_min(pf_round_up(slab_in_place(pass, blocking), lanes), padded);

    // The rows of a window across a strip stay in the cache until the next row of outputs.
    const int64_t rows =
        pf_size_mul(blocking->axes[PF_Z].taps, pf_box_inputs(down, kernel->lines + 1));
    const int64_t pixel =
        blocking->is_staged ? staged_pixel : blocking->slab * (int64_t)sizeof(float);
    const int64_t budget =
        blocking->is_staged ? stage_budget(pass) : pf_cache_share(pass->layer, STRIP_SHARE);
    const int64_t columns =
        budget / pf_max(pf_size_mul(pf_size_mul(rows, pixel), across->advance), 1);
    set_size(pass, blocking, PF_X, pf_max(columns, 4 * (int64_t)kernel->pixels), kernel->pixels);
    blocking->goes_by_rows =
        blocking->slab >= pass->channels && across->size > 4 * (int64_t)kernel->pixels;
    blocking->staged_outputs = blocking->is_staged ? across->size : kernel->pixels;
    const int64_t row = pf_size_mul(pf_box_inputs(across, blocking->staged_outputs), staged_pixel);
    blocking->stage_strides[PF_X] = (size_t)staged_pixel;
    blocking->stage_strides[PF_Y] = (size_t)pf_min(row, PTRDIFF_MAX);

    int64_t band = rows_that_fit(pass, blocking, row);
    // Without slabs to share out, a small image needs several bands.
    if (blocking->slab >= pass->channels) {
        const int64_t enough = (int64_t)(BOX_CYCLES / (cycles * (double)across->size)) + 1;
        band = pf_min(band, pf_max(pass->axes[PF_Y].output / 8, enough));
    }
    set_size(pass, blocking, PF_Y, band, kernel->lines);
}

static int64_t lay_out(const pf_pass *pass, pf_depthwise_blocking *blocking) {
    const pf_box_axis *axes = blocking->axes;
    const int64_t *kernel = pass->layer->kernel;
    const bool is_folded = blocking->fold > 1;
    const int64_t line = kernel[is_folded ? PF_Y : PF_X];
    const int64_t in_line = line / blocking->kernel->width + line % blocking->kernel->width;
    const int64_t tiles = is_folded ? 1 : axes[PF_Y].size;
    const int64_t rows = pf_box_inputs(&axes[PF_Y], axes[PF_Y].size);
    const int64_t columns = pf_box_inputs(&axes[PF_X], blocking->staged_outputs);
    const int64_t plane = pf_size_mul(rows, (int64_t)blocking->stage_strides[PF_Y]);
    blocking->stage_strides[PF_Z] = (size_t)plane;
    int64_t size = 0;
    blocking->segments = pf_reserve(&size, tiles * (pass->layer->taps / line) * in_line *
                                               (int64_t)sizeof(pf_segment));
    blocking->rows = pf_reserve(&size, tiles * (int64_t)sizeof(pf_depthwise_row));
    blocking->offsets[PF_Z] = pf_reserve(&size, 2 * kernel[PF_Z] * (int64_t)sizeof(size_t));
    blocking->offsets[PF_Y] = pf_reserve(&size, 2 * rows * (int64_t)sizeof(size_t));
    blocking->copies = pf_reserve(&size, columns * (int64_t)sizeof(pf_copy));
    blocking->stage = pf_reserve(&size, pf_size_mul(plane, kernel[PF_Z]));
    return size;
}

void pf_depthwise_plan(pf_pass *pass) {
    pf_depthwise_blocking *blocking = pass->blocking;
    const double cycles = choose_tile(pass, blocking);
    const int along = blocking->fold > 1 ? PF_Y : PF_X;
    for (int a = 0; a < PF_AXES; a++) {
        blocking->axes[a] = a == along ? axis_for_lines(&pass->axes[a], blocking->kernel)
                                       : make_box_axis(&pass->axes[a], a == PF_Y);
        blocking->axes[a].boxes = pass->axes[a].output;
    }
    blocking->is_staged = must_stage(pass, blocking) || staging_pays(pass, blocking);
    if (blocking->fold > 1)
        block_folded(pass, blocking);
    else
        block_plain(pass, blocking, cycles);
    blocking->slabs =
        pf_max(pf_ceil_div(pass->channels - pass->layer->kernels->lanes + 1, blocking->slab), 1);

    pass->workspace_size = lay_out(pass, blocking);
    pass->units = blocking->slabs;
    for (int a = 0; a < PF_AXES; a++)
        pass->units = pf_size_mul(pass->units, blocking->axes[a].boxes);
    pass->multiply_adds = pf_direct_multiply_adds(pass, true);
    pf_name_pass(pass, blocking->is_staged ? "depthwise-staged" : "depthwise");
    if (blocking->fold > 1)
        pf_name_pass(pass, "depthwise-folded");
}
