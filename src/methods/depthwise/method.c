#include "methods/depthwise/depthwise.h"
#include "methods/rows.h"

// A longer 8-bit window is exact too, if its weights are not all large.
static bool suits_weights(const pf_sublayer *layer) {
    return layer->weight_sum * UINT8_MAX <= INT64_C(1) << 24;
}

static bool applies(const pf_sublayer *layer, const pf_forecast *forecast) {
    (void)forecast;
    return layer->taps != 0 && pf_has_depthwise_groups(layer) && suits_weights(layer) &&
           layer->kernels->depthwise != NULL;
}

static pf_estimate estimate_with_fold(pf_sublayer trial, const pf_forecast *forecast,
                                      int64_t fold) {
    const pf_depthwise_variant variant = {fold};
    trial.variant = pf_variant_of(&variant, sizeof variant);
    // The planar method may have to take its place.
    const bool is_provisional = !pf_is_depthwise(&trial);
    return (pf_estimate){.variant = trial.variant,
                         .cycles = pf_depthwise_cycles(&trial, forecast),
                         .packed_size = pf_depthwise_packed_size(&trial),
                         .channel_copies =
                             is_provisional ? pf_max(fold, pf_row_copies(&trial)) : fold};
}

static pf_estimate estimate(const pf_sublayer *layer, const pf_forecast *forecast,
                            pf_budget budget) {
    const int64_t lanes = layer->kernels->lanes;
    const int64_t channels = layer->desc->out_channels;
    if (layer->group_outputs != 1 || layer->stride[PF_X] != 1 || channels >= 4 * lanes)
        return estimate_with_fold(*layer, forecast, 1);
    // Enough pixels to fill whole vectors, and at least two of those.
    int64_t fold = lanes / pf_gcd(channels, lanes);
    if (fold > 1 && fold * channels == lanes)
        fold *= 2;
    const pf_estimate folded = estimate_with_fold(*layer, forecast, fold);
    return folded.packed_size <= budget.bytes ? folded : estimate_with_fold(*layer, forecast, 1);
}

const pf_method pf_depthwise_method = {
    .applies = applies,
    .suits_weights = suits_weights,
    .estimate = estimate,
    .cycles = pf_depthwise_cycles,
    .pack = pf_depthwise_pack,
    .blocking_size = sizeof(pf_depthwise_blocking),
    .plan = pf_depthwise_plan,
    .run = pf_depthwise_run,
};
