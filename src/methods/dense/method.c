#include "methods/dense/dense.h"

static bool applies(const pf_sublayer *layer, const pf_forecast *forecast) {
    (void)forecast;
    // A lone channel whose windows are far apart is best taken with vectors along its taps.
    const bool is_one_filter =
        layer->taps != 0 && layer->desc->groups == 1 && layer->group_inputs == 1;
    return (pf_is_dense(layer) || is_one_filter) && layer->kernels->dense != NULL;
}

const pf_method pf_dense_method = {
    .applies = applies,
    .estimate = pf_dense_estimate,
    .cycles = pf_dense_cycles,
    .pack = pf_dense_pack,
    .inspect = pf_dense_inspect,
    .blocking_size = sizeof(pf_dense_blocking),
    .plan = pf_dense_plan,
    .run = pf_dense_run,
};
