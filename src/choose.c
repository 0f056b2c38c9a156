#include "choose.h"

#include <math.h>

#include "base/status.h"
#include "dispatch.h"
#include "forecast.h"
#include "sublayers.h"

extern const pf_method pf_pool_method, pf_bias_method, pf_depthwise_method, pf_dense_method,
    pf_planar_method, pf_winograd_method, pf_fft_method;

// A later method is larger or less accurate than an earlier one, or its model is rougher. So it
// must be clearly faster.
static const pf_method *const methods[] = {
    &pf_pool_method,   &pf_bias_method,     &pf_depthwise_method, &pf_dense_method,
    &pf_planar_method, &pf_winograd_method, &pf_fft_method};
#define CLEARLY_FASTER 0.93
// A further form costs memory and time at create.
#define WORTH_A_FORM 0.8
// A smaller form than this is not worth another search.
#define SMALL_FORM 262144

static const pf_choice no_choice = {.estimate.cycles = INFINITY};

static bool is_allowed(const pf_method *method, const pf_sublayer *layer) {
    return !method->is_fast || !(layer->desc->direct_only || layer->must_be_exact);
}

static pf_choice choose_method(const pf_sublayer *layer, const pf_forecast *forecast,
                               pf_budget most) {
    pf_choice best = no_choice;
    for (size_t i = 0; i < PF_COUNT_OF(methods); i++) {
        const pf_method *method = methods[i];
        if (!is_allowed(method, layer) || !method->applies(layer, forecast))
            continue;
        const pf_estimate estimate = method->estimate(layer, forecast, most);
        if (estimate.channel_copies <= most.channel_copies &&
            pf_is_better(&estimate, &best.estimate, CLEARLY_FASTER, most.bytes))
            best = (pf_choice){method, layer->kernels, estimate};
        if (best.estimate.packed_size <= most.bytes)
            most.cycles = fmin(most.cycles, CLEARLY_FASTER * best.estimate.cycles);
    }
    return best;
}

// Outputs that leave half of a vector empty may be better served by an older set's shorter ones,
// or by its planes.
static bool may_be_faster(const pf_sublayer *layer, const pf_kernels *chosen) {
    const int lanes = layer->kernels->lanes;
    return lanes > 1 && (lanes < chosen->lanes || chosen->planar == NULL) &&
           layer->group_outputs <= lanes;
}

static pf_choice choose_form(const pf_sublayer *given, const pf_forecast *forecast,
                             pf_budget most) {
    pf_sublayer layer = pf_reordered(given, forecast->order);
    const padfuse_desc *desc = layer.desc;
    pf_choice best = no_choice;
    for (layer.kernels = pf_kernels_for(desc->max_isa, desc->type); layer.kernels != NULL;
         layer.kernels = pf_older_kernels(layer.kernels, desc->type)) {
        if (best.method != NULL && !may_be_faster(&layer, best.kernels))
            continue;
        const pf_choice choice = choose_method(&layer, forecast, most);
        if (pf_is_better(&choice.estimate, &best.estimate, 1, most.bytes))
            best = choice;
    }
    best.estimate.packed_size = pf_round_up(best.estimate.packed_size, PF_CACHE_LINE);
    return best;
}

pf_sublayer pf_in_form(pf_sublayer layer, const pf_choice *form) {
    layer.method = form->method;
    layer.kernels = form->kernels;
    layer.variant = form->estimate.variant;
    return layer;
}

static double fewest_cycles(const pf_sublayer *layer, const pf_choice forms[PF_FORMS],
                            const pf_forecast *forecast) {
    double fewest = INFINITY;
    for (int i = 0; i < PF_FORMS && forms[i].method != NULL; i++) {
        const pf_sublayer packed = pf_in_form(pf_reordered(layer, forecast->order), &forms[i]);
        fewest = fmin(fewest, packed.method->cycles(&packed, forecast));
    }
    return fewest;
}

// A form that fits and takes fewer than these cycles, if there is one. A much smaller one is
// preferred even if it is a little slower.
static pf_choice further_form(const pf_sublayer *layer, const pf_forecast *forecast, int64_t bytes,
                              double cycles) {
    pf_choice found = no_choice;
    for (pf_budget most = {bytes, PF_HUGE, cycles};;
         most.bytes = found.estimate.packed_size / 3 * 2) {
        const pf_choice form = choose_form(layer, forecast, most);
        if (form.estimate.packed_size > most.bytes || form.estimate.cycles >= most.cycles)
            return found;
        found = form;
        if (found.estimate.packed_size <= SMALL_FORM)
            return found;
        most.cycles = fmin(most.cycles, form.estimate.cycles / WORTH_A_FORM);
    }
}

