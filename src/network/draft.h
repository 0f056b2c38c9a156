// A network while it is created. Its nodes are checked, lowered to operations and folded one by
// one; then the operations are put in order, and the layers get their operators.
#ifndef PF_NETWORK_DRAFT_H
#define PF_NETWORK_DRAFT_H

#include "network/stage.h"

typedef struct {
    padfuse_node node; // of full size
    padfuse_desc *desc;
    pf_tensor_type tensor;
    int32_t readers; // that an output needs
    bool is_live;
    bool shares_weights; // with another layer
    bool drops_bias;     // since theirs differ
} pf_draft_node;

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

// check.c: copies the nodes, and finds their tensors' types and which of them are needed.
padfuse_status pf_read_nodes(pf_draft *draft, const padfuse_node *nodes, size_t count);
// The number of nodes that this one reads, and one of them.
size_t pf_count_reads(const padfuse_node *node);
int64_t pf_read_at(const padfuse_node *node, size_t index);
// A descriptor that has only the node's activation.
padfuse_desc pf_activation_of(const padfuse_node *node);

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
