// A network while it is created. Its nodes are checked, lowered to operations and folded one by
// one; then the operations are put in order, and the layers get their operators.
#ifndef PF_NETWORK_DRAFT_H
#define PF_NETWORK_DRAFT_H

#include "codes.h"
#include "network/stage.h"

typedef struct {
    padfuse_node node; // of full size
    padfuse_desc *desc;
    pf_tensor_type tensor;
    padfuse_quant quant; // zeros, unless that is of 8 bits
    int32_t readers;     // that an output needs
    bool is_live;
    bool shares_weights; // with another layer
    bool drops_bias;     // since theirs differ
} pf_draft_node;

static inline pf_codes pf_codes_of(const pf_draft_node *own) {
    return (pf_codes){own->tensor.type, own->quant};
}

static inline bool pf_is_same_codes(pf_codes a, pf_codes b) {
    return a.type == b.type && pf_is_same_quant(a.quant, b.quant);
}

typedef struct {
    int32_t readers;  // of the last node that was folded into it
    bool is_deferred; // it runs just before its first reader
} pf_draft_op;

typedef struct {
    padfuse_network *network;
    pf_heap scratch;
    pf_draft_node *nodes;
    pf_draft_op *ops;
    int64_t failed_node;
} pf_draft;

// The number of nodes that this one reads, and one of them.
static inline size_t pf_count_reads(const padfuse_node *node) {
    if (node->kind == PADFUSE_NODE_INPUT || node->kind == PADFUSE_NODE_CONCAT)
        return node->input_count;
    return node->other != PADFUSE_NO_NODE ? 2 : 1;
}

static inline int64_t pf_read_at(const padfuse_node *node, size_t index) {
    return node->kind == PADFUSE_NODE_CONCAT ? node->inputs[index]
           : index == 0                      ? node->input
                                             : node->other;
}

// check.c: copies the nodes, and finds their tensors' types and which of them are needed.
padfuse_status pf_read_nodes(pf_draft *draft, const padfuse_node *nodes, size_t count);
// A descriptor that has only the node's activation.
padfuse_desc pf_activation_of(const padfuse_node *node);

// check_8bit.c: the type of a node's first input, and a layer's `other`.
padfuse_status pf_check_input_type(const padfuse_node *node, padfuse_type type);
padfuse_status pf_check_zero_point(pf_draft *draft, const pf_draft_node *own);
// Sets the quantisation of a node that has its tensor.
padfuse_status pf_check_quant(const pf_draft *draft, pf_draft_node *own);

// sharing.c
padfuse_status pf_find_shared_weights(pf_draft *draft);
// For each operation, the first layer whose operator it can use, or PF_NONE if it is not a layer.
padfuse_status pf_find_shared_operators(pf_draft *draft, int32_t *owners);

// lower.c
padfuse_status pf_lower_nodes(pf_draft *draft);

// order.c
padfuse_status pf_order_ops(pf_draft *draft);

// operators.c: `hinted` has a stage for each operation, whose shape is zeros if it is unknown.
padfuse_status pf_make_operators(pf_draft *draft, const pf_stage *hinted, bool is_exact);
// Adds the layers' costs to these, and packs nothing.
padfuse_status pf_estimate_operators(pf_draft *draft, const pf_stage *hinted, bool is_exact,
                                     padfuse_node_cost *costs);

#endif
