// The operator: a descriptor with its packed sublayers, in one block of memory.
#ifndef PF_OPERATOR_H
#define PF_OPERATOR_H

#include "methods/method.h"

struct padfuse_operator {
    padfuse_desc desc;
    pf_tuning tuning;
    pf_epilogue epilogue;
    pf_sublayer *sublayers; // each in its first form
    int64_t sublayer_count;
    void *allocation;
};

// From the descriptor's activation alone, and so without what 8 bits add.
pf_epilogue pf_make_epilogue(const padfuse_desc *desc);

// Through the descriptor's allocator, with room for pf_align. NULL on failure.
void *pf_allocate(const padfuse_desc *desc, int64_t size);

#endif
