// Searches the schemes of every axis for the one with the fewest modelled cycles.
#include <math.h>

#include "methods/panels.h"
#include "methods/winograd.h"

enum { MAX_OPTIONS = 40 };

// Transformed codes and weights must fit 16 bits, and the sums the 32 less those that the scale's
// power of two pushes out.
bool pf_winograd_is_exact(const pf_filter *filter) {
    const pf_whole_bounds bounds = pf_whole_bounds_of(filter->choice.scheme);
    const int64_t largest = 128;
    return bounds.input_gain * largest <= INT16_MAX && bounds.weight_gain * largest <= INT16_MAX &&
           filter->weight_sum * largest * (bounds.scale & -bounds.scale) <= INT32_MAX;
}

// The error grows with the gain and with the square root of the depth. It follows the size of the
// sums, so an activation that caps the outputs leaves less room for it.
static bool accurate_enough(const pf_filter *filter, const pf_tile_shape *shape, double gain) {
    if (pf_is_integer(filter))
        return pf_winograd_is_exact(filter);
    const padfuse_desc *desc = filter->desc;
    const bool capped = desc->activation == PADFUSE_ACT_RELU6 ||
                        desc->activation == PADFUSE_ACT_SIGMOID ||
                        desc->activation == PADFUSE_ACT_TANH ||
                        (desc->activation == PADFUSE_ACT_CLAMP && desc->clamp_max < INFINITY);
    const double depth = (double)pf_max(shape->pieces * filter->group_inputs, 400);
    return gain * sqrt(depth) <= (capped ? 250 : 1000);
}

typedef struct {
    pf_scheme scheme;
    double gain, tiles;
} option;

static double tiles_along(const pf_expected_size *size, int a, const pf_tile_axis *axis) {
    if (size->exact[a])
        return (double)pf_comb_count(size->outputs[a], axis->outputs, axis->spacing);
    const double waste = (double)((axis->outputs - 1) * axis->spacing) / 2;
    return ((double)size->outputs[a] + waste) / axis->outputs;
}

static int list_options(const pf_filter *filter, const pf_expected_size *size, int a,
                        option *options) {
    int count = 0;
    int fewest_pieces = PF_MAX_PIECES + 1;
    const int points = pf_is_integer(filter) ? PF_MAX_WHOLE_POINTS : PF_MAX_POINTS;
    for (int taps = 1; taps < points; taps++) {
        pf_tile_axis axis;
        // More taps to a piece are of use only if they make fewer pieces.
        if (!pf_tile_axis_make(filter, a, (pf_scheme){1, taps}, &axis) ||
            axis.pieces >= fewest_pieces)
            continue;
        fewest_pieces = axis.pieces;
        const int most = taps == 1 ? 1 : (int)pf_min(points + 1 - taps, PF_MAX_OUTPUTS);
        for (int outputs = taps == 1 ? 1 : 2; outputs <= most; outputs++) {
            const pf_scheme scheme = {outputs, taps};
            pf_tile_axis_make(filter, a, scheme, &axis);
            options[count++] = (option){scheme, pf_error_gain(scheme), tiles_along(size, a, &axis)};
        }
    }
    return count;
}

// For one tile.
static double transform_cycles(const pf_filter *filter, const pf_tile_shape *shape) {
    const int64_t lanes = filter->kernels->lanes;
    const double in_vectors =
        (double)pf_ceil_div(filter->desc->in_channels, filter->kernels->transform_lanes);
    const double out_vectors = (double)pf_ceil_div(filter->desc->out_channels, lanes);
    const double chunks = (double)pf_ceil_div(pf_panel_count(filter), pf_winograd_chunk(filter));
    double input = 80 + in_vectors * (double)shape->points * 1.5;
    double output = chunks * 150 + out_vectors * (double)shape->points;
    double count = (double)shape->points;
    for (int i = 0; i < shape->transformed_count; i++) {
        const pf_tile_axis *axis = &shape->axes[shape->transformed[i]];
        const double per_item = 0.5 + 0.12 * axis->points;
        input += 30 + (double)shape->points * (in_vectors * per_item + 1.5);
        output += count * (out_vectors * (0.6 + 0.1 * axis->outputs) + chunks);
        count = count / axis->points * axis->outputs;
    }
    // A channel tail goes through memory, a pixel at a time.
    output += filter->desc->out_channels % lanes != 0 ? 6 * count : 0;
    if (pf_is_integer(filter)) {
        input += filter->desc->in_channels % filter->kernels->transform_lanes != 0
                     ? 4.0 * (double)shape->points
                     : 0;
        output += 3 * count * out_vectors;
    }
    const int64_t merges = pf_ceil_div(shape->pieces, pf_merged_pieces(filter));
    const double merging = (double)(shape->pieces - merges) * (80 + 1.5 * (double)shape->points);
    return (double)merges * input + merging + output;
}

