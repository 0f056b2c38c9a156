// Concatenations and slices do no work, since their tensors share a root with their inputs.
#include "network/stage.h"

static padfuse_status shape(pf_stage *stage) {
    stage->shape = pf_input_of(stage, 0)->shape;
    for (int i = 1; i < stage->input_count; i++) {
        const pf_stage *other = pf_input_of(stage, i);
        if (memcmp(other->size, pf_input_of(stage, 0)->size, sizeof other->size) != 0)
            return pf_invalid("inputs: must have the same batch and sizes");
    }
    return pf_ok();
}

static double cycles(const pf_stage *stage) {
    (void)stage;
    return 0;
}

const pf_op_kind pf_view_kind = {"", shape, cycles, NULL, NULL};
