#include "quantised.h"

#include <stdio.h>

#include "layer_kind.h"

typedef struct {
    const char *title;
    // Why no operators have the layer's arithmetic, or NULL.
    const char *(*obstacle)(const padfuse_desc *desc);
    const char *(*operators)(const padfuse_desc *desc);
    const char *dequantise, *quantise;
    const char *activations[PADFUSE_ACT_ELU + 1]; // on real values
} runtime;

static bool has_wide_output(const padfuse_desc *desc) {
    return desc->out_type == PADFUSE_OUT_S32 || desc->out_type == PADFUSE_OUT_F32;
}

static bool averages_to_even(const padfuse_desc *desc) {
    return desc->requant == PADFUSE_REQUANT_EVEN || pool_rescales(desc);
}

static const char *onnx_obstacle(const padfuse_desc *desc) {
    if (desc->kind == PADFUSE_DECONV)
        return "it has no 8-bit transposed convolution";
    if (desc->requant == PADFUSE_REQUANT_DOUBLE)
        return "it rounds once, as requant=float does";
    if (desc->residual_quant.scale != 0)
        return "QLinearAdd takes a convolution that is already rounded";
    if (desc->kind == PADFUSE_AVGPOOL && !averages_to_even(desc))
        return "its ties go to even, as with requant=even";
    return NULL;
}

static const char *onnx_operators(const padfuse_desc *desc) {
    if (is_pool(desc))
        return desc->kind == PADFUSE_MAXPOOL ? "MaxPool" : "QLinearAveragePool";
    if (!has_wide_output(desc))
        return "QLinearConv";
    return desc->out_type == PADFUSE_OUT_S32 ? "ConvInteger, Add" : "ConvInteger, Add, Cast, Mul";
}

static const char *litert_obstacle(const padfuse_desc *desc) {
    if (has_wide_output(desc))
        return "its 8-bit convolutions give only 8 bits";
    if (desc->residual_quant.scale != 0)
        return "ADD takes a convolution that is already rounded";
    if (desc->weight_type == PADFUSE_WEIGHT_S8)
        return "its int8 weights have no zero point";
    if (desc->weight_type == PADFUSE_WEIGHT_U8 && desc->type != PADFUSE_U8)
        return "its uint8 weights need uint8 input";
    if (desc->kind == PADFUSE_AVGPOOL && averages_to_even(desc))
        return "its average keeps the quantisation, and rounds ties away from zero";
    return NULL;
}

static const char *litert_operators(const padfuse_desc *desc) {
    static const char *const names[] = {[PADFUSE_CONV] = "CONV_2D",
                                        [PADFUSE_DECONV] = "TRANSPOSE_CONV",
                                        [PADFUSE_MAXPOOL] = "MAX_POOL_2D",
                                        [PADFUSE_AVGPOOL] = "AVERAGE_POOL_2D"};
    return names[desc->kind];
}

static const runtime runtimes[] = {
    {"ONNX Runtime",
     onnx_obstacle,
     onnx_operators,
     "DequantizeLinear",
     "QuantizeLinear",
     {NULL, "Relu", "Clip", "Clip", "LeakyRelu", "HardSwish", "Sigmoid, Mul", "Sigmoid", "Tanh",
      "Gelu", "Elu"}},
    {"LiteRT",
     litert_obstacle,
     litert_operators,
     "DEQUANTIZE",
     "QUANTIZE",
     {NULL, "RELU", "RELU6", "MAXIMUM, MINIMUM", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC, MUL",
      "LOGISTIC", "TANH", "GELU", "ELU"}},
};

static void print_operators(const runtime *in, const padfuse_desc *desc) {
    const char *activation = in->activations[desc->activation];
    const bool converts =
        desc->kind == PADFUSE_MAXPOOL ? pool_rescales(desc) : output_type_of(desc) != desc->type;
    const bool requantises = !has_wide_output(desc) && (activation || converts);
    printf("%s", in->operators(desc));
    if (requantises)
        printf(", %s", in->dequantise);
    if (activation)
        printf(", %s", activation);
    if (requantises)
        printf(", %s", in->quantise);
}

void quantised_operators_print(const padfuse_desc *desc) {
    printf("\nOperators for its 8-bit arithmetic:\n");
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
        const char *obstacle = runtimes[i].obstacle(desc);
        printf("  %-14s", runtimes[i].title);
        if (obstacle)
            printf("no equivalent: %s", obstacle);
        else
            print_operators(&runtimes[i], desc);
        printf("\n");
    }
}
