// 8-bit layers: what their weights must meet, and the constants of their requantisation.
#ifndef PF_QUANT_H
#define PF_QUANT_H

#include "methods/method.h"

padfuse_status pf_check_scales(const padfuse_desc *desc, const pf_weights *weights);

// Refuses a sublayer whose sums could overflow, and sets its weight_sum.
padfuse_status pf_check_sums(pf_sublayer *layer, const pf_weights *weights);

// The tables have `entries`, which repeat the channels over and over.
int64_t pf_quant_tables_size(const padfuse_desc *desc, int64_t entries);
// Completes an epilogue whose bounds are still real values.
void pf_quantise_epilogue(const padfuse_desc *desc, const pf_weights *weights, void *tables,
                          int64_t entries, pf_epilogue *epilogue);

#endif
