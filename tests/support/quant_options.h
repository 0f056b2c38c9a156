// What an 8-bit layer may have besides symmetric weights, one type and a clamp.
#ifndef PADFUSE_TESTS_QUANT_OPTIONS_H
#define PADFUSE_TESTS_QUANT_OPTIONS_H

#include "layer.h"

// In an order in which they can be added to one layer.
typedef enum {
    INT32_OUTPUT,
    FLOAT_OUTPUT,
    OTHER_CODE_TYPE,
    WEIGHT_ZERO_POINTS,
    RESCALED_POOL,
    TIES_TO_EVEN,
    TABLE_ACTIVATION,
    QUANTISED_RESIDUAL,
    QUANT_OPTION_COUNT
} quant_option;

padfuse_quant draw_quant(padfuse_type type, rng *random);

// Returns false, and changes nothing, if the option does not apply to this 8-bit layer.
bool add_quant_option(padfuse_desc *desc, quant_option option, rng *random);
void add_some_quant_options(padfuse_desc *desc, rng *random);

#endif
