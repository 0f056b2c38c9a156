// Chooses the tile and the blocking for an input.
#include "methods/depthwise/depthwise.h"

#include <float.h>

enum { STRIP_SHARE = 12, STRIP_STEPS = 64, STAGED_PIXELS = 1024, STAGED_ROWS = 32 };
enum { LONG_PIXEL = 1024, BAND_ROWS = 8, BAND_CHANNELS = 128, STRIP_OFFSETS = 65536 };

// Pixels a multiple of 512 bytes apart use an eighth of the first cache's sets.
static bool is_crowded(const pf_pass *pass) {
    return pass->input.stride[PF_X] % 512 == 0;
}

// Modelled cycles for a vector of channels and one output on the axis.
static double choose_line(const pf_pass *pass, int a, const pf_depthwise_kernel **best) {
    const pf_axis *axis = &pass->axes[a];
    const int64_t stride = axis->stride / pf_gcd(axis->stride, axis->dilation);
    const double lines = (double)pass->layer->taps / (double)pf_max(axis->kernel, 1);
    const int64_t lanes = pass->layer->kernels->lanes;
    const int64_t channels = pass->channels * (a == PF_X ? 1 : pf_most_fold(pass->layer));
    double best_cost = DBL_MAX;
    *best = pass->layer->kernels->depthwise->lines;
    for (const pf_depthwise_kernel *k = pass->layer->kernels->depthwise->lines; k->pixels != 0;
         k++) {
        if (k->stride != (k->width == 1 ? 1 : stride) || (k->width > 1 && k->width > axis->kernel))
            continue;
        const double fmas = (double)(pf_max(k->pixels, 8 / k->vectors) * k->width) / 2;
        const int inputs = (k->pixels - 1) * k->stride + k->width;
        const double issue = (k->pixels * k->width + 2 * inputs + k->width + 4) / 4.0;
        const double wide = 1 + (fmas > issue ? fmas : issue);
        const double single = 2 + 2.0 * k->pixels / 3;
        const int64_t wides = axis->kernel / k->width;
        const double line = (double)wides * wide + (double)(axis->kernel % k->width) * single;
        const double vectors = (double)pf_ceil_div(channels, lanes);
        const double idle = (double)pf_round_up((int64_t)vectors, k->vectors) / vectors;
        // A tile at stride 2 has so many inputs that crowded lines are lost while only half read.
        const double reloads = stride > 1 && k->vectors == 1 && is_crowded(pass) ? 1.5 : 1;
        const double cost =
            (double)tiling_by_line(axis, k).steps * (lines * line + k->pixels + 6) * idle * reloads;
        if (cost < best_cost) {
            best_cost = cost;
            *best = k;
        }
    }
    return best_cost / (double)pf_max(axis->output, 1);
}

static bool folding_pays(const pf_pass *pass, double plain_cost, double folded_cost) {
    const int64_t fold = pf_most_fold(pass->layer);
    const pf_range interior = pass->axes[PF_X].interior;
    const size_t pixel = pass->output.pixel;
    if (fold == 1 || interior.end - interior.begin < 2 * fold ||
        pass->input.stride[PF_X] != pixel || pass->output.stride[PF_X] != pixel ||
        pass->residual.stride[PF_X] != pixel)
        return false;
    const int64_t lanes = pass->layer->kernels->lanes;
    const int64_t tail_vectors = has_overlap(pass->layer) ? 1 : 3; // what a tail costs
    const int64_t vectors = pass->channels / lanes + tail_vectors;
    return folded_cost * (double)pass->channels / (double)lanes < plain_cost * (double)vectors;
}

// Crowded pixels leave too little cache for a large window. A small image is then gathered, a few
// channels at a time.
static bool staging_pays(const pf_pass *pass) {
    const pf_axis *axes = pass->axes;
    const pf_sublayer *layer = pass->layer;
    const int64_t reuse = layer->taps / (axes[PF_Y].stride * axes[PF_X].stride);
    return is_crowded(pass) && pass->channels % (4 * (int64_t)PF_STAGED_CHANNELS) == 0 &&
           layer->type->family == PF_FLOAT32_KERNELS && layer->group_outputs == 1 && reuse > 25 &&
           layer->taps <= 128 && axes[PF_Z].input == 1 && axes[PF_Z].output == 1 &&
           axes[PF_Y].output <= STAGED_ROWS && axes[PF_Y].input * axes[PF_X].input <= STAGED_PIXELS;
}

void pf_depthwise_plan(pf_pass *pass) {
    pf_depthwise_blocking *blocking = pass->blocking;
    const pf_depthwise_kernel *down = NULL;
    const double plain_cost = choose_line(pass, PF_X, &blocking->kernel);
    blocking->axis = PF_X;
    if (pf_most_fold(pass->layer) > 1 &&
        folding_pays(pass, plain_cost, choose_line(pass, PF_Y, &down))) {
        blocking->axis = PF_Y;
        blocking->kernel = down;
    }
    const pf_axis *x = &pass->axes[PF_X];
    const pf_tiling along = pf_tiling_of(pass, PF_X);
    const pf_tiling rows = pf_tiling_of(pass, PF_Y);
    const int64_t step_bytes = pf_size_mul((int64_t)pass->input.pixel * along.pixels,
                                           pf_max(rows.lines * rows.entries, 4));
    // Interior steps merge, unless they interleave; each that meets the padding stands alone. Five
    // more are for the interior, its folded remainder and the steps that straddle an end.
    const int64_t border = x->output - (x->interior.end - x->interior.begin);
    const int64_t columns =
        along.spacing > 1 ? along.steps : pf_floor_div(border, along.pixels) + 5;
    blocking->staged = blocking->axis == PF_X && along.steps <= STRIP_STEPS && staging_pays(pass);
    int64_t limit = pf_max(pf_cache_share(pass->layer, STRIP_SHARE) / pf_max(step_bytes, 1), 2);
    // Each column keeps the offset of every input that it meets, which a long kernel makes many.
    const int64_t most_columns =
        pf_clamp(STRIP_OFFSETS / pf_max(along.lines * along.entries, 1), 1, STRIP_STEPS);
    if (columns > most_columns)
        limit = pf_min(limit, most_columns);
    blocking->strip = blocking->staged ? along.steps : pf_even_piece(along.steps, limit, 1);
    blocking->columns = pf_min(blocking->strip, columns);
    blocking->band = 1;
    blocking->channels = packed_channels(pass->layer);
    if (blocking->staged) {
        blocking->band = rows.steps;
        blocking->channels = PF_STAGED_CHANNELS;
    } else if (pass->input.pixel >= LONG_PIXEL && blocking->axis == PF_X && rows.lines > 1) {
        // A row of long pixels would push the rows above, and the weights, out of the first cache.
        blocking->band = pf_even_piece(rows.steps, BAND_ROWS, 1);
        blocking->channels = BAND_CHANNELS;
    }

    pass->workspace_size = pf_depthwise_workspace_size(pass);
    pass->units = pf_ceil_div(along.steps, blocking->strip) * pass->axes[PF_BATCH].output *
                  pass->axes[PF_Z].output * rows.steps;
    if (blocking->staged) // by channels, so that no two parts gather the same ones
        pass->units = pass->axes[PF_BATCH].output * (pass->channels / PF_STAGED_CHANNELS);
    pass->multiply_adds = pf_direct_multiply_adds(pass, true);
    pf_name_pass(pass, blocking->axis == PF_Y ? "depthwise-folded" : "depthwise");
    if (blocking->staged)
        pf_name_pass(pass, "depthwise-staged");
}
