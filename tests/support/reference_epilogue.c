#include <math.h>

#include "check.h"
#include "reference.h"

// Unlike fmin and fmax, comparisons let a NaN through.
static double clamp(double x, double low, double high) {
    if (x < low)
        return low;
    return x > high ? high : x;
}

double reference_activation(const padfuse_desc *desc, double x) {
    switch (desc->activation) {
    case PADFUSE_ACT_RELU: return clamp(x, 0, INFINITY);
    case PADFUSE_ACT_RELU6: return clamp(x, 0, 6);
    case PADFUSE_ACT_CLAMP: return clamp(x, desc->clamp_min, desc->clamp_max);
    case PADFUSE_ACT_LEAKY: return x < 0 ? x * desc->leaky_slope : x;
    case PADFUSE_ACT_HARDSWISH: return x * clamp(x + 3, 0, 6) / 6;
    case PADFUSE_ACT_SILU: return x / (1 + exp(-x));
    case PADFUSE_ACT_SIGMOID: return 1 / (1 + exp(-x));
    case PADFUSE_ACT_TANH: return tanh(x);
    case PADFUSE_ACT_GELU: return x * erfc(-x / sqrt(2)) / 2;
    case PADFUSE_ACT_NONE: break;
    }
    return x;
}

static double requantise_in_float(const padfuse_desc *desc, double sum, float weight_scale) {
    const float product = desc->in_quant.scale * weight_scale;
    const float multiplier = product / desc->out_quant.scale;
    const float scaled = (float)sum * multiplier;
    return nearbyintf(scaled);
}

static double requantise_with_double_rounding(const padfuse_desc *desc, double sum,
                                              float weight_scale) {
    int exponent;
    const double fraction =
        frexp((double)desc->in_quant.scale * weight_scale / desc->out_quant.scale, &exponent);
    const int64_t one = INT64_C(1) << 31;
    int64_t multiplier = (int64_t)floor(fraction * (double)one + 0.5);
    if (multiplier == one) {
        multiplier /= 2;
        exponent++;
    }
    // A sum beyond these bounds saturates either way, and within them the product fits.
    const int64_t raised =
        (int64_t)clamp(ldexp(sum, exponent > 0 ? exponent : 0), (double)-one, (double)one);
    const int64_t numerator = raised * multiplier + one / 2;
    const int64_t high = numerator / one - (numerator % one < 0);
    return round(ldexp((double)high, exponent < 0 ? exponent : 0));
}

static double code_of_bound(const padfuse_desc *desc, double bound) {
    const padfuse_quant quant = is_convolution(desc) ? desc->out_quant : desc->in_quant;
    const float steps = (float)bound / quant.scale;
    const double code = is_convolution(desc) && desc->requant == PADFUSE_REQUANT_FLOAT
                            ? nearbyintf(steps + (float)quant.zero_point)
                            : (double)roundf(steps) + quant.zero_point;
    return clamp(code, lowest_code(desc->type), highest_code(desc->type));
}

static double requantise(const test_layer *layer, double sum, size_t channel) {
    const padfuse_desc *desc = &layer->desc;
    const float scale = (float)layer->scales.at[layer->scales.count == 1 ? 0 : channel];
    const double steps = desc->requant == PADFUSE_REQUANT_FLOAT
                             ? requantise_in_float(desc, sum, scale)
                             : requantise_with_double_rounding(desc, sum, scale);
    return steps + desc->out_quant.zero_point;
}

static void finish_codes(const test_layer *layer, layer_result *result) {
    const padfuse_desc *desc = &layer->desc;
    // 8-bit activations are all clamps, so the infinities reveal their bounds.
    const double low = code_of_bound(desc, reference_activation(desc, -INFINITY));
    const double high = code_of_bound(desc, reference_activation(desc, INFINITY));
    for (size_t i = 0; i < result->values.count; i++) {
        double code = result->values.at[i];
        if (is_convolution(desc))
            code = requantise(layer, code, i % (size_t)result->shape.channels);
        result->values.at[i] = clamp(code, low, high);
    }
}

void reference_finish(const test_layer *layer, layer_result *result) {
    if (layer->desc.type != PADFUSE_F32)
        finish_codes(layer, result);
    else
        for (size_t i = 0; i < result->values.count; i++)
            result->values.at[i] = reference_activation(&layer->desc, result->values.at[i]);
}
