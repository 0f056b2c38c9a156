// Reads the operators that broadcast: Add, Sub, Mul, Div and PRelu.
#include "reader.h"

enum { BROADCASTS_AS_NUMPY_SINCE = 7 };

static padfuse_node_kind arithmetic_kind(const graph_node *node) {
    if (node_is(node, "Add"))
        return PADFUSE_NODE_ADD;
    if (node_is(node, "Sub"))
        return PADFUSE_NODE_SUBTRACT;
    return node_is(node, "Mul") ? PADFUSE_NODE_MULTIPLY : PADFUSE_NODE_DIVIDE;
}

// The position of the operand that gives the result its rank. A variable wins a tie.
static int main_operand(const reader *r) {
    const int *operands = r->node->operands;
    const int first = r->translation->tensors[operands[0]].rank;
    const int second = r->translation->tensors[operands[1]].rank;
    return second > first || (second == first && r->graph->values[operands[0]].is_constant);
}

const char *read_arithmetic(reader *r) {
    if (r->node->version < BROADCASTS_AS_NUMPY_SINCE || node_input(r->node, 1) == NONE)
        return "it does not broadcast as NumPy does";
    const padfuse_node_kind kind = arithmetic_kind(r->node);
    const int position = main_operand(r);
    const int x = r->node->operands[position];
    int other = r->node->operands[1 - position];
    REQUIRE(use_tensor(r, x));
    const tensor *tensors = r->translation->tensors;

    size_t count = 0;
    if (is_per_channel(r, other, &tensors[x], &count)) {
        operation *op = emit(r, kind, x);
        op->constants[FIELD_VALUES] = other;
        op->node.value_count = count;
        op->node.values_first =
            position == 1 && (kind == PADFUSE_NODE_SUBTRACT || kind == PADFUSE_NODE_DIVIDE);
        return NULL;
    }
    if (tensors[other].rank == tensors[x].rank) {
        REQUIRE(use_tensor(r, other));
    } else {
        REQUIRE(import_tensor(r, other, FORM_CHANNELS_FIRST, tensors[x].rank));
        other = PREVIOUS;
    }
    emit(r, kind, position == 0 ? x : other)->node.other = position == 0 ? other : x;
    return NULL;
}

const char *read_prelu(reader *r) {
    operation *op = emit(r, PADFUSE_NODE_PRELU, r->node->operands[0]);
    op->constants[FIELD_VALUES] = node_input(r->node, 1);
    if (r->node->version < BROADCASTS_AS_NUMPY_SINCE ||
        !is_per_channel(r, node_input(r->node, 1), r->input, &op->node.value_count))
        return "its slopes are not constants for each channel";
    return NULL;
}
