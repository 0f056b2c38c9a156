// Picks the tile with the fewest modelled cycles.
#include <math.h>

#include "methods/dense/dense.h"

#define TILING_CYCLES 4000 // for the regions round an image

// Modelled cycles for one output pixel of one group.
static double dense_cycles(const pf_sublayer *layer, const pf_dense_kernel *kernel) {
    const bool rows_merge = layer->desc->groups == 1 && layer->dilation[PF_X] == 1;
    const double depth = (double)layer->taps * (double)layer->group_inputs;
    int64_t run = layer->group_inputs * (rows_merge ? layer->kernel[PF_X] : 1);
    double runs = depth / (double)run;
    const double total = layer->kernels->dense->lane_sum_cycles;
    double store =
        kernel->dot ? 40 + total * kernel->pixels * kernel->width : 8 + 2.0 * kernel->pixels;
    double staging = 0;
    if (layer->type->is_quantised) {
        staging = 4 * runs + 1.5 * depth / layer->kernels->operand_lanes;
        store += 3.0 * kernel->pixels * kernel->width / layer->kernels->lanes;
        run = pf_words_for(layer, pf_size_mul(layer->taps, layer->group_inputs));
        runs = 1;
    }
    const int64_t steps = kernel->dot ? pf_round_up(run, layer->kernels->lanes) : run;
    const double run_overhead = 6;
    const double tail = layer->group_outputs % kernel->width != 0 && !kernel->dot ? 50 : 0;
    const double panels = (double)pf_ceil_div(layer->group_outputs, kernel->width);
    const double panel = runs * ((double)steps * kernel->cycles + run_overhead) + store;
    return (panels * panel + tail) / kernel->pixels + staging;
}

pf_estimate pf_dense_estimate(const pf_sublayer *layer, const pf_forecast *forecast,
                              int64_t budget) {
    const double pixels = forecast->pixels * (double)layer->desc->groups;
    pf_sublayer trial = *layer;
    pf_estimate best = {.cycles = INFINITY};
    for (const pf_dense_kernel *kernel = layer->kernels->dense->tiles; kernel->pixels != 0;
         kernel++) {
        const pf_dense_variant variant = {kernel};
        trial.variant = pf_variant_of(&variant, sizeof variant);
        pf_estimate estimate = {.variant = trial.variant,
                                .packed_size = pf_dense_packed_size(&trial)};
        estimate.cycles = pixels * dense_cycles(layer, kernel) + TILING_CYCLES +
                          pf_cold_cycles(layer, estimate.packed_size);
        if (pf_is_better(&estimate, &best, 1, budget))
            best = estimate;
    }
    return best;
}
