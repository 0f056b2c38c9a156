// Makes a sublayer's pass over a plan's input.
#ifndef PF_PASSES_H
#define PF_PASSES_H

#include "plan.h"

// Its geometry, without spans. Its sublayer is the first of the operator's forms.
pf_pass pf_pass_outline(const padfuse_plan *plan, int64_t index);

// Moves the pass's axes of size 1 outwards, and gives it the form that is fastest for its size.
// That is kept in `own`, with its axes in the same order.
void pf_choose_pass_form(pf_pass *pass, pf_sublayer *own);

#endif
