#include "codes.h"

#include <math.h>

#include "layer/types.h"

float pf_dequantise(pf_codes codes, uint8_t byte) {
    const float code = pf_traits_of(codes.type)->load(&byte, 0);
    return (code - (float)codes.quant.zero_point) * codes.quant.scale;
}

uint8_t pf_quantise(pf_codes codes, float value) {
    const pf_type_traits *type = pf_traits_of(codes.type);
    const float code = rintf(value / codes.quant.scale) + (float)codes.quant.zero_point;
    return (uint8_t)(int)fminf(fmaxf(code, (float)type->lowest), (float)type->highest);
}

// In double, so that rounding it to float hides the differences between C libraries.
static double activate(const pf_epilogue *activation, double x) {
    switch (activation->activation) {
    case PADFUSE_ACT_LEAKY: return x < 0 ? x * activation->slope : x;
    case PADFUSE_ACT_HARDSWISH: return x * fmin(fmax(x + 3, 0), 6) / 6;
    case PADFUSE_ACT_SILU: return x / (1 + exp(-x));
    case PADFUSE_ACT_SIGMOID: return 1 / (1 + exp(-x));
    case PADFUSE_ACT_TANH: return tanh(x);
    case PADFUSE_ACT_GELU: return x * erfc(-x / sqrt(2)) / 2;
    case PADFUSE_ACT_ELU: return x < 0 ? expm1(x) : x;
    default: return fmin(fmax(x, activation->min), activation->max);
    }
}

void pf_tabulate(pf_codes from, const pf_epilogue *activation, pf_codes to,
                 uint8_t table[PF_TABLE_SIZE]) {
    for (int byte = 0; byte < PF_TABLE_SIZE; byte++)
        table[byte] =
            pf_quantise(to, (float)activate(activation, pf_dequantise(from, (uint8_t)byte)));
}
