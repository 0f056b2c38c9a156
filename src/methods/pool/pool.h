// What the ways of pooling share.
#ifndef PF_METHODS_POOL_POOL_H
#define PF_METHODS_POOL_POOL_H

#include <math.h>

#include "methods/method.h"
#include "methods/pool/contract.h"

enum { PF_POOL_TAPS = 256 }; // the most in one call of a kernel
_Static_assert((int)PF_POOL_TAPS <= (int)PF_LONGEST_LISTED_KERNEL, "regions need stored spans");

// Some outputs of a few rows, and some of their channels.
typedef struct {
    int64_t at[PF_AXES];
    int64_t end, rows;
    pf_range channels;
} pf_pool_strip;

// Runs a job of `windows` that share their taps. One lone window may be repeated down `rows` of the
// pass's tensors.
void pf_pool_reduce(const pf_pass *pass, pf_reduce_job *job, int64_t windows, int64_t rows);

// Each region's windows through one list of taps. The strip's rows are in one span.
void pf_pool_whole_windows(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip);
// The strip's input rows into lines in the workspace, and then along those.
void pf_pool_separably(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip);

// Both start their workspace with this; the lines follow.
typedef struct {
    pf_address taps[PF_POOL_TAPS], rows[PF_POOL_TAPS];
} pf_pool_lists;

// How many neighbouring windows along an axis can share their taps.
static inline int64_t pf_pool_group(const pf_axis *axis) {
    return axis->stride == 1 && axis->dilation == 1 ? pf_min(axis->kernel, PF_POOL_GROUP) : 1;
}

static inline int64_t pf_line_length(const pf_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + pf_axis_extent(axis);
}

// One window that is the whole image, streamed through the first cache.
enum { PF_GLOBAL_CHANNELS = 2048 }; // the most at a time
bool pf_pool_is_global(const pf_pass *pass);
int64_t pf_global_workspace_size(void);
void pf_pool_globally(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip);

// One window at a time, for any window: adaptive, huge, with indices, or with p above 2.
int64_t pf_window_workspace_size(void);
void pf_pool_by_windows(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip);

static inline pf_reduction pf_reduction_of(const padfuse_desc *desc) {
    if (desc->kind == PADFUSE_LPPOOL)
        return desc->p == 1 ? PF_SUM_ABS : PF_SUM_SQUARES;
    return desc->kind == PADFUSE_MAXPOOL ? PF_MAX : PF_SUM;
}

// A maximum may be clamped at every stage, since that changes nothing at the last.
static inline pf_reduce_job pf_pool_job(const pf_pass *pass, const pf_call *call, size_t channels) {
    pf_reduce_job job = {.channels = channels};
    if (pass->layer->type->is_quantised) {
        job.is_signed = pass->layer->type->lowest < 0;
        job.lowest = (int)call->epilogue.min + call->epilogue.quant.output_zero;
        job.highest = (int)call->epilogue.max + call->epilogue.quant.output_zero;
    }
    return job;
}

// What an average divides by.
static inline int64_t pf_pool_divisor(const padfuse_desc *desc, int64_t counted) {
    return desc->divisor != PADFUSE_UNSET ? desc->divisor : pf_max(counted, 1);
}

#endif
