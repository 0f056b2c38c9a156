#include "choose.h"

#include <float.h>

// Modelled cycles for one output pixel of one group.
static double dense_cycles(const pf_filter *filter, const pf_dense_kernel *kernel) {
    const bool rows_merge = filter->desc->groups == 1 && filter->dilation[PF_X] == 1;
    const int64_t run = filter->group_inputs * (rows_merge ? filter->kernel[PF_X] : 1);
    const double runs = (double)filter->taps * (double)filter->group_inputs / (double)run;
    const int64_t steps = kernel->dot ? pf_round_up(run, filter->kernels->lanes) : run;
    const double run_overhead = 6;
    const double store = kernel->dot ? 40 + 3.0 * kernel->pixels * kernel->width : 20;
    const double tail = filter->group_outputs % kernel->width != 0 && !kernel->dot ? 50 : 0;
    const double panels = (double)pf_ceil_div(filter->group_outputs, kernel->width);
    const double panel = runs * ((double)steps * kernel->cycles + run_overhead) + store;
    return (panels * panel + tail) / kernel->pixels;
}

static pf_choice choose_dense(const pf_filter *filter, int64_t budget) {
    pf_filter trial = *filter;
    trial.choice = (pf_choice){.method = &pf_dense_method};
    pf_choice best = trial.choice;
    double best_cost = DBL_MAX;
    for (const pf_dense_kernel *kernel = filter->kernels->dense; kernel->pixels != 0; kernel++) {
        trial.choice.dense = kernel;
        const int64_t size = pf_dense_method.packed_size(&trial);
        const double over_budget = 1e40; // above any count of cycles
        const double cost =
            size <= budget ? dense_cycles(filter, kernel) : over_budget * (double)size;
        if (cost < best_cost) {
            best = trial.choice;
            best_cost = cost;
        }
    }
    return best;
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
    if (filter->group_inputs == 1 && narrow)
        return choose_depthwise(filter, budget);
    return choose_dense(filter, budget);
}
