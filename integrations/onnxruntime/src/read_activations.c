// Reads activations, both single nodes and those that exporters spell as a product.
#include "reader.h"

#include <float.h>
#include <math.h>

// The first is for a FusedConv that has none. HardSigmoid is a kind of node, and comes last.
static const char *const names[] = {"",     "Relu",  "Clip",       "LeakyRelu", "HardSwish",
                                    "Silu", "Swish", "QuickGelu",  "Sigmoid",   "Tanh",
                                    "Gelu", "Elu",   "HardSigmoid"};
static const padfuse_activation activations[] = {
    PADFUSE_ACT_NONE,      PADFUSE_ACT_RELU, PADFUSE_ACT_CLAMP, PADFUSE_ACT_LEAKY,
    PADFUSE_ACT_HARDSWISH, PADFUSE_ACT_SILU, PADFUSE_ACT_SILU,  PADFUSE_ACT_SILU,
    PADFUSE_ACT_SIGMOID,   PADFUSE_ACT_TANH, PADFUSE_ACT_GELU,  PADFUSE_ACT_ELU};

// `name` is a position in `names`, and the parameters are in the order of FusedConv's.
static void emit_activation(reader *r, size_t name, int input, const float *parameters) {
    if (name >= COUNT_OF(activations)) {
        padfuse_node *node = &emit(r, PADFUSE_NODE_HARD_SIGMOID, input)->node;
        node->alpha = parameters[0];
        node->beta = parameters[1];
        return;
    }
    padfuse_node *node = &emit(r, PADFUSE_NODE_ACTIVATION, input)->node;
    node->activation = activations[name];
    if (node->activation == PADFUSE_ACT_LEAKY)
        node->leaky_slope = parameters[0];
    if (node->activation == PADFUSE_ACT_CLAMP) {
        node->clamp_min = parameters[0];
        node->clamp_max = parameters[1];
    }
}

const char *read_clip_bounds(const graph *g, const graph_node *clip, float bounds[2]) {
    bounds[0] = float_attribute(clip, "min", -FLT_MAX);
    bounds[1] = float_attribute(clip, "max", FLT_MAX);
    for (int i = 0; i < 2; i++)
        if (node_input(clip, 1 + i) != NONE &&
            !constant_float(g, node_input(clip, 1 + i), &bounds[i]))
            return "its bounds are not constant";
    return NULL;
}

static const char *read_parameters(const graph *g, const graph_node *node, float *parameters) {
    static const char *const gelu_forms[] = {"none"};
    if (node_is(node, "Clip"))
        return read_clip_bounds(g, node, parameters);
    parameters[0] = float_attribute(node, "alpha", node_is(node, "LeakyRelu") ? 0.01F : 0.2F);
    parameters[1] = float_attribute(node, "beta", 0.5F);
    if ((strcmp(node->type, "QuickGelu") == 0 && parameters[0] != 1) ||
        ((node_is(node, "Swish") || node_is(node, "Elu")) &&
         float_attribute(node, "alpha", 1) != 1))
        return "its alpha is not 1";
    if (choice_attribute(node, "approximate", gelu_forms, COUNT_OF(gelu_forms)) == NONE)
        return "it is not the erf form";
    return NULL;
}

const char *read_activation(reader *r) {
    float parameters[2];
    REQUIRE(read_parameters(r->graph, r->node, parameters));
    size_t name = 0;
    while (name + 1 < COUNT_OF(names) && strcmp(names[name], r->node->type) != 0)
        name++;
    emit_activation(r, name, r->node->operands[0], parameters);
    return NULL;
}

const char *read_fused_activation(reader *r) {
    const int name = choice_attribute(r->node, "activation", names, COUNT_OF(names));
    if (name == 0)
        return NULL;
    if (name == NONE)
        return "its activation is unknown";
    float parameters[2] = {0};
    const int count = floats_attribute(r->node, "activation_params", parameters, 2);
    const bool takes_two =
        strcmp(names[name], "Clip") == 0 || strcmp(names[name], "HardSigmoid") == 0;
    if ((takes_two && count != 2) || (strcmp(names[name], "LeakyRelu") == 0 && count != 1))
        return "its activation_params do not suit its activation";
    emit_activation(r, name, PREVIOUS, parameters);
    return NULL;
}

