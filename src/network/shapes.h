// Makes the stages of a network for its inputs' shapes. Only preparing one needs the operators.
#ifndef PF_NETWORK_SHAPES_H
#define PF_NETWORK_SHAPES_H

#include "network/stage.h"

void pf_start_stages(const padfuse_network *network, pf_stage *stages);

// Sizes its tensor. `given` is read only if it is an input.
padfuse_status pf_shape_stage(pf_stage *stage, const padfuse_shape *given);

// Starts and sizes them all. After a failure, those from the one at fault on have
// no shape.
padfuse_status pf_shape_stages(const padfuse_network *network, const padfuse_shape *inputs,
                               pf_stage *stages, int64_t *failed_node);

// Gives the adds of a convolution and a tensor of the same shape to the convolution, which
// then runs in the add's stage. Then counts each stage's live readers.
void pf_link_stages(const padfuse_network *network, pf_stage *stages);

// Then finds the first and the last stage that use each root.
void pf_find_uses(pf_stage *stages, int32_t count);

padfuse_status pf_prepare_stage(pf_stage *stage);

// Each list may be NULL.
padfuse_status pf_check_layouts(const padfuse_network *network, const padfuse_layout *inputs,
                                const padfuse_layout *outputs);

#endif
