#include "quant_options.h"

padfuse_quant draw_quant(padfuse_type type, rng *random) {
    const int64_t ends[] = {lowest_code(type), highest_code(type)};
    const float scale = rng_one_in(random, 2) ? 0.0625F : rng_float(random, 0.01, 0.2);
    const int64_t zero_point =
        rng_one_in(random, 4) ? RNG_PICK(random, ends) : rng_between(random, ends[0], ends[1]);
    return (padfuse_quant){scale, (int32_t)zero_point};
}

static bool applies(const padfuse_desc *desc, quant_option option) {
    switch (option) {
    case WEIGHT_ZERO_POINTS: return is_convolution(desc);
    case RESCALED_POOL: return !is_convolution(desc);
    case TIES_TO_EVEN: return desc->kind == PADFUSE_AVGPOOL;
    case OTHER_CODE_TYPE:
    case TABLE_ACTIVATION: return gives_codes(desc);
    default: return is_convolution(desc) && gives_codes(desc);
    }
}

static void widen_output(padfuse_desc *desc, padfuse_out_type type) {
    desc->out_type = type;
    desc->out_quant = (padfuse_quant){0, 0};
    desc->requant = PADFUSE_REQUANT_FLOAT;
    if (type == PADFUSE_OUT_S32)
        desc->activation = PADFUSE_ACT_NONE;
}

// The zero point stays if both types hold it, so that a pool may differ in its type alone.
static void change_code_type(padfuse_desc *desc) {
    const bool was_signed = desc->type == PADFUSE_S8;
    int32_t *zero = &desc->out_quant.zero_point;
    desc->out_type = was_signed ? PADFUSE_OUT_U8 : PADFUSE_OUT_S8;
    if (*zero < 0 || *zero > INT8_MAX)
        *zero += was_signed ? 128 : -128;
}

static void add_table(padfuse_desc *desc, rng *random) {
    desc->activation = (padfuse_activation)rng_between(random, PADFUSE_ACT_LEAKY, PADFUSE_ACT_ELU);
    if (desc->activation == PADFUSE_ACT_LEAKY)
        desc->leaky_slope = rng_float(random, -0.5, 1.5);
    // An average that has not been rescaled thus keeps its rounding.
    if (desc->kind != PADFUSE_MAXPOOL)
        desc->act_quant = desc->out_quant;
    desc->out_quant = draw_quant(result_type(desc), random);
    // These two stay within 1, and would otherwise give few different codes.
    if (desc->activation == PADFUSE_ACT_SIGMOID || desc->activation == PADFUSE_ACT_TANH)
        desc->out_quant.scale /= 8;
}

bool add_quant_option(padfuse_desc *desc, quant_option option, rng *random) {
    if (!applies(desc, option))
        return false;
    switch (option) {
    case INT32_OUTPUT: widen_output(desc, PADFUSE_OUT_S32); break;
    case FLOAT_OUTPUT: widen_output(desc, PADFUSE_OUT_F32); break;
    case OTHER_CODE_TYPE: change_code_type(desc); break;
    case WEIGHT_ZERO_POINTS:
        desc->weight_type = rng_one_in(random, 2) ? PADFUSE_WEIGHT_S8 : PADFUSE_WEIGHT_U8;
        break;
    case RESCALED_POOL: desc->out_quant = draw_quant(result_type(desc), random); break;
    case TIES_TO_EVEN: desc->requant = PADFUSE_REQUANT_EVEN; break;
    case TABLE_ACTIVATION: add_table(desc, random); break;
    case QUANTISED_RESIDUAL:
        desc->requant = PADFUSE_REQUANT_FLOAT;
        desc->residual_quant = draw_quant(result_type(desc), random);
        desc->residual_quant.scale /= 2;
        break;
    case QUANT_OPTION_COUNT: break;
    }
    return true;
}

void add_some_quant_options(padfuse_desc *desc, rng *random) {
    for (quant_option option = 0; option < QUANT_OPTION_COUNT; option++)
        if (rng_one_in(random, option <= FLOAT_OUTPUT ? 6 : 3))
            add_quant_option(desc, option, random);
}
