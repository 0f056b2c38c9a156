#include "choose.h"

#include <float.h>
#include <math.h>

#include "dispatch.h"
#include "layer/geometry.h"
#include "layer/phases.h"
#include "methods/winograd.h"

#define TILING_CYCLES 4000 // for the regions round an image
#define LEAST_FAST_PRODUCTS 4096

// Modelled cycles for one output pixel of one group.
static double dense_cycles(const pf_filter *filter, const pf_dense_kernel *kernel) {
    const bool rows_merge = filter->desc->groups == 1 && filter->dilation[PF_X] == 1;
    const double depth = (double)filter->taps * (double)filter->group_inputs;
    int64_t run = filter->group_inputs * (rows_merge ? filter->kernel[PF_X] : 1);
    double runs = depth / (double)run;
    const double total = filter->kernels->lanes > 8 ? 5 : 3; // of one vector's lanes
    double store =
        kernel->dot ? 40 + total * kernel->pixels * kernel->width : 8 + 2.0 * kernel->pixels;
    double staging = 0;
    if (pf_is_integer(filter)) {
        staging = 4 * runs + 1.5 * depth / filter->kernels->transform_lanes;
        store += 3.0 * kernel->pixels * kernel->width / filter->kernels->lanes;
        run = pf_words_for(filter, pf_size_mul(filter->taps, filter->group_inputs));
        runs = 1;
    }
    const int64_t steps = kernel->dot ? pf_round_up(run, filter->kernels->lanes) : run;
    const double run_overhead = 6;
    const double tail = filter->group_outputs % kernel->width != 0 && !kernel->dot ? 50 : 0;
    const double panels = (double)pf_ceil_div(filter->group_outputs, kernel->width);
    const double panel = runs * ((double)steps * kernel->cycles + run_overhead) + store;
    return (panels * panel + tail) / kernel->pixels + staging;
}

// The outputs along each axis to plan for, and the share of their taps that are not zeros.
static pf_expected_size expect_size(const pf_filter *filter, double *live) {
    const padfuse_desc *desc = filter->desc;
    // Networks tend to have fewer pixels where they have more channels.
    const int64_t side =
        pf_clamp(4096 / pf_max(filter->group_inputs, filter->group_outputs), 16, 96);
    const int64_t guess[] = {side * side, side, side / 2};
    pf_expected_size size = {{pf_max(desc->input_hint.batch, 1), 1, 1, 1},
                             {true, true, true, true}};
    padfuse_shape input = {.batch = 1, .channels = desc->in_channels};
    for (int given = 0; given < desc->rank; given++) {
        const int a = pf_axis_of(desc->rank, given);
        size.outputs[a] = guess[desc->rank - 1];
        size.exact[a] = false;
        input.size[given] = desc->input_hint.size[given];
        if (input.size[given] == 0)
            input.size[given] = pf_min(size.outputs[a] * filter->stride[a] +
                                           (filter->kernel[a] - 1) * filter->dilation[a],
                                       PADFUSE_MAX_SIZE);
    }
    *live = 1;
    padfuse_geometry geometry;
    if (pf_resolve(desc, &input, &geometry).code != PADFUSE_OK)
        return size;
    pf_axis axes[PF_AXES];
    pf_make_axes(desc, &input, &geometry, axes);
    for (int given = 0; given < desc->rank; given++) {
        const int a = pf_axis_of(desc->rank, given);
        if (desc->input_hint.size[given] == 0)
            continue;
        if (desc->kind == PADFUSE_DECONV)
            axes[a] =
                pf_phase_of(desc, given, filter->first_tap[a], input.size[given], &geometry).axis;
        size.outputs[a] = pf_max(axes[a].output, 1);
        size.exact[a] = true;
        // 8 bits skip no taps, and counting a huge kernel's takes too long for what it changes.
        if (!pf_is_integer(filter) && axes[a].kernel < 1024 && axes[a].output > 0)
            *live *= pf_axis_live_taps(&axes[a]) / (double)(axes[a].output * axes[a].kernel);
    }
    return size;
}

