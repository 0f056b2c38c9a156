// Gives every root its place. Whole tensors take turns in slots of the arena, and each step lays
// out its own bands and workspace in a worker's part.
#include "network/capacity.h"
#include "network/chain.h"
#include "network/ops/layer.h"
#include "network/slots.h"

// Whether a stage can write over this input. In a chain another reader may be some rows behind.
static bool can_overwrite(const pf_stage *stage, int which, bool is_chain) {
    const pf_stage *input = pf_input_of(stage, which);
    const pf_stage *all = stage->all;
    const bool is_same_place =
        all[input->storage].place == stage->place && stage->place != PADFUSE_PLACE_CALLER;
    for (int i = 0; i < stage->input_count; i++)
        if (i != which && pf_input_of(stage, i) == input)
            return false;
    return is_same_place && input->is_live && !stage->has_views && !input->has_views &&
           memcmp(&input->shape, &stage->shape, sizeof stage->shape) == 0 &&
           pf_pixel_size(input) == pf_pixel_size(stage) && &all[input->last_reader] == stage &&
           (input->readers == 1 || !is_chain);
}

// An element-wise result takes the place of an operand that dies with it, and a convolution's that
// of its residual.
static void work_in_place(padfuse_network_plan *plan) {
    for (pf_stage *stage = plan->stages; stage != plan->stages + plan->stage_count; stage++) {
        if (stage->step == PF_NONE || (!pf_is_elementwise(stage->op) && !stage->epilogue.residual))
            continue;
        for (int i = stage->epilogue.residual; i < stage->input_count; i++)
            if (can_overwrite(stage, i, plan->steps[stage->step].band_rows != 0)) {
                stage->storage = pf_input_of(stage, i)->storage;
                plan->stages[stage->storage].last_use = stage->last_use;
                break;
            }
    }
}

static padfuse_status place_whole_tensors(padfuse_network_plan *plan, pf_heap *scratch,
                                          int64_t *size) {
    pf_slots slots;
    PF_TRY(pf_start_slots(&slots, plan->stages, plan->stage_count, scratch));
    for (const pf_step *step = plan->steps; step != plan->steps + plan->step_count; step++) {
        const int32_t index = plan->stages[step->last].storage;
        pf_stage *root = &plan->stages[index];
        if (root->place != PADFUSE_PLACE_ARENA)
            continue;
        root->storage_size = (size_t)root->size[PF_BATCH] * root->stride[PF_BATCH];
        pf_give_slot(&slots, index, (int64_t)root->storage_size, step->first);
    }
    pf_lay_out_slots(&slots, size);
    return pf_ok();
}

// `size` grows to what the step needs of a worker's part.
static padfuse_status lay_out_step(pf_stage *stages, pf_step *step, pf_lead *leads, int64_t *size) {
    int64_t used = 0;
    size_t workspace = 0;
    if (step->band_rows != 0)
        pf_size_bands(stages, step, leads);
    for (int32_t i = step->first; i <= step->last; i++) {
        pf_stage *stage = &stages[i];
        if (stage->capacity != 0) {
            const int64_t bytes = pf_size_mul(stage->capacity, (int64_t)pf_row_size(stage));
            stage->offset = pf_reserve(&used, bytes);
            stage->storage_size = (size_t)bytes;
        }
        if (stage->plan != NULL && (pf_is_in_band(pf_input_of(stage, 0)) || pf_is_in_band(stage)))
            PF_TRY(
                pf_plan_layer(stage, pf_is_in_band(pf_input_of(stage, 0)), pf_is_in_band(stage)));
        workspace = stage->workspace_size > workspace ? stage->workspace_size : workspace;
    }
    step->cursors = pf_reserve(&used, (step->last - step->first + 1) * (int64_t)sizeof(pf_cursor));
    step->workspace = pf_reserve(&used, (int64_t)workspace);
    *size = pf_max(*size, pf_round_up(used, PF_CACHE_LINE));
    return pf_ok();
}

padfuse_status pf_lay_out_arena(padfuse_network_plan *plan, pf_heap *scratch) {
    int64_t shared = 0;
    int64_t each = 0;
    int64_t workers = 1;
    pf_lead *leads = NULL;
    PF_TRY_TAKE(leads, scratch, plan->stage_count);
    work_in_place(plan);
    PF_TRY(place_whole_tensors(plan, scratch, &shared));
    for (pf_step *step = plan->steps; step != plan->steps + plan->step_count; step++) {
        PF_TRY(lay_out_step(plan->stages, step, leads, &each));
        workers = pf_max(workers, step->parts);
    }
    plan->shared_size = pf_reserve(&shared, pf_size_mul(each, workers));
    plan->worker_size = (size_t)each;
    // With a line to spare for alignment.
    if (!pf_size_fits(shared + PF_CACHE_LINE))
        return pf_too_large("size: the arena would pass the address space");
    plan->info.arena_size = (size_t)shared + PF_CACHE_LINE;
    return pf_ok();
}
