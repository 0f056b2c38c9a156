// Sizes the bands of a chain, when it is planned.
#ifndef PF_NETWORK_CAPACITY_H
#define PF_NETWORK_CAPACITY_H

#include "network/plan.h"

// How far ahead of the chain's result a stage may have to run, in its own rows.
typedef struct {
    double lead;
    // Of a root: the same for all its tensors, and for the rows that they keep.
    double highest, lowest;
} pf_lead;

// Sets each stage's pace and each band's capacity. `leads` has room for every stage of the plan.
void pf_size_bands(pf_stage *stages, const pf_step *step, pf_lead *leads);

#endif
