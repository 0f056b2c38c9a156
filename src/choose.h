// Picks the method, kernels and variant of each sublayer. choice.h declares pf_choose.
#ifndef PF_CHOOSE_H
#define PF_CHOOSE_H

#include "methods/method.h"

// Gives a sublayer whose weights are known the choice for its shape. If those weights do not suit
// it, the choice is first replaced by one that takes no more memory.
void pf_adopt_choice(pf_sublayer *layer, pf_choice *choice);

#endif
