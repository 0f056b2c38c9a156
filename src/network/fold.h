// The rewrites that give a node's work to an operation beside it. `host` gives the node's input.
#ifndef PF_NETWORK_FOLD_H
#define PF_NETWORK_FOLD_H

#include "network/draft.h"

// Changes the layer only if its result is then exactly that of the two.
bool pf_fold_pad(const pf_op *pad, const pf_op *unpadded, pf_layer_parameters *layer);

// Whether nothing but the node that is being lowered needs this tensor as it is.
static inline bool pf_has_one_reader(const pf_draft *draft, int32_t index) {
    return draft->ops[index].readers == 1;
}

// These take longer than a small layer's sums. They run twice as fast along a whole band, in place,
// as on one tile at a time. Unlike the sigmoid and tanh, they do not bear on a layer's error.
static inline bool pf_is_better_apart(padfuse_activation activation) {
    return activation == PADFUSE_ACT_SILU || activation == PADFUSE_ACT_GELU ||
           activation == PADFUSE_ACT_ELU;
}

bool pf_fold_activation(pf_draft *draft, int32_t host, const pf_epilogue *activation);

// The map's constants must outlive the draft. `is_folded` is set unless it fails.
padfuse_status pf_fold_affine(pf_draft *draft, int32_t host, pf_affine map, bool *is_folded);

// Those of an 8-bit result into which nothing is folded yet.
pf_epilogue pf_bounds_of_type(pf_codes codes);

// Narrows the bounds of the host, which has one reader, if the table is only a clamp of its codes.
bool pf_fold_clamp(pf_draft *draft, int32_t host, const uint8_t table[PF_TABLE_SIZE]);

// Picks a convolution that could add the other input as its residual, and moves it up to the add.
// The plan joins the two if their shapes turn out to be equal.
void pf_offer_residual(pf_draft *draft, pf_op *add);

#endif
