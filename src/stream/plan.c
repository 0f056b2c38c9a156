// Plans a network for chunks, and lays out the state and the workspace.
#include "stream/plan.h"

#include "network/shapes.h"
#include "network/slots.h"

static padfuse_status read_options(const padfuse_network *network,
                                   const padfuse_stream_plan_options *given,
                                   padfuse_stream_plan_options *options) {
    *options = padfuse_stream_plan_options_init();
    if (given != NULL)
        PF_TRY(pf_read_sized(
            options, sizeof *options, given,
            offsetof(padfuse_stream_plan_options, output_layouts) + sizeof(const padfuse_layout *),
            "struct_size: the options must come from padfuse_stream_plan_options_init"));
    return pf_check_layouts(network, options->input_layouts, options->output_layouts);
}

// Strides can leave a join's branches equally long at only some lengths, so it tries a period.
static padfuse_status check_joins(const padfuse_stream_plan *plan, pf_heap *scratch,
                                  int64_t *failed_node) {
    enum { MOST_TRIES = 256, LONG_SIGNAL = 1 << 29 };
    int64_t period = 1;
    for (int32_t i = 0; i < plan->stage_count && period <= MOST_TRIES; i++)
        if (pf_is_streamed(plan, i))
            period *= plan->tracks[i].period / pf_gcd(period, plan->tracks[i].period);
    if (period > MOST_TRIES)
        return pf_ok();
    pf_progress *progress = NULL;
    PF_TRY_TAKE(progress, scratch, plan->stage_count);
    for (int64_t i = 0; i < period; i++)
        if (pf_find_progress(plan, LONG_SIGNAL + i, true, progress, failed_node).code == PADFUSE_OK)
            return pf_ok();
    return pf_invalid("inputs: they have different lengths, however long the signal is");
}

static padfuse_status prepare_port(const padfuse_stream_plan *plan, int32_t index,
                                   const padfuse_stream_plan_options *options) {
    pf_stage *stage = &plan->stages[index];
    const bool is_output = stage->op->kind == &pf_output_kind;
    const padfuse_layout *layouts = is_output ? options->output_layouts : options->input_layouts;
    const size_t port = (size_t)stage->op->port;
    plan->ports[port + (is_output ? plan->info.input_count : 0)] = index;
    if (layouts != NULL && stage->tensor.channels > 1)
        stage->layout = layouts[port];
    const int64_t rows = is_output ? plan->outputs[port].shape.size[0] : stage->streamed_rows;
    const int64_t frames = pf_size_mul(stage->size[PF_BATCH], rows);
    return pf_size_fits(pf_size_mul(frames, (int64_t)pf_port_row_size(stage)))
               ? pf_ok()
               : pf_too_large("size: the tensor is too large for the address space");
}

static padfuse_status prepare_stages(const padfuse_stream_plan *plan,
                                     const padfuse_stream_plan_options *options,
                                     int64_t *failed_node) {
    for (int32_t i = 0; i < plan->stage_count; i++) {
        pf_stage *stage = &plan->stages[i];
        *failed_node = stage->op->node;
        if (stage->op->kind == &pf_input_kind || stage->op->kind == &pf_output_kind)
            PF_TRY(prepare_port(plan, i, options));
        if (stage->is_live)
            PF_TRY(pf_prepare_stage(stage));
    }
    return pf_ok();
}

static int64_t size_of_rows(const pf_stage *root, int64_t rows) {
    return pf_size_mul(pf_size_mul(root->size[PF_BATCH], rows), (int64_t)pf_row_size(root));
}

static int64_t lay_out_state(const padfuse_stream_plan *plan) {
    int64_t size = sizeof(pf_stream_header);
    for (int32_t i = 0; i < plan->stage_count; i++) {
        const pf_stage *stage = &plan->stages[i];
        pf_track *track = &plan->tracks[i];
        // A flush has no inputs, so it finds the timeless tensors as the last push left them.
        if (track->is_timeless && stage->storage == i)
            *track = (pf_track){.is_timeless = true,
                                .is_resident = true,
                                .capacity = pf_rows_of(stage),
                                .slide = 1};
        const int64_t rows = track->is_resident ? track->capacity : track->history;
        if (rows != 0)
            track->in_state = pf_reserve(&size, size_of_rows(stage, rows));
    }
    return size;
}

static bool writes_to_workspace(const padfuse_stream_plan *plan, const pf_stage *stage) {
    return stage->is_live && stage->op->kind->run != NULL && stage->op->kind != &pf_output_kind &&
           !plan->tracks[stage->storage].is_resident;
}