static double winograd_cycles(const pf_filter *filter, const pf_tile_shape *shape, double tiles) {
    const pf_dense_kernel *kernel = filter->choice.dense;
    const int64_t block = pf_winograd_block(filter, shape);
    if (block == 0)
        return INFINITY;
    const int64_t bytes = pf_winograd_size(filter, shape);
    const double blocks = ceil(tiles / (double)block);
    const double stacks = blocks * ceil(tiles / blocks / kernel->pixels);
    const double panels = (double)pf_panel_count(filter);
    const double latency = pf_is_integer(filter) ? 2 : 4; // which a short stack cannot hide
    const double step = fmax(kernel->cycles * tiles / kernel->pixels, latency * stacks);
    const double products =
        panels * ((double)(shape->products * pf_words_for(filter, filter->group_inputs)) * step +
                  (double)shape->points * stacks * 14);
    // From the last cache while they fit in a share of it, and ever more from memory beyond that.
    const pf_memory *memory = &filter->kernels->memory;
    const double bytes_per_cycle =
        memory->bytes_per_cycle / fmax(1, fmin((double)bytes / memory->last_cache, 2.75));
    const double fetching =
        bytes > pf_cache_share(filter, 16) ? blocks * (double)bytes / bytes_per_cycle : 0;
    return hypot(products, fetching) + tiles * transform_cycles(filter, shape) +
           pf_cold_cycles(filter, bytes);
}

double pf_winograd_improve(const pf_filter *filter, const pf_expected_size *size, int64_t budget,
                           double cycles, pf_choice *choice) {
    option options[PF_AXES][MAX_OPTIONS];
    pf_range box[PF_AXES];
    for (int a = 0; a < PF_AXES; a++) {
        box[a] = (pf_range){0, list_options(filter, size, a, options[a])};
        if (box[a].end == 0)
            return cycles;
    }
    // A near tie goes to the direct sum, which is smaller and more accurate.
    double best = 0.93 * cycles;
    pf_filter trial = *filter;
    trial.choice = (pf_choice){.method = &pf_winograd_method};
    int64_t picked[PF_AXES] = {0};
    do {
        pf_tile_shape shape;
        double gain = 1;
        double tiles = 1;
        for (int a = 0; a < PF_AXES; a++) {
            const option *along = &options[a][picked[a]];
            trial.choice.scheme[a] = along->scheme;
            pf_tile_axis_make(filter, a, along->scheme, &shape.axes[a]);
            gain *= along->gain;
            tiles *= along->tiles;
        }
        pf_tile_shape_total(&shape);
        if (shape.transformed_count == 0 || shape.points > PF_MAX_TILE_POINTS ||
            shape.pieces > PF_MAX_TILE_PIECES || !accurate_enough(&trial, &shape, gain))
            continue;
        for (const pf_dense_kernel *k = filter->kernels->dense; k->pixels != 0 && !k->dot; k++) {
            trial.choice.dense = k;
            const double cost = winograd_cycles(&trial, &shape, tiles);
            if (cost < best && pf_winograd_size(&trial, &shape) <= budget) {
                best = cycles = cost;
                *choice = trial.choice;
            }
        }
    } while (pf_next_position(picked, box, PF_AXES));
    return cycles;
}
