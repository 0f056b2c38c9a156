// Lowers what has no counterpart in float32. Whatever is a function of one 8-bit value becomes a
// table. A table of a table is one table, so a table's input is never another.
#include "network/fold.h"
#include "network/lowering.h"

static padfuse_status append_codes(pf_lowering *l, pf_code_parameters codes, padfuse_type type,
                                   int32_t input_count) {
    const int64_t channels = l->network->ops[l->result].tensor.channels;
    pf_op *op = pf_append(l, &pf_codes_kind, input_count);
    op->tensor.type = type;
    if (input_count == 1)
        op->tensor.channels = channels;
    PF_TRY_TAKE(op->codes, &l->network->heap, 1);
    *op->codes = codes;
    return pf_ok();
}

static pf_code_operand operand_of(pf_codes codes) {
    const uint8_t flip = pf_traits_of(codes.type)->sign_flip;
    return (pf_code_operand){codes.quant.scale, codes.quant.zero_point - flip, flip};
}

padfuse_status pf_lower_quantise(pf_lowering *l, pf_codes to) {
    const pf_code_parameters codes = {PF_QUANTISE, .constants.scale = to.quant.scale};
    pf_op *host = &l->network->ops[l->result];
    if (pf_dequantises(host) && pf_has_one_reader(l->draft, l->result)) {
        const pf_draft_node *nodes = l->draft->nodes;
        host->folded_into = l->index;
        l->result = host->inputs[0];
        return pf_lower_requantise(l, pf_codes_of(&nodes[nodes[host->node].node.input]), to);
    }
    if (host->kind == &pf_input_kind && pf_has_one_reader(l->draft, l->result)) {
        PF_TRY_TAKE(host->codes, &l->network->heap, 1);
        *host->codes = codes;
        host->tensor.type = to.type;
    } else {
        PF_TRY(append_codes(l, codes, to.type, 1));
    }
    l->network->ops[l->result].epilogue = pf_bounds_of_type(to);
    return pf_ok();
}

padfuse_status pf_lower_dequantise(pf_lowering *l, pf_codes from) {
    const pf_code_parameters codes = {PF_DEQUANTISE, .constants.operands = {operand_of(from)}};
    return append_codes(l, codes, PADFUSE_F32, 1);
}

// A tensor as a function of the bytes of another, which may be itself.
typedef struct {
    int32_t source;
    uint8_t table[PF_TABLE_SIZE];
} function;

static bool is_table(const pf_op *op) {
    return op->codes != NULL && op->codes->table != NULL;
}

static function function_of(const pf_lowering *l, int32_t index) {
    const pf_op *op = &l->network->ops[index];
    function f = {.source = is_table(op) ? op->inputs[0] : index};
    for (int byte = 0; byte < PF_TABLE_SIZE; byte++)
        f.table[byte] = is_table(op) ? op->codes->table[byte] : (uint8_t)byte;
    return f;
}

static bool is_identity(const uint8_t *table) {
    for (int byte = 0; byte < PF_TABLE_SIZE; byte++)
        if (table[byte] != byte)
            return false;
    return true;
}

static bool can_be_rewritten(const pf_lowering *l, int32_t index) {
    const pf_op *op = &l->network->ops[index];
    return op->kind == &pf_codes_kind && is_table(op) && pf_has_one_reader(l->draft, index);
}

// A table that all its readers pass over in this way never runs.
static void pass_over(const pf_lowering *l, int32_t index) {
    if (is_table(&l->network->ops[index]))
        l->network->ops[index].folded_into = l->index;
}

// The result so far is the function's source, or a table of that.
static padfuse_status lower_function(pf_lowering *l, const function *f, padfuse_type type) {
    if (!can_be_rewritten(l, l->result)) {
        pass_over(l, l->result);
        l->result = f->source;
        pf_code_parameters codes = {0};
        PF_TRY_TAKE(codes.table, &l->network->heap, PF_TABLE_SIZE);
        PF_TRY(append_codes(l, codes, type, 1));
    }
    pf_op *op = &l->network->ops[l->result];
    memcpy(op->codes->table, f->table, PF_TABLE_SIZE);
    op->tensor.type = type;
    op->last_node = PF_NONE;
    // The view keeps its table, by which later nodes know it as a function of its source.
    if (is_identity(f->table)) {
        op->kind = &pf_view_kind;
        op->root = f->source;
    }
    return pf_ok();
}

padfuse_status pf_lower_table(pf_lowering *l, const uint8_t *table, padfuse_type type) {
    if (type == l->network->ops[l->result].tensor.type && pf_has_one_reader(l->draft, l->result) &&
        (is_identity(table) || pf_fold_clamp(l->draft, l->result, table)))
        return pf_ok();
    function f = function_of(l, l->result);
    for (int byte = 0; byte < PF_TABLE_SIZE; byte++)
        f.table[byte] = table[f.table[byte]];
    return lower_function(l, &f, type);
}

static void tabulate_activation(pf_codes from, const padfuse_desc *desc, pf_codes to,
                                uint8_t table[PF_TABLE_SIZE]) {
    const pf_epilogue activation = pf_make_epilogue(desc);
    pf_tabulate(from, &activation, to, table);
}

