#include "choose.h"

#include <math.h>

#include "base/status.h"
#include "dispatch.h"
#include "forecast.h"
#include "sublayers.h"

extern const pf_method pf_pool_method, pf_bias_method, pf_depthwise_method, pf_dense_method,
    pf_winograd_method;

// A later method is larger or less accurate than an earlier one, so it must be clearly faster.
static const pf_method *const methods[] = {&pf_pool_method, &pf_bias_method, &pf_depthwise_method,
                                           &pf_dense_method, &pf_winograd_method};
#define CLEARLY_FASTER 0.93

static const pf_choice no_choice = {.estimate.cycles = INFINITY};

static pf_choice choose_method(const pf_sublayer *layer, const pf_forecast *forecast,
                               int64_t budget) {
    pf_choice best = no_choice;
    for (size_t i = 0; i < PF_COUNT_OF(methods); i++) {
        const pf_method *method = methods[i];
        if ((method->is_fast && layer->desc->direct_only) || !method->applies(layer, forecast))
            continue;
        const pf_estimate estimate = method->estimate(layer, forecast, budget);
        if (pf_is_better(&estimate, &best.estimate, CLEARLY_FASTER, budget))
            best = (pf_choice){method, layer->kernels, estimate};
    }
    return best;
}

// Outputs that leave half of a vector empty may be better served by an older set's shorter ones.
static bool may_be_faster(const pf_sublayer *layer, const pf_kernels *chosen) {
    const int lanes = layer->kernels->lanes;
    return lanes > 1 && lanes < chosen->lanes && layer->group_outputs <= lanes;
}

static pf_choice choose_for_sublayer(pf_sublayer layer, int64_t budget) {
    const padfuse_desc *desc = layer.desc;
    const pf_forecast forecast = pf_forecast_of(&layer);
    pf_choice best = no_choice;
    for (layer.kernels = pf_kernels_for(desc->max_isa, desc->type); layer.kernels != NULL;
         layer.kernels = pf_older_kernels(layer.kernels, desc->type)) {
        if (best.method != NULL && !may_be_faster(&layer, best.kernels))
            continue;
        const pf_choice choice = choose_method(&layer, &forecast, budget);
        if (pf_is_better(&choice.estimate, &best.estimate, 1, budget))
            best = choice;
    }
    best.estimate.packed_size = pf_round_up(best.estimate.packed_size, PF_CACHE_LINE);
    return best;
}

// `budget` is in bytes for each tap.
static void choose_for_each_shape(const padfuse_desc *desc, int64_t budget,
                                  pf_layer_choice *choice) {
    *choice = (pf_layer_choice){.tuning = choice->tuning};
    const int64_t count = pf_sublayer_count(desc);
    for (int64_t i = 0; i < count; i++) {
        const pf_sublayer layer = pf_sublayer_outline(desc, &choice->tuning, i);
        pf_choice *shared = &choice->by_shape[pf_shape_of(&layer)];
        if (shared->method == NULL)
            *shared = choose_for_sublayer(layer, pf_size_mul(layer.taps, budget));
        choice->packed_size = pf_size_add(choice->packed_size, shared->estimate.packed_size);
    }
}

// The scalar kernels are tuned alike everywhere, so that they give the same bits on every CPU.
static pf_tuning tuning_for(const padfuse_desc *desc) {
    const bool is_scalar = padfuse_isa_chosen(desc->max_isa) == PADFUSE_ISA_SCALAR;
    return is_scalar ? pf_portable_tuning() : pf_cpu_tuning();
}

padfuse_status pf_choose(const padfuse_desc *desc, const pf_tuning *tuning,
                         pf_layer_choice *choice) {
    choice->tuning = tuning != NULL ? *tuning : tuning_for(desc);
    const int64_t cap = pf_size_of(desc->max_packed_size);
    int64_t taps = 1;
    for (int axis = 0; axis < desc->rank && !pf_is_pool(desc); axis++)
        taps *= desc->kernel[axis];
    // Only a cap that the fastest forms pass leads to their fair shares of it, and then the least.
    const int64_t budgets[] = {PF_HUGE, cap / taps, 0};
    for (size_t i = 0; i < PF_COUNT_OF(budgets); i++) {
        choose_for_each_shape(desc, budgets[i], choice);
        if (choice->packed_size <= cap)
            break;
    }
    if (!pf_size_fits(pf_size_mul(choice->packed_size, 2)))
        return pf_too_large("kernel: with these channels, the weights pass the address space");
    if (choice->packed_size > cap)
        return pf_too_large("max_packed_size: no packed form of the weights is this small");
    return pf_ok();
}

static void adopt(pf_sublayer *layer, const pf_choice *choice) {
    layer->method = choice->method;
    layer->kernels = choice->kernels;
    layer->variant = choice->estimate.variant;
}

void pf_adopt_choice(pf_sublayer *layer, pf_choice *choice) {
    adopt(layer, choice);
    if (layer->method->suits_weights == NULL || layer->method->suits_weights(layer))
        return;
    // The direct sum always fits in what a fast algorithm was given.
    *choice = choose_for_sublayer(*layer, choice->estimate.packed_size);
    adopt(layer, choice);
}

padfuse_status padfuse_packed_size(const padfuse_desc *desc, size_t *size) {
    padfuse_desc checked;
    pf_layer_choice choice;
    PF_TRY(pf_desc_read(desc, &checked));
    PF_TRY(pf_choose(&checked, NULL, &choice));
    if (size == NULL)
        return pf_invalid("size: must not be NULL");
    *size = (size_t)choice.packed_size;
    return pf_ok();
}

padfuse_status padfuse_check(const padfuse_desc *desc) {
    size_t size = 0;
    return padfuse_packed_size(desc, &size);
}
