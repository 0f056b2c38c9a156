#include "quant.h"

#include <math.h>

#include "base/status.h"

static float scale_of(const pf_weights *weights, int64_t channel) {
    return weights->scales[weights->scale_count == 1 ? 0 : channel];
}

static float multiplier_of(const padfuse_desc *desc, float weight_scale) {
    const float product = desc->in_quant.scale * weight_scale;
    return product / desc->out_quant.scale;
}

padfuse_status pf_check_scales(const padfuse_desc *desc, const pf_weights *weights) {
    for (size_t i = 0; i < weights->scale_count; i++) {
        if (!(isfinite(weights->scales[i]) && weights->scales[i] > 0))
            return pf_invalid("scales: each must be finite and positive");
        if (desc->requant == PADFUSE_REQUANT_FLOAT &&
            isinf(multiplier_of(desc, weights->scales[i])))
            return pf_invalid(
                "scales: with those of in_quant and out_quant, one overflows float32");
    }
    return pf_ok();
}

padfuse_status pf_check_sums(pf_sublayer *layer, const pf_weights *weights) {
    const padfuse_desc *desc = layer->desc;
    const int64_t above = pf_traits_of(desc->type)->highest - desc->in_quant.zero_point;
    const int64_t below = desc->in_quant.zero_point - pf_traits_of(desc->type)->lowest;
    for (int64_t c = 0; c < desc->groups * layer->group_outputs; c++) {
        const pf_weight_sums sums =
            pf_weights_add_up(weights, layer->kernel, layer->group_inputs, c);
        const int64_t bias =
            weights->bias != NULL ? ((const int32_t *)weights->bias)[pf_channel_of(weights, c)] : 0;
        if (bias + sums.positive * above + sums.negative * below > INT32_MAX ||
            bias - sums.positive * below - sums.negative * above < -INT32_MAX)
            return pf_too_large("weights: with the bias, a channel's sum could overflow int32");
        layer->weight_sum = pf_max(layer->weight_sum, sums.positive + sums.negative);
    }
    return pf_ok();
}

enum { LIMITS, LEFT_SHIFTS, NEGATED_FRACTIONS, RIGHT_SHIFTS, FIXED_POINT_TABLES };

int64_t pf_quant_tables_size(const padfuse_desc *desc, int64_t entries) {
    if (!pf_is_quantised(desc) || pf_is_pool(desc))
        return 0;
    const int64_t tables = desc->requant == PADFUSE_REQUANT_DOUBLE ? FIXED_POINT_TABLES : 1;
    return tables * entries * (int64_t)sizeof(int32_t);
}

static void store_fixed_point(double multiplier, int32_t *entry, int64_t entries) {
    int exponent = 0;
    double fraction = floor(ldexp(frexp(multiplier, &exponent), 31) + 0.5);
    // LiteRT keeps the fraction below 1. The value is the same, but the two roundings move.
    if (fraction == 0x1p31) {
        fraction = 0x1p30;
        exponent++;
    }
    // Past these, every sum gives 0, or every sum but 0 saturates; so does a sum at its limit.
    const int left = (int)pf_clamp(exponent, 0, 30);
    const bool vanishes = exponent < -31;
    entry[LIMITS * entries] = left == 0 ? INT32_MAX : INT32_C(1) << (30 - left);
    entry[LEFT_SHIFTS * entries] = left;
    entry[NEGATED_FRACTIONS * entries] = vanishes ? 0 : (int32_t)-fraction;
    entry[RIGHT_SHIFTS * entries] = (int32_t)pf_clamp(-exponent, 0, 31);
}

// A bound in quantised steps from the zero point, within the type.
static float bound_of(const padfuse_desc *desc, float bound) {
    const int32_t zero = desc->out_quant.zero_point;
    const float steps = bound / desc->out_quant.scale;
    // XNNPACK adds the zero point and then rounds ties to even. LiteRT's reference, which pools
    // follow too, first rounds them away from zero.
    const bool as_xnnpack = !pf_is_pool(desc) && desc->requant == PADFUSE_REQUANT_FLOAT;
    const float rounded = as_xnnpack ? rintf(steps + (float)zero) - (float)zero : roundf(steps);
    return fminf(fmaxf(rounded, (float)(pf_traits_of(desc->type)->lowest - zero)),
                 (float)(pf_traits_of(desc->type)->highest - zero));
}

void pf_quantise_epilogue(const padfuse_desc *desc, const pf_weights *weights, void *tables,
                          int64_t entries, pf_epilogue *epilogue) {
    epilogue->min = bound_of(desc, epilogue->min);
    epilogue->max = bound_of(desc, epilogue->max);
    pf_quant *quant = &epilogue->quant;
    quant->flip = pf_traits_of(desc->type)->sign_flip;
    quant->input_zero = pf_signed_zero(desc);
    quant->output_zero = desc->out_quant.zero_point;
    if (pf_is_pool(desc))
        return;
    quant->twice = desc->requant == PADFUSE_REQUANT_DOUBLE;
    for (int64_t i = 0; i < entries; i++) {
        const float scale = scale_of(weights, i % desc->out_channels);
        if (quant->twice)
            store_fixed_point((double)desc->in_quant.scale * scale / desc->out_quant.scale,
                              (int32_t *)tables + i, entries);
        else
            ((float *)tables)[i] = multiplier_of(desc, scale);
    }
    quant->multipliers = tables;
    if (quant->twice) {
        quant->limits = (const int32_t *)tables + LIMITS * entries;
        quant->left_shifts = (const int32_t *)tables + LEFT_SHIFTS * entries;
        quant->negated_fractions = (const int32_t *)tables + NEGATED_FRACTIONS * entries;
        quant->right_shifts = (const int32_t *)tables + RIGHT_SHIFTS * entries;
    }
}
