// For the project's benchmark and tests, which link the static library.
#ifndef PF_CHOICE_HOOKS_H
#define PF_CHOICE_HOOKS_H

#include "padfuse.h"

#ifdef __cplusplus
extern "C" {
#endif

// padfuse_operator_create, with the algorithm that `model` has. The two descriptors may differ
// only in their padding and input_hint.
padfuse_status pf_operator_create_like(const padfuse_operator *model, const padfuse_desc *desc,
                                       const padfuse_weights *weights, padfuse_operator **op);

#ifdef __cplusplus
}
#endif

#endif
