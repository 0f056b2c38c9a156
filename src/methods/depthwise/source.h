// Where a box's tiles find their inputs: in the tensor, or staged in the workspace.
#ifndef PF_METHODS_DEPTHWISE_SOURCE_H
#define PF_METHODS_DEPTHWISE_SOURCE_H

#include "methods/depthwise/depthwise.h"

typedef struct {
    bool is_staged;
    pf_address base; // of the box's first input along the row, at the first channel
    // For each of its inputs on the outer axes. A plane or row of zeros has PF_NO_OFFSET.
    const size_t *planes, *rows;
    size_t tap_step[PF_AXES], output_step[PF_AXES]; // where all inputs exist
    // If it is staged:
    int64_t row_count;
    const pf_copy *copies, *copies_end;
} pf_source;

// Each keeps its lists in the workspace, so only the latest is valid.
pf_source pf_source_in_place(const pf_pass *pass, const pf_call *call, const pf_box *box);
pf_source pf_source_staged(const pf_pass *pass, const pf_call *call, const pf_box *box);

// Stages some channels. The fill is the same for all, so it is written only with the box's first.
void pf_stage_channels(const pf_pass *pass, const pf_call *call, const pf_box *box,
                       const pf_source *source, pf_range channels);

#endif
