// The two families of layers: convolutions, which have weights, and pools.
#ifndef PADFUSE_TOOLS_LAYER_KIND_H
#define PADFUSE_TOOLS_LAYER_KIND_H

#include <stdbool.h>

#include "padfuse.h"

static inline bool is_pool(const padfuse_desc *desc) {
    return desc->kind != PADFUSE_CONV && desc->kind != PADFUSE_DECONV;
}

#endif
