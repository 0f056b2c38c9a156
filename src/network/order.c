// Puts the operations in the order in which they run. That is the nodes' order, except that a
// deferred one waits for its first reader, so that the two can be chained or fused.
#include "network/draft.h"

typedef struct {
    const pf_op *ops;
    int32_t *places; // of each, or PF_NONE
    int32_t count;
} ordering;

// What is still to be placed is a copy or a table into a concatenation, a convolution with a
// residual, or an input. So this goes at most three deep. NOLINTNEXTLINE(misc-no-recursion)
static void place(ordering *o, int32_t index) {
    if (o->places[index] != PF_NONE)
        return;
    const pf_op *op = &o->ops[index];
    const int32_t last = op->convolution;
    for (int32_t i = 0; i < op->input_count; i++)
        if (i != last)
            place(o, op->inputs[i]);
    if (last != PF_NONE)
        place(o, op->inputs[last]);
    o->places[index] = o->count++;
}

padfuse_status pf_order_ops(pf_draft *draft) {
    padfuse_network *network = draft->network;
    ordering o = {.ops = network->ops};
    pf_op *ordered = NULL;
    PF_TRY_TAKE(o.places, &draft->scratch, network->op_count);
    PF_TRY_TAKE(ordered, &network->heap, network->op_count);
    for (int32_t i = 0; i < network->op_count; i++)
        o.places[i] = PF_NONE;
    // Only inputs that nothing reads are left for the second turn.
    for (int turn = 0; turn < 2; turn++)
        for (int32_t i = 0; i < network->op_count; i++)
            if (turn == 1 || !draft->ops[i].is_deferred)
                place(&o, i);
    for (int32_t i = 0; i < network->op_count; i++) {
        pf_op *op = &ordered[o.places[i]];
        *op = network->ops[i];
        op->root = o.places[op->root];
        for (int32_t j = 0; j < op->input_count; j++)
            op->inputs[j] = o.places[op->inputs[j]];
    }
    for (int32_t n = 0; n < network->node_count; n++)
        if (network->node_ops[n] != PF_NONE)
            network->node_ops[n] = o.places[network->node_ops[n]];
    network->ops = ordered;
    return pf_ok();
}
