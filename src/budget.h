// Chooses the methods of all a layer's filters, so that their packed weights fit its cap.
#ifndef PF_BUDGET_H
#define PF_BUDGET_H

#include "methods/method.h"

typedef struct {
    const padfuse_operator *model; // whose choices to take, or NULL
    // A transposed layer's phases have at most two lengths along each axis, and those of one shape
    // share a choice: there are few searches, however many phases.
    pf_choice by_shape[1 << PADFUSE_MAX_RANK];
    int64_t packed; // bytes in all
    int64_t fold;   // the largest
} pf_choices;

// Needs no weights.
padfuse_status pf_choose_within_cap(const padfuse_desc *desc, const padfuse_operator *model,
                                    pf_choices *choices);

// Gives the outline of filter `index` its choice. If its weight_sum is too large for that to be
// exact, it gets another that takes no more memory.
void pf_apply_choice(pf_choices *choices, int64_t index, pf_filter *filter);

// In whole cache lines.
int64_t pf_packed_size_of(const pf_filter *filter);

#endif
