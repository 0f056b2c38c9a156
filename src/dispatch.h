// Chooses the table of kernels for this CPU.
#ifndef PF_DISPATCH_H
#define PF_DISPATCH_H

#include "kernels/contracts.h"

const pf_kernels *pf_kernels_for(padfuse_isa max_isa, padfuse_type type);
// Those of an included set whose vectors are half as wide, or NULL.
const pf_kernels *pf_narrower_kernels(const pf_kernels *kernels);

#endif
