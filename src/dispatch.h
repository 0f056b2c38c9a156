// The instruction sets, and the choice of one for this CPU.
#ifndef PF_DISPATCH_H
#define PF_DISPATCH_H

#include "kernels/table.h"
#include "layer/types.h"

typedef struct {
    const char *name;
    unsigned features; // that it needs; a set includes those whose features it has
    int vector_bits;
    // NULL where it adds nothing to the sets that it includes, or is not built.
    const pf_kernels *kernels[PF_KERNEL_FAMILIES];
    unsigned optional; // features of further sets that it includes on a CPU that has them
} pf_instruction_set;

// The index of the best built set that needs only these features: that of the widest vectors, and
// among those the one with the most features.
size_t pf_best_set(const pf_instruction_set *sets, size_t count, unsigned features);

// The max_isa that allows only what both of these do.
padfuse_isa pf_lower_cap(padfuse_isa a, padfuse_isa b);

// The best table for the type, on this CPU and within `max_isa`.
const pf_kernels *pf_kernels_for(padfuse_isa max_isa, padfuse_type type);
// The next best after `kernels`, or NULL after the scalar ones.
const pf_kernels *pf_older_kernels(const pf_kernels *kernels, padfuse_type type);

#endif
