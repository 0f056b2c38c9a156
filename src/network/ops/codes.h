// Runs the operation in a stage's `codes`, which a port may have too.
#ifndef PF_NETWORK_OPS_CODES_H
#define PF_NETWORK_OPS_CODES_H

#include "network/stage.h"

enum { PF_CODES_WORKSPACE = 12 << 10 };

double pf_cycles_of_codes(const pf_stage *stage);

// Adjacent elements.
void pf_run_codes(const pf_stage *stage, pf_address first, pf_address second, pf_address output,
                  size_t count);
void pf_run_line_of_codes(const pf_stage *stage, const pf_band *band, pf_elementwise_job line);

#endif
