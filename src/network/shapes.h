// Makes the stages of a network for its inputs' shapes, as far as that needs no operators.
#ifndef PF_NETWORK_SHAPES_H
#define PF_NETWORK_SHAPES_H

#include "network/stage.h"

// Sizes each tensor. `stages` start as zeros. After a failure, those from the one at fault on have
// no shape.
padfuse_status pf_shape_stages(const padfuse_network *network, const padfuse_shape *inputs,
                               pf_stage *stages, int64_t *failed_node);

// Gives the adds of a convolution and a tensor of the same shape to the convolution, which
// then runs in the add's stage. Then counts each stage's live readers.
void pf_link_stages(const padfuse_network *network, pf_stage *stages);

#endif
