// Concatenations and slices make tensors that are channels of others. While a network is created,
// an operation's root is only its parent in a tree of those.
#ifndef PF_NETWORK_ROOTS_H
#define PF_NETWORK_ROOTS_H

#include "network/network.h"

// Makes its parent the root of its tree, and returns that.
int32_t pf_find_root(pf_op *ops, int32_t index);

// How many of these tensors, from the first, are between them all of one root, in order. Those can
// move into a concatenation together. 0 if there are none.
int32_t pf_count_whole_root(pf_op *ops, const int32_t *tensors, int32_t count);

#endif