enum { MAX_FACTORS = 3 };

// Exporters round irrational constants in their own ways.
static bool is_near(float number, float wanted) {
    return fabsf(number - wanted) <= 2 * FLT_EPSILON * wanted;
}

static bool is_number(const graph *g, int value, float wanted) {
    float number = 0;
    return constant_float(g, value, &number) && is_near(number, wanted);
}

// The other operand of a commutative node that has this number for one, or NULL.
static const int *operand_beside(const graph *g, const graph_node *node, float number) {
    for (int i = 0; i < 2 && node != NULL; i++)
        if (is_number(g, node->operands[i], number))
            return &node->operands[1 - i];
    return NULL;
}

// Matches 1 + erf(x / sqrt 2), and returns the operand that holds x.
static const int *match_erf_gate(reader *r, int gate) {
    const int *erf_output = operand_beside(r->graph, take_part(r, gate, "Add"), 1);
    const graph_node *erf = erf_output != NULL ? take_part(r, *erf_output, "Erf") : NULL;
    if (erf == NULL)
        return NULL;
    const graph_node *quotient = take_part(r, erf->operands[0], "Div");
    if (quotient != NULL)
        return is_number(r->graph, quotient->operands[1], sqrtf(2)) ? quotient->operands : NULL;
    return operand_beside(r->graph, take_part(r, erf->operands[0], "Mul"), sqrtf(0.5F));
}

// Matches the three factors of GELU, of which `pair` is the product of two.
static const int *match_gelu(reader *r, int single, int pair) {
    const graph_node *inner = take_part(r, pair, "Mul");
    if (inner == NULL)
        return NULL;
    const int factors[MAX_FACTORS] = {single, inner->operands[0], inner->operands[1]};
    const int parts_so_far = r->part_count;
    for (int gate = 0; gate < MAX_FACTORS; gate++) {
        r->part_count = parts_so_far;
        const int *x = match_erf_gate(r, factors[gate]);
        const int a = factors[(gate + 1) % MAX_FACTORS];
        const int b = factors[(gate + 2) % MAX_FACTORS];
        if (x != NULL && ((a == *x && is_number(r->graph, b, 0.5F)) ||
                          (b == *x && is_number(r->graph, a, 0.5F))))
            return x;
    }
    return NULL;
}

// Returns an inner node's operand that holds the activation's input, or NULL.
static const int *match_product(reader *r, int x, int gate, padfuse_activation *activation) {
    const graph_node *node = take_part(r, gate, "Sigmoid");
    if (node != NULL) {
        *activation = PADFUSE_ACT_SILU;
        return node->operands[0] == x ? node->operands : NULL;
    }
    node = take_part(r, gate, "HardSigmoid");
    if (node != NULL) {
        *activation = PADFUSE_ACT_HARDSWISH;
        const bool matches = node->operands[0] == x &&
                             float_attribute(node, "beta", 0.5F) == 0.5F &&
                             is_near(float_attribute(node, "alpha", 0), 1.0F / 6);
        return matches ? node->operands : NULL;
    }
    *activation = PADFUSE_ACT_GELU;
    return match_gelu(r, x, gate);
}

const char *read_product(reader *r) {
    const int *operands = r->node->operands;
    for (int first = 0; first < 2; first++) {
        padfuse_activation activation = PADFUSE_ACT_NONE;
        const int *x = match_product(r, operands[first], operands[1 - first], &activation);
        if (x != NULL) {
            emit(r, PADFUSE_NODE_ACTIVATION, *x)->node.activation = activation;
            return use_tensor(r, *x);
        }
        r->part_count = 0;
    }
    return read_arithmetic(r);
}
