// What the two ways of pooling share.
#ifndef PF_METHODS_POOL_H
#define PF_METHODS_POOL_H

#include <math.h>

#include "method.h"

enum { PF_POOL_TAPS = 256 }; // the most in one call of a kernel

// Some outputs of one row, and some of their channels.
typedef struct {
    int64_t at[PF_AXES];
    int64_t end;
    pf_range channels;
} pf_pool_strip;

// One window at a time, for any window: adaptive, huge, with indices, or with p above 2.
int64_t pf_window_workspace_size(void);
void pf_pool_by_windows(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip);

static inline pf_reduction pf_reduction_of(const padfuse_desc *desc) {
    if (desc->kind == PADFUSE_LPPOOL)
        return desc->p == 1 ? PF_SUM_ABS : PF_SUM_SQUARES;
    return desc->kind == PADFUSE_MAXPOOL ? PF_MAX : PF_SUM;
}

// What an average divides by.
static inline int64_t pf_pool_divisor(const padfuse_desc *desc, int64_t counted) {
    return desc->divisor != PADFUSE_UNSET ? desc->divisor : pf_max(counted, 1);
}

#endif
