// The plan: an operator's passes over one input shape, with their spans, in one block of memory.
#ifndef PF_PLAN_H
#define PF_PLAN_H

#include "operator.h"

struct padfuse_plan {
    padfuse_plan_info info;
    const padfuse_operator *op;
    int rank;
    pf_axis axes[PF_AXES];
    pf_view input, output, residual;
    int64_t index_bytes; // may be saturated
    pf_pass *passes;
    int64_t pass_count;
    int64_t turns; // a part goes through all the passes this often, for some of its share each time
    // Copied from the operator, which may be destroyed first.
    void (*release)(void *context, void *memory);
    void *allocator_context;
    void *allocation; // NULL in the caller's memory
};

#endif