static pf_choice choose_dense(const pf_filter *filter, int64_t budget, double *cycles) {
    double live = 1;
    const pf_expected_size expected = expect_size(filter, &live);
    double pixels = live * (double)filter->desc->groups;
    for (int a = 0; a < PF_AXES; a++)
        pixels *= (double)expected.outputs[a];
    pf_filter trial = *filter;
    trial.choice = (pf_choice){.method = &pf_dense_method};
    pf_choice best = trial.choice;
    double best_cost = DBL_MAX;
    for (const pf_dense_kernel *kernel = filter->kernels->dense; kernel->pixels != 0; kernel++) {
        trial.choice.dense = kernel;
        const int64_t size = pf_dense_method.packed_size(&trial);
        const double over_budget = 1e80; // above any count of cycles
        const double cost = size <= budget ? pixels * dense_cycles(filter, kernel) + TILING_CYCLES +
                                                 pf_cold_cycles(filter, size)
                                           : over_budget * (double)size;
        if (cost < best_cost) {
            best = trial.choice;
            best_cost = cost;
        }
    }
    // A layer of a few outputs has too little to gain from a less exact sum.
    double products = pixels * (double)filter->taps * (double)filter->group_inputs;
    products *= (double)filter->group_outputs;
    // A transform would spread a fill that is not finite to outputs that never meet it.
    if (!filter->desc->direct_only && filter->kernels->transform != NULL &&
        isfinite(filter->desc->border_value) && products >= LEAST_FAST_PRODUCTS)
        best_cost = pf_winograd_improve(filter, &expected, budget, best_cost, &best);
    *cycles = best_cost;
    return best;
}

// A group that fills only half a vector may be better served by an older set's kernels.
static pf_choice choose_width(const pf_filter *filter, int64_t budget) {
    double cycles = 0;
    const pf_choice wide = choose_dense(filter, budget, &cycles);
    pf_filter trial = *filter;
    trial.kernels = pf_narrower_kernels(filter->kernels);
    if (trial.kernels == NULL || filter->group_outputs > trial.kernels->lanes)
        return wide;
    double narrow_cycles = 0;
    pf_choice narrow = choose_dense(&trial, budget, &narrow_cycles);
    narrow.narrow = true;
    return narrow_cycles < cycles ? narrow : wide;
}

static pf_choice choose_depthwise(const pf_filter *filter, int64_t budget) {
    const int64_t lanes = filter->kernels->lanes;
    const int64_t channels = filter->desc->out_channels;
    pf_filter trial = *filter;
    trial.choice = (pf_choice){.method = &pf_depthwise_method, .fold = 1};
    if (filter->group_outputs == 1 && filter->stride[PF_X] == 1 && channels < 4 * lanes) {
        // Enough pixels to fill whole vectors, and at least two of those.
        trial.choice.fold = lanes / pf_gcd(channels, lanes);
        if (trial.choice.fold > 1 && trial.choice.fold * channels == lanes)
            trial.choice.fold *= 2;
        if (pf_depthwise_method.packed_size(&trial) > budget)
            trial.choice.fold = 1;
    }
    return trial.choice;
}

pf_choice pf_choose(const pf_filter *filter, int64_t budget) {
    if (pf_is_pool(filter->desc))
        return (pf_choice){.method = &pf_pool_method};
    const bool narrow =
        filter->group_outputs == 1 ||
        (filter->desc->groups > 1 && filter->group_outputs < filter->kernels->lanes);
    // Its 8-bit sums are floats, which this many taps keep below 2^24.
    const bool exact = !pf_is_integer(filter) || filter->taps <= 512;
    if (filter->group_inputs == 1 && narrow && exact)
        return choose_depthwise(filter, budget);
    return choose_width(filter, budget);
}