// Tries sizes from one pixel to a large tensor, the extremes first, since what serves those may
// also serve the rest. All the forms together take at most `bytes`.
static void add_forms(const pf_sublayer *layer, pf_choice forms[PF_FORMS], int64_t bytes) {
    const int64_t channels = pf_max(layer->desc->in_channels, layer->desc->out_channels);
    const int64_t large = pf_clamp((INT64_C(1) << 20) / channels, 1024, 16384);
    const int64_t sizes[] = {1, large, 196, 49, 12};
    bool has_axis_without_taps = false;
    for (int a = pf_axis_of(layer->desc->rank, 0); a < PF_AXES && layer->taps > 1; a++)
        has_axis_without_taps |= layer->kernel[a] == 1;
    bytes -= forms[0].estimate.packed_size;
    int count = 1;
    for (size_t i = 0; i < PF_COUNT_OF(sizes) + has_axis_without_taps && count < PF_FORMS &&
                       bytes > PF_FORM_HEADER;
         i++) {
        const bool is_line = i == PF_COUNT_OF(sizes);
        const pf_forecast forecast =
            pf_forecast_of_pixels(layer, is_line ? large : sizes[i], is_line);
        const pf_choice form = further_form(layer, &forecast, bytes - PF_FORM_HEADER,
                                            WORTH_A_FORM * fewest_cycles(layer, forms, &forecast));
        if (form.method != NULL) {
            forms[count] = form;
            forms[count].estimate.packed_size += PF_FORM_HEADER;
            bytes -= forms[count++].estimate.packed_size;
        }
    }
}

// A sublayer that only one direct method can take has variants that differ too little.
static bool may_need_forms(const pf_sublayer *layer, const pf_choice *first) {
    const pf_sublayer packed = pf_in_form(*layer, first);
    const pf_forecast huge = {.pixels = INFINITY};
    int rivals = 0;
    for (size_t i = 0; i < PF_COUNT_OF(methods); i++)
        rivals += is_allowed(methods[i], layer) && methods[i]->applies(&packed, &huge);
    return rivals > 1;
}

// In bytes for each tap.
typedef struct {
    int64_t first_form, all_forms;
} tap_budget;

static void choose_for_each_shape(const padfuse_desc *desc, tap_budget most,
                                  pf_layer_choice *choice) {
    *choice = (pf_layer_choice){.tuning = choice->tuning};
    const int64_t count = pf_sublayer_count(desc);
    for (int64_t i = 0; i < count; i++) {
        const pf_sublayer layer = pf_sublayer_outline(desc, &choice->tuning, i);
        pf_choice *forms = choice->by_shape[pf_shape_of(&layer)];
        if (forms[0].method == NULL) {
            const int64_t taps = layer.taps * layer.joined_phases;
            const pf_forecast expected = pf_expected_forecast(&layer);
            forms[0] =
                choose_form(&layer, &expected,
                            (pf_budget){pf_size_mul(taps, most.first_form), PF_HUGE, INFINITY});
            if (!desc->hint_is_exact && may_need_forms(&layer, &forms[0]))
                add_forms(&layer, forms, pf_size_mul(taps, most.all_forms));
        }
        for (int form = 0; form < PF_FORMS; form++)
            choice->packed_size =
                pf_size_add(choice->packed_size, forms[form].estimate.packed_size);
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
    // A cap first takes away further forms, then leaves each sublayer its share, and then the
    // least.
    const int64_t share = cap / taps;
    const tap_budget budgets[] = {{PF_HUGE, PF_HUGE}, {PF_HUGE, share}, {share, share}, {0, 0}};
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

static bool suits_weights(const pf_sublayer *layer, const pf_choice *form) {
    const pf_sublayer packed = pf_in_form(*layer, form);
    return is_allowed(form->method, layer) &&
           (form->method->suits_weights == NULL || form->method->suits_weights(&packed));
}

void pf_suit_forms_to_weights(const pf_sublayer *layer, int64_t channel_copies,
                              pf_choice forms[PF_FORMS]) {
    const bool replaces_first = !suits_weights(layer, &forms[0]);
    // Some direct sum always fits in what the first was given.
    if (replaces_first) {
        const pf_forecast expected = pf_expected_forecast(layer);
        forms[0] = choose_form(
            layer, &expected, (pf_budget){forms[0].estimate.packed_size, channel_copies, INFINITY});
    }
    int count = 1;
    for (int i = 1; i < PF_FORMS && forms[i].method != NULL; i++) {
        const pf_choice form = forms[i];
        forms[i] = (pf_choice){.method = NULL};
        if (suits_weights(layer, &form) && !(replaces_first && form.method == forms[0].method))
            forms[count++] = form;
    }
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
