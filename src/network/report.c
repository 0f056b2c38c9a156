// Says what became of each of the caller's nodes.
#include "network/plan.h"

// A layer's bias and activation may be stages of their own, after the one that it is known by. So
// may the quantisation of a node that goes through floats.
static const char *kernel_of(const pf_stage *stage) {
    while (pf_is_elementwise(stage->op) && pf_input_of(stage, 0)->op->node == stage->op->node &&
           !pf_dequantises(pf_input_of(stage, 0)->op))
        stage = pf_input_of(stage, 0);
    return stage->kernel;
}

static const pf_stage *stage_with_work(const pf_stage *own, int32_t node) {
    const pf_op *op = own->op;
    // A convolution with a residual runs in the stage of the add, which follows it.
    if (op->kind == &pf_layer_kind && own[1].op == op)
        return own + 1;
    // A layer runs even if its table does not.
    const bool is_idle_table =
        op->codes != NULL && op->codes->table != NULL && (!own->is_live || op->kind->run == NULL);
    return is_idle_table && pf_input_of(own, 0)->op->node == node ? pf_input_of(own, 0) : own;
}

static void describe_work(const padfuse_network_plan *plan, const pf_stage *stage, int32_t node,
                          padfuse_node_info *info) {
    if (stage->is_idle || stage->op->kind->run == NULL) {
        info->fate = PADFUSE_FATE_VIEW;
        return;
    }
    info->fate = stage->op->node == node ? PADFUSE_FATE_RUNS : PADFUSE_FATE_FOLDED;
    info->step = stage->step;
    info->band_rows = plan->steps[stage->step].band_rows;
    if (info->fate == PADFUSE_FATE_RUNS)
        info->kernel = kernel_of(stage);
    else
        info->folded_into = stage->op->node;
}

static void describe_place(const pf_stage *stage, padfuse_node_info *info) {
    const pf_stage *root = &stage->all[stage->storage];
    info->place = root->place;
    info->offset = root->offset;
    info->size = root->storage_size;
}

padfuse_status pf_describe_nodes(const padfuse_network *network, padfuse_network_plan *plan) {
    PF_TRY_TAKE(plan->nodes, &plan->heap, network->node_count);
    plan->node_count = network->node_count;
    // Backwards, so that a pad finds the layer that it went into described already.
    for (int32_t n = network->node_count - 1; n >= 0; n--) {
        padfuse_node_info *info = &plan->nodes[n];
        *info = (padfuse_node_info){.fate = PADFUSE_FATE_UNUSED,
                                    .folded_into = PADFUSE_NO_NODE,
                                    .step = PF_NONE,
                                    .kernel = ""};
        if (network->node_ops[n] == PF_NONE)
            continue;
        const pf_op *op = &network->ops[network->node_ops[n]];
        const pf_stage *stage = &plan->stages[network->node_ops[n]];
        info->shape = stage->shape;
        const pf_stage *work = stage_with_work(stage, n);
        if (work->is_live)
            describe_work(plan, work, n, info);
        if (stage->is_live && op->last_node == n)
            describe_place(stage, info);
        if (!work->is_live && op->folded_into != PF_NONE &&
            plan->nodes[op->folded_into].fate != PADFUSE_FATE_UNUSED) {
            const padfuse_node_info *host = &plan->nodes[op->folded_into];
            info->fate = PADFUSE_FATE_FOLDED;
            info->folded_into =
                host->fate == PADFUSE_FATE_FOLDED ? host->folded_into : op->folded_into;
            info->step = host->step;
            info->band_rows = host->band_rows;
        }
    }
    return pf_ok();
}

const padfuse_node_info *padfuse_network_plan_get_node(const padfuse_network_plan *plan,
                                                       int64_t node) {
    return plan != NULL && node >= 0 && node < plan->node_count ? &plan->nodes[node] : NULL;
}
