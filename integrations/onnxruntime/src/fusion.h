// Which neighbouring layers the library can run as one.
#ifndef FUSION_H
#define FUSION_H

#include "layers.h"

// A layer and those in front of it that run with it.
typedef struct {
    padfuse_desc desc;
    int core; // the node whose weights it has
    int input, residual, output;
} fused_layer;

// Fuses the layer of a node, which is not a Concat, with what it can in the same region.
fused_layer fuse_backwards(const network *net, int node);

#endif
