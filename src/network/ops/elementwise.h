// What element-wise operations on floats and on 8-bit values have in common.
#ifndef PF_NETWORK_OPS_ELEMENTWISE_H
#define PF_NETWORK_OPS_ELEMENTWISE_H

#include "network/stage.h"

padfuse_status pf_broadcast_shape(pf_stage *stage);

typedef void (*pf_line_fn)(const pf_stage *stage, const pf_band *band, pf_elementwise_job line);

// Cuts a band into the longest lines of pixels that are evenly spaced in every operand.
void pf_run_lines(const pf_stage *stage, const pf_band *band, pf_line_fn run_line);

#endif
