#include "network/plan.h"

#include "network/shapes.h"

static padfuse_status read_options(const padfuse_network *network,
                                   const padfuse_network_plan_options *given,
                                   padfuse_network_plan_options *options) {
    *options = padfuse_network_plan_options_init();
    if (given != NULL)
        PF_TRY(pf_read_sized(
            options, sizeof *options, given, offsetof(padfuse_network_plan_options, workers),
            "struct_size: the options must come from padfuse_network_plan_options_init"));
    if (options->workers == 0)
        return pf_invalid("workers: must be at least 1");
    if (options->workers > (size_t)PADFUSE_MAX_WORKERS)
        return pf_too_large("workers: must be at most 1024");
    if (options->band_rows < PADFUSE_NO_BANDS)
        return pf_invalid("band_rows: must be at least 0, or PADFUSE_NO_BANDS");
    return pf_check_layouts(network, options->input_layouts, options->output_layouts);
}

// A channels-last port holds a tensor itself, if that is all of a root that no other port holds.
static void use_port(padfuse_network_plan *plan, pf_stage *stage, const padfuse_layout *layouts,
                     int32_t port) {
    const bool has_one_layout = stage->tensor.channels == 1 || pf_pixels_of_image(stage) == 1;
    const bool is_output = stage->op->kind == &pf_output_kind;
    stage->layout =
        layouts == NULL || has_one_layout ? PADFUSE_CHANNELS_LAST : layouts[stage->op->port];
    plan->port_sizes[port] = (size_t)stage->size[PF_BATCH] * pf_port_image_size(stage);
    plan->port_alignments[port] = (uint8_t)pf_port_element_size(stage);
    pf_stage *root = &plan->stages[(is_output ? pf_input_of(stage, 0) : stage)->storage];
    stage->is_idle = stage->layout == PADFUSE_CHANNELS_LAST && stage->op->codes == NULL &&
                     root->place != PADFUSE_PLACE_CALLER &&
                     root->tensor.channels == stage->tensor.channels;
    if (stage->is_idle) {
        root->place = PADFUSE_PLACE_CALLER;
        root->port = port;
    }
    if (is_output) {
        stage->place = PADFUSE_PLACE_CALLER;
        stage->port = port;
    }
}

static padfuse_status use_ports(const padfuse_network *network,
                                const padfuse_network_plan_options *options,
                                padfuse_network_plan *plan) {
    padfuse_shape *outputs = NULL;
    PF_TRY_TAKE(outputs, &plan->heap, network->output_count);
    PF_TRY_TAKE(plan->port_sizes, &plan->heap, network->input_count + network->output_count);
    PF_TRY_TAKE(plan->port_alignments, &plan->heap, network->input_count + network->output_count);
    plan->info.outputs = outputs;
    for (pf_stage *stage = plan->stages; stage != plan->stages + plan->stage_count; stage++)
        stage->place = PADFUSE_PLACE_ARENA;
    for (pf_stage *stage = plan->stages; stage != plan->stages + plan->stage_count; stage++) {
        if (stage->op->kind == &pf_input_kind)
            use_port(plan, stage, options->input_layouts, stage->op->port);
        if (stage->op->kind == &pf_output_kind) {
            use_port(plan, stage, options->output_layouts, network->input_count + stage->op->port);
            outputs[stage->op->port] = stage->shape;
        }
    }
    return pf_ok();
}

static padfuse_status make_plan(const padfuse_network *network, const padfuse_shape *inputs,
                                const padfuse_network_plan_options *options,
                                padfuse_network_plan *plan, pf_heap *scratch,
                                int64_t *failed_node) {
    PF_TRY_TAKE(plan->stages, &plan->heap, network->op_count);
    plan->stage_count = network->op_count;
    plan->workers = (int64_t)options->workers;
    plan->info = (padfuse_network_plan_info){.input_count = (size_t)network->input_count,
                                             .output_count = (size_t)network->output_count,
                                             .packed_size = (size_t)network->packed_size};
    PF_TRY(pf_shape_stages(network, inputs, plan->stages, failed_node));
    pf_link_stages(network, plan->stages);
    PF_TRY(use_ports(network, options, plan));
    pf_find_uses(plan->stages, plan->stage_count);
    for (pf_stage *stage = plan->stages; stage != plan->stages + plan->stage_count; stage++) {
        *failed_node = stage->op->node;
        if (pf_takes_part(stage))
            PF_TRY(pf_prepare_stage(stage));
        if (stage->plan != NULL)
            plan->info.multiply_adds += stage->plan->info.multiply_adds;
    }
    *failed_node = PADFUSE_NO_NODE;
    PF_TRY(pf_choose_steps(plan, options->band_rows, scratch));
    plan->info.step_count = (size_t)plan->step_count;
    PF_TRY(pf_lay_out_arena(plan, scratch));
    return pf_describe_nodes(network, plan);
}

static padfuse_status create(const padfuse_network *network, const padfuse_shape *inputs,
                             const padfuse_network_plan_options *given, padfuse_network_plan **plan,
                             int64_t *failed_node) {
    if (network == NULL)
        return pf_invalid("network: must not be NULL");
    if (inputs == NULL)
        return pf_invalid("inputs: must not be NULL");
    if (plan == NULL)
        return pf_invalid("plan: must not be NULL");
    padfuse_network_plan_options options;
    PF_TRY(read_options(network, given, &options));
    pf_heap heap = pf_heap_of(&network->options);
    pf_heap scratch = heap;
    padfuse_network_plan *made = NULL;
    PF_TRY_TAKE(made, &heap, 1);
    made->heap = heap;
    const padfuse_status status = make_plan(network, inputs, &options, made, &scratch, failed_node);
    pf_heap_release(scratch);
    if (status.code == PADFUSE_OK)
        *plan = made;
    else
        padfuse_network_plan_destroy(made);
    return status;
}

padfuse_status padfuse_network_plan_create(const padfuse_network *network,
                                           const padfuse_shape *inputs,
                                           const padfuse_network_plan_options *options,
                                           padfuse_network_plan **plan, int64_t *failed_node) {
    int64_t node = PADFUSE_NO_NODE;
    const padfuse_status status = create(network, inputs, options, plan, &node);
    if (status.code != PADFUSE_OK && failed_node != NULL)
        *failed_node = node;
    return status;
}

void padfuse_network_plan_destroy(padfuse_network_plan *plan) {
    if (plan == NULL)
        return;
    for (int32_t i = 0; i < plan->stage_count; i++)
        padfuse_plan_destroy(plan->stages[i].plan);
    pf_heap_release(plan->heap);
}

const padfuse_network_plan_info *padfuse_network_plan_get_info(const padfuse_network_plan *plan) {
    return plan != NULL ? &plan->info : NULL;
}