static padfuse_status lay_out_workspace(padfuse_stream_plan *plan, pf_heap *scratch,
                                        int64_t *size) {
    pf_slots slots;
    int32_t *last_writers = NULL;
    size_t kernels = 0;
    PF_TRY(pf_start_slots(&slots, plan->stages, plan->stage_count, scratch));
    PF_TRY_TAKE(last_writers, scratch, plan->stage_count);
    for (int32_t i = 0; i < plan->stage_count; i++) {
        const pf_stage *stage = &plan->stages[i];
        const int32_t root = stage->storage;
        kernels = stage->workspace_size > kernels ? stage->workspace_size : kernels;
        if (!writes_to_workspace(plan, stage))
            continue;
        plan->tracks[i].opens = pf_give_slot(
            &slots, root, size_of_rows(&plan->stages[root], plan->tracks[root].capacity), i);
        if (!plan->tracks[i].opens)
            plan->tracks[last_writers[root]].closes = false;
        plan->tracks[i].closes = true;
        last_writers[root] = i;
    }
    *size = 2 * (int64_t)plan->stage_count * (int64_t)sizeof(pf_progress);
    pf_lay_out_slots(&slots, size);
    plan->kernel_workspace = pf_reserve(size, (int64_t)kernels);
    return pf_ok();
}

static padfuse_status make_plan(const padfuse_network *network, const padfuse_shape *chunks,
                                const padfuse_stream_plan_options *options,
                                padfuse_stream_plan *plan, pf_heap *scratch, int64_t *failed_node) {
    PF_TRY_TAKE(plan->stages, &plan->heap, network->op_count);
    PF_TRY_TAKE(plan->tracks, &plan->heap, network->op_count);
    PF_TRY_TAKE(plan->outputs, &plan->heap, network->output_count);
    PF_TRY_TAKE(plan->ports, &plan->heap, network->input_count + network->output_count);
    plan->stage_count = network->op_count;
    plan->info.input_count = (size_t)network->input_count;
    plan->info.output_count = (size_t)network->output_count;
    PF_TRY(pf_shape_stream(network, chunks, plan, failed_node));
    PF_TRY(pf_size_windows(plan, scratch, failed_node));
    PF_TRY(check_joins(plan, scratch, failed_node));
    PF_TRY(prepare_stages(plan, options, failed_node));
    *failed_node = PADFUSE_NO_NODE;
    const int64_t state = lay_out_state(plan);
    int64_t workspace = 0;
    PF_TRY(lay_out_workspace(plan, scratch, &workspace));
    // With a line to spare for alignment.
    if (!pf_size_fits(state) || !pf_size_fits(workspace + PF_CACHE_LINE))
        return pf_too_large("size: the state or the workspace would pass the address space");
    plan->info.state_size = (size_t)state;
    plan->info.workspace_size = (size_t)workspace + PF_CACHE_LINE;
    return pf_ok();
}

static padfuse_status create(const padfuse_network *network, const padfuse_shape *chunks,
                             const padfuse_stream_plan_options *given, padfuse_stream_plan **plan,
                             int64_t *failed_node) {
    if (network == NULL)
        return pf_invalid("network: must not be NULL");
    if (chunks == NULL)
        return pf_invalid("chunks: must not be NULL");
    if (plan == NULL)
        return pf_invalid("plan: must not be NULL");
    padfuse_stream_plan_options options;
    PF_TRY(read_options(network, given, &options));
    pf_heap heap = pf_heap_of(&network->options);
    pf_heap scratch = heap;
    padfuse_stream_plan *made = NULL;
    PF_TRY_TAKE(made, &heap, 1);
    made->heap = heap;
    const padfuse_status status = make_plan(network, chunks, &options, made, &scratch, failed_node);
    pf_heap_release(scratch);
    if (status.code == PADFUSE_OK)
        *plan = made;
    else
        padfuse_stream_plan_destroy(made);
    return status;
}

padfuse_status padfuse_stream_plan_create(const padfuse_network *network,
                                          const padfuse_shape *chunks,
                                          const padfuse_stream_plan_options *options,
                                          padfuse_stream_plan **plan, int64_t *failed_node) {
    int64_t node = PADFUSE_NO_NODE;
    const padfuse_status status = create(network, chunks, options, plan, &node);
    if (status.code != PADFUSE_OK && failed_node != NULL)
        *failed_node = status.code == PADFUSE_NO_MEMORY ? PADFUSE_NO_NODE : node;
    return status;
}

void padfuse_stream_plan_destroy(padfuse_stream_plan *plan) {
    if (plan == NULL)
        return;
    for (int32_t i = 0; i < plan->stage_count; i++)
        padfuse_plan_destroy(plan->stages[i].plan);
    pf_heap_release(plan->heap);
}

const padfuse_stream_plan_info *padfuse_stream_plan_get_info(const padfuse_stream_plan *plan) {
    return plan != NULL ? &plan->info : NULL;
}

const padfuse_stream_output_info *padfuse_stream_plan_get_output(const padfuse_stream_plan *plan,
                                                                 size_t output) {
    return plan != NULL && output < plan->info.output_count ? &plan->outputs[output] : NULL;
}
