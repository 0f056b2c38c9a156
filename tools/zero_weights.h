// An operator for a layer that comes without weights.
#ifndef PADFUSE_TOOLS_ZERO_WEIGHTS_H
#define PADFUSE_TOOLS_ZERO_WEIGHTS_H

#include "layer_kind.h"

// The kernel does not depend on the weights' values, so one zero stands for all of them.
static inline padfuse_status create_with_zero_weights(const padfuse_desc *desc,
                                                      padfuse_operator **op) {
    static const float zero = 0, scale = 1;
    if (is_pool(desc))
        return padfuse_operator_create(desc, NULL, op);
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_STRIDED, &zero, NULL);
    if (desc->type != PADFUSE_F32) {
        weights.scales = &scale;
        weights.scale_count = 1;
    }
    return padfuse_operator_create(desc, &weights, op);
}

#endif