padfuse_status pf_lower_requantise(pf_lowering *l, pf_codes from, pf_codes to) {
    uint8_t table[PF_TABLE_SIZE];
    tabulate_activation(from, &(padfuse_desc){.activation = PADFUSE_ACT_NONE}, to, table);
    return pf_lower_table(l, table, to.type);
}

bool pf_take_table(padfuse_desc *desc, uint8_t table[PF_TABLE_SIZE]) {
    const pf_codes input = {desc->type, desc->in_quant};
    const pf_codes output = {pf_output_type(desc), desc->out_quant};
    const bool is_max = desc->kind == PADFUSE_MAXPOOL;
    if (!pf_is_8bit(output.type) ||
        !(pf_looks_up_activation(desc) || (is_max && !pf_is_same_codes(input, output))))
        return false;
    const pf_codes read = is_max ? input : (pf_codes){output.type, desc->act_quant};
    tabulate_activation(read, desc, output, table);
    desc->activation = PADFUSE_ACT_NONE;
    desc->out_type = is_max ? PADFUSE_OUT_SAME : desc->out_type;
    desc->out_quant = read.quant;
    desc->act_quant = (padfuse_quant){0, 0};
    return true;
}

static float with_scalar(const padfuse_node *node, float x) {
    if (node->kind == PADFUSE_NODE_HARD_SIGMOID)
        return fminf(fmaxf(node->alpha * x + node->beta, 0), 1);
    const float a = node->values_first ? node->values[0] : x;
    const float b = node->values_first ? x : node->values[0];
    switch (node->kind) {
    case PADFUSE_NODE_ADD: return a + b;
    case PADFUSE_NODE_SUBTRACT: return a - b;
    case PADFUSE_NODE_MULTIPLY: return a * b;
    case PADFUSE_NODE_DIVIDE: return a / b;
    default: return a < 0 ? a * b : a;
    }
}

static padfuse_status lower_unary(pf_lowering *l) {
    const pf_codes from = pf_codes_of(&l->draft->nodes[l->node->input]);
    const pf_codes to = pf_codes_of(l->own);
    uint8_t table[PF_TABLE_SIZE];
    if (l->node->kind == PADFUSE_NODE_ACTIVATION) {
        const padfuse_desc desc = pf_activation_of(l->node);
        tabulate_activation(from, &desc, to, table);
    } else {
        for (int byte = 0; byte < PF_TABLE_SIZE; byte++)
            table[byte] = pf_quantise(to, with_scalar(l->node, pf_dequantise(from, (uint8_t)byte)));
    }
    return pf_lower_table(l, table, to.type);
}

static pf_code_parameters binary_of(const pf_lowering *l) {
    pf_code_operand a = operand_of(pf_codes_of(&l->draft->nodes[l->node->input]));
    pf_code_operand b = operand_of(pf_codes_of(&l->draft->nodes[l->node->other]));
    const float scale = l->own->quant.scale;
    if (l->node->kind == PADFUSE_NODE_DIVIDE)
        return (pf_code_parameters){PF_DIVIDE_CODES, {{a, b}, scale}, NULL};
    if (l->node->kind == PADFUSE_NODE_MULTIPLY)
        return (pf_code_parameters){PF_MULTIPLY_CODES, {{a, b}, a.scale * b.scale / scale}, NULL};
    a.scale /= scale;
    b.scale /= l->node->kind == PADFUSE_NODE_SUBTRACT ? -scale : scale;
    return (pf_code_parameters){PF_ADD_CODES, {{a, b}, 0}, NULL};
}

static padfuse_status lower_binary(pf_lowering *l) {
    const pf_code_parameters codes = binary_of(l);
    const pf_epilogue bounds = pf_bounds_of_type(pf_codes_of(l->own));
    const int32_t other = l->network->node_ops[l->node->other];
    function f = function_of(l, l->result);
    const function g = function_of(l, other);
    if (f.source != g.source) {
        PF_TRY(append_codes(l, codes, l->tensor.type, 2));
        pf_op *op = &l->network->ops[l->result];
        op->inputs[1] = other;
        op->epilogue = bounds;
        if (codes.operation == PF_ADD_CODES)
            pf_offer_residual(l->draft, op);
        return pf_ok();
    }
    // The kernel itself fills the table, so the bits are those that it would have given.
    l->network->own_kernels_8bit->codes[codes.operation](
        &(pf_code_job){{(pf_address)f.table, (pf_address)g.table},
                       (pf_address)f.table,
                       PF_TABLE_SIZE,
                       &codes.constants,
                       &bounds});
    const bool takes_other = can_be_rewritten(l, other);
    pass_over(l, takes_other ? l->result : other);
    l->result = takes_other ? other : l->result;
    return lower_function(l, &f, l->tensor.type);
}

static bool is_binary(const padfuse_node *node) {
    return node->kind >= PADFUSE_NODE_ADD && node->kind <= PADFUSE_NODE_DIVIDE &&
           node->other != PADFUSE_NO_NODE;
}

bool pf_is_arithmetic_on_codes(const padfuse_node *node) {
    return is_binary(node) || node->value_count == 1 || node->kind == PADFUSE_NODE_ACTIVATION ||
           node->kind == PADFUSE_NODE_HARD_SIGMOID;
}

padfuse_status pf_lower_arithmetic_on_codes(pf_lowering *l) {
    return is_binary(l->node) ? lower_binary(l) : lower_unary(l);
}
