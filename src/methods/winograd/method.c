#include "methods/winograd/worker.h"

// A layer of fewer products has too little to gain from a less exact sum.
#define LEAST_PRODUCTS 4096

// Otherwise no piece has two taps.
static bool has_windows_that_overlap(const pf_sublayer *layer) {
    bool overlap = false;
    for (int a = PF_Z; a < PF_AXES; a++)
        overlap |=
            layer->kernel[a] > 1 &&
            layer->kernel[a] > layer->stride[a] / pf_gcd(layer->stride[a], layer->dilation[a]);
    return overlap;
}

static bool applies(const pf_sublayer *layer, const pf_forecast *forecast) {
    const double products = forecast->pixels * (double)layer->taps * (double)layer->group_inputs *
                            (double)layer->desc->out_channels;
    // A transform would spread a fill that is not finite to outputs that never read it.
    // Groups of one input are transformed in one lane of a vector each.
    const bool has_lone_inputs = layer->group_inputs == 1 && layer->desc->groups > 1;
    return pf_is_dense(layer) && !has_lone_inputs && has_windows_that_overlap(layer) &&
           layer->joined_phases == 1 && layer->kernels->winograd != NULL &&
           isfinite(layer->desc->border_value) && products >= LEAST_PRODUCTS;
}

static bool suits_weights(const pf_sublayer *layer) {
    const pf_winograd_variant variant = pf_winograd_variant_of(layer);
    return !layer->type->is_quantised || pf_winograd_is_exact(layer, variant.scheme);
}

const pf_method pf_winograd_method = {
    .is_fast = true,
    .applies = applies,
    .suits_weights = suits_weights,
    .estimate = pf_winograd_estimate,
    .cycles = pf_winograd_cycles,
    .pack = pf_winograd_pack,
    .blocking_size = sizeof(pf_winograd_blocking),
    .plan = pf_winograd_plan,
    .run = pf_winograd_run,
};
