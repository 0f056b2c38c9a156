#include "quant.h"

#include <float.h>
#include <math.h>

#include "base/status.h"
#include "codes.h"

static float scale_of(const pf_weights *weights, int64_t channel) {
    return weights->scales[weights->scale_count == 1 ? 0 : channel];
}

static float multiplier_of(const padfuse_desc *desc, float weight_scale) {
    const float product = desc->in_quant.scale * weight_scale;
    return pf_is_set(desc->out_quant) ? product / pf_sum_quant(desc).scale : product;
}

padfuse_status pf_check_scales(const padfuse_desc *desc, const pf_weights *weights) {
    for (size_t i = 0; i < weights->scale_count; i++) {
        if (!(isfinite(weights->scales[i]) && weights->scales[i] > 0))
            return pf_invalid("scales: each must be finite and positive");
        if (desc->requant == PADFUSE_REQUANT_FLOAT && desc->out_type != PADFUSE_OUT_S32 &&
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

// Whether a pool's results, before any table, differ in type or quantisation from its input.
static bool rescales(const padfuse_desc *desc) {
    return pf_output_type(desc) != desc->type ||
           !pf_is_same_quant(pf_sum_quant(desc), desc->in_quant);
}

// A maximum is the same before and after it is rescaled, so a table does that too.
static bool has_table(const padfuse_desc *desc) {
    return pf_looks_up_activation(desc) || (desc->kind == PADFUSE_MAXPOOL && rescales(desc));
}

static int64_t table_size(const padfuse_desc *desc) {
    return has_table(desc) ? PF_TABLE_SIZE : 0;
}

int64_t pf_quant_tables_size(const padfuse_desc *desc, int64_t entries) {
    if (!pf_is_quantised(desc))
        return 0;
    const int64_t tables = desc->requant == PADFUSE_REQUANT_DOUBLE ? FIXED_POINT_TABLES : 1;
    return table_size(desc) + tables * entries * (int64_t)sizeof(int32_t);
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
static float bound_of(const padfuse_desc *desc, padfuse_type type, padfuse_quant quant,
                      float bound) {
    const int32_t zero = quant.zero_point;
    const float steps = bound / quant.scale;
    // XNNPACK adds the zero point and then rounds ties to even. LiteRT's reference, which pools
    // follow too, first rounds them away from zero.
    const bool as_xnnpack = !pf_is_pool(desc) && desc->requant == PADFUSE_REQUANT_FLOAT;
    const float rounded = as_xnnpack ? rintf(steps + (float)zero) - (float)zero : roundf(steps);
    return fminf(fmaxf(rounded, (float)(pf_traits_of(type)->lowest - zero)),
                 (float)(pf_traits_of(type)->highest - zero));
}

// Then a table follows, which does the activation.
static void bound_by_type(pf_epilogue *epilogue, padfuse_type type, int32_t zero) {
    epilogue->activation = PADFUSE_ACT_NONE;
    pf_bound_codes(epilogue, (float)(pf_traits_of(type)->lowest - zero),
                   (float)(pf_traits_of(type)->highest - zero), zero);
}

// Sets the bounds and the table.
static void describe_codes(const padfuse_desc *desc, uint8_t *table, pf_epilogue *epilogue) {
    const pf_codes output = {pf_output_type(desc), desc->out_quant};
    if (!has_table(desc)) {
        pf_bound_codes(epilogue, bound_of(desc, output.type, output.quant, epilogue->min),
                       bound_of(desc, output.type, output.quant, epilogue->max),
                       output.quant.zero_point);
        return;
    }
    const pf_codes read = desc->kind == PADFUSE_MAXPOOL ? (pf_codes){desc->type, desc->in_quant}
                                                        : (pf_codes){output.type, desc->act_quant};
    pf_tabulate(read, epilogue, output, table);
    bound_by_type(epilogue, read.type, read.quant.zero_point);
    epilogue->quant.table = table;
}

static void describe_sums(const padfuse_desc *desc, const pf_weights *weights, void *tables,
                          int64_t entries, pf_quant *quant) {
    const bool rounds_twice = desc->requant == PADFUSE_REQUANT_DOUBLE;
    bool is_plain = quant->table == NULL;
    for (int64_t i = 0; i < entries; i++) {
        const float scale = scale_of(weights, i % desc->out_channels);
        if (rounds_twice)
            store_fixed_point((double)desc->in_quant.scale * scale / pf_sum_quant(desc).scale,
                              (int32_t *)tables + i, entries);
        else
            ((float *)tables)[i] = multiplier_of(desc, scale);
        is_plain &= multiplier_of(desc, scale) < 1;
    }
    quant->multipliers = tables;
    quant->result = desc->out_type == PADFUSE_OUT_S32   ? PF_INT32
                    : desc->out_type == PADFUSE_OUT_F32 ? PF_FLOATS
                    : rounds_twice                      ? PF_CODES_ROUNDED_TWICE
                    : is_plain                          ? PF_PLAIN_CODES
                                                        : PF_CODES;
    if (rounds_twice) {
        quant->limits = (const int32_t *)tables + LIMITS * entries;
        quant->left_shifts = (const int32_t *)tables + LEFT_SHIFTS * entries;
        quant->negated_fractions = (const int32_t *)tables + NEGATED_FRACTIONS * entries;
        quant->right_shifts = (const int32_t *)tables + RIGHT_SHIFTS * entries;
    }
}

void pf_quantise_epilogue(const padfuse_desc *desc, const pf_weights *weights, void *tables,
                          int64_t entries, pf_epilogue *epilogue) {
    pf_quant *quant = &epilogue->quant;
    const pf_type_traits *output = pf_traits_of(pf_output_type(desc));
    quant->flip = pf_traits_of(desc->type)->sign_flip;
    quant->input_zero = pf_signed_zero(desc);
    if (output->is_quantised)
        describe_codes(desc, tables, epilogue);
    if (desc->kind == PADFUSE_AVGPOOL && (desc->requant == PADFUSE_REQUANT_EVEN || rescales(desc)))
        quant->mean_scale = fmaxf(desc->in_quant.scale / pf_sum_quant(desc).scale, FLT_MIN);
    if (pf_is_set(desc->residual_quant))
        quant->residual = (pf_quant_residual){
            .min = -INFINITY,
            .max = INFINITY,
            .scale = 1,
            .residual_scale = desc->residual_quant.scale / pf_sum_quant(desc).scale,
            .zero = desc->residual_quant.zero_point - output->sign_flip,
            .flip = output->sign_flip};
    if (!pf_is_pool(desc))
        describe_sums(desc, weights, (char *)tables + table_size(desc), entries, quant);
}
