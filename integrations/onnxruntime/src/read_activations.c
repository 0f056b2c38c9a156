// Reads activations, both single nodes and those that exporters spell as a product.
#include "layers.h"

#include <float.h>
#include <math.h>

static const char *read_clip(const graph *g, const graph_node *node, padfuse_desc *desc) {
    desc->activation = PADFUSE_ACT_CLAMP;
    desc->clamp_min = float_attribute(node, "min", -FLT_MAX);
    desc->clamp_max = float_attribute(node, "max", FLT_MAX);
    const int low = node_input(node, 1);
    const int high = node_input(node, 2);
    if ((low != NONE && !constant_float(g, low, &desc->clamp_min)) ||
        (high != NONE && !constant_float(g, high, &desc->clamp_max)))
        return "its bounds are not constant";
    return NULL;
}

const char *read_activation(network *net, int n) {
    static const char *const gelu_forms[] = {"none"};
    const graph_node *node = &net->graph.nodes[n];
    padfuse_desc *desc = &net->layers[n].desc;
    const char *refusal = describe_copy(&net->graph.values[node->operands[0]], desc);
    if (refusal != NULL)
        return refusal;

    if (node_is(node, "Clip")) {
        refusal = read_clip(&net->graph, node, desc);
    } else if (node_is(node, "LeakyRelu")) {
        desc->activation = PADFUSE_ACT_LEAKY;
        desc->leaky_slope = float_attribute(node, "alpha", desc->leaky_slope);
    } else if (node_is(node, "Gelu")) {
        desc->activation = PADFUSE_ACT_GELU;
        if (choice_attribute(node, "approximate", gelu_forms, COUNT_OF(gelu_forms)) == NONE)
            refusal = "it is not the erf form";
    } else if (node_is(node, "HardSwish")) {
        desc->activation = PADFUSE_ACT_HARDSWISH;
    } else if (node_is(node, "Sigmoid")) {
        desc->activation = PADFUSE_ACT_SIGMOID;
    } else {
        desc->activation = node_is(node, "Tanh") ? PADFUSE_ACT_TANH : PADFUSE_ACT_RELU;
    }
    const padfuse_status status = padfuse_check(desc);
    return status.code == PADFUSE_OK ? refusal : status.message;
}

enum { MAX_FACTORS = 3, MAX_PARTS = 4 };

// A product being matched, and the inner nodes that the match has gone through.
typedef struct {
    const graph *graph;
    int parts[MAX_PARTS];
    int part_count;
} spelling;

// The node that makes `value`, if it has this type and only one operand reads it.
static const graph_node *take_part(spelling *s, int value, const char *type) {
    if (value == NONE || s->part_count == MAX_PARTS)
        return NULL;
    const graph_value *v = &s->graph->values[value];
    if (v->producer == NONE || v->uses != 1 || v->is_output)
        return NULL;
    const graph_node *node = &s->graph->nodes[v->producer];
    if (!node_is(node, type) || node->has_provider)
        return NULL;
    s->parts[s->part_count++] = v->producer;
    return node;
}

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
static const int *match_erf_gate(spelling *s, int gate) {
    const int *erf_output = operand_beside(s->graph, take_part(s, gate, "Add"), 1);
    const graph_node *erf = erf_output != NULL ? take_part(s, *erf_output, "Erf") : NULL;
    if (erf == NULL)
        return NULL;
    const graph_node *quotient = take_part(s, erf->operands[0], "Div");
    if (quotient != NULL)
        return is_number(s->graph, quotient->operands[1], sqrtf(2)) ? quotient->operands : NULL;
    return operand_beside(s->graph, take_part(s, erf->operands[0], "Mul"), sqrtf(0.5F));
}

// Matches the three factors of GELU, of which `pair` is the product of two.
static const int *match_gelu(spelling *s, int single, int pair) {
    const graph_node *inner = take_part(s, pair, "Mul");
    if (inner == NULL)
        return NULL;
    const int factors[MAX_FACTORS] = {single, inner->operands[0], inner->operands[1]};
    const int parts_so_far = s->part_count;
    for (int gate = 0; gate < MAX_FACTORS; gate++) {
        s->part_count = parts_so_far;
        const int *x = match_erf_gate(s, factors[gate]);
        const int a = factors[(gate + 1) % MAX_FACTORS];
        const int b = factors[(gate + 2) % MAX_FACTORS];
        if (x != NULL && ((a == *x && is_number(s->graph, b, 0.5F)) ||
                          (b == *x && is_number(s->graph, a, 0.5F))))
            return x;
    }
    return NULL;
}

// Returns an inner node's operand that holds the activation's input, or NULL.
static const int *match_product(spelling *s, int x, int gate, padfuse_activation *activation) {
    const graph_node *node = take_part(s, gate, "Sigmoid");
    if (node != NULL) {
        *activation = PADFUSE_ACT_SILU;
        return node->operands[0] == x ? node->operands : NULL;
    }
    node = take_part(s, gate, "HardSigmoid");
    if (node != NULL) {
        *activation = PADFUSE_ACT_HARDSWISH;
        const bool matches = node->operands[0] == x &&
                             float_attribute(node, "beta", 0.5F) == 0.5F &&
                             is_near(float_attribute(node, "alpha", 0), 1.0F / 6);
        return matches ? node->operands : NULL;
    }
    *activation = PADFUSE_ACT_GELU;
    return match_gelu(s, x, gate);
}

const char *read_product(network *net, int n) {
    const int *operands = net->graph.nodes[n].operands;
    layer *product = &net->layers[n];
    for (int first = 0; first < 2; first++) {
        spelling s = {.graph = &net->graph};
        padfuse_activation activation = PADFUSE_ACT_NONE;
        const int *x = match_product(&s, operands[first], operands[1 - first], &activation);
        if (x == NULL)
            continue;
        const char *refusal = describe_copy(&net->graph.values[*x], &product->desc);
        if (refusal != NULL)
            return refusal;
        product->desc.activation = activation;
        product->inputs = x;
        for (int i = 0; i < s.part_count; i++)
            net->layers[s.parts[i]] =
                (layer){.kind = LAYER_PART, .whole = n, .region = NONE, .output = NONE};
        return NULL;
    }
    return "it does not spell an activation";
}
