// Gives every root its place. Whole tensors take turns in slots of the arena, and each step lays
// out its own bands and workspace in a worker's part.
#include "network/capacity.h"
#include "network/chain.h"
#include "network/ops/layer.h"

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

// A stretch of the arena that holds one root at a time, and is as large as the largest.
typedef struct {
    int64_t size;
    size_t offset;
} slot;

typedef struct {
    slot *slots;
    int32_t *free;                     // a stack of slots, with the last to be freed on top
    int32_t *slot_of;                  // each root, or PF_NONE
    int32_t *next_dying, *first_dying; // lists of roots, by the stage that last uses them
    int32_t slot_count, free_count;
} placer;

// Of the slots that fit, the last one freed is the likeliest to be in the cache. Failing those, the
// largest has least to grow. Looking at only a few keeps this linear.
static int32_t take_slot(placer *p, int64_t size) {
    enum { SEARCHED = 16 };
    if (p->free_count == 0)
        return p->slot_count++;
    int32_t best = p->free_count - 1;
    for (int32_t i = best;
         i >= 0 && i >= p->free_count - SEARCHED && p->slots[p->free[best]].size < size; i--)
        if (p->slots[p->free[i]].size > p->slots[p->free[best]].size)
            best = i;
    const int32_t taken = p->free[best];
    memmove(p->free + best, p->free + best + 1, (size_t)(--p->free_count - best) * sizeof *p->free);
    return taken;
}

static void assign_slots(const padfuse_network_plan *plan, placer *p) {
    int32_t released = 0;
    for (const pf_step *step = plan->steps; step != plan->steps + plan->step_count; step++) {
        for (; released < step->first; released++)
            for (int32_t root = p->first_dying[released]; root != PF_NONE;
                 root = p->next_dying[root])
                p->free[p->free_count++] = p->slot_of[root];
        const int32_t index = plan->stages[step->last].storage;
        pf_stage *root = &plan->stages[index];
        if (root->place != PADFUSE_PLACE_ARENA || p->slot_of[index] != PF_NONE)
            continue;
        root->storage_size = (size_t)root->size[PF_BATCH] * root->stride[PF_BATCH];
        p->slot_of[index] = take_slot(p, (int64_t)root->storage_size);
        slot *taken = &p->slots[p->slot_of[index]];
        taken->size = pf_max(taken->size, (int64_t)root->storage_size);
        p->next_dying[index] = p->first_dying[root->last_use];
        p->first_dying[root->last_use] = index;
    }
}

static padfuse_status place_whole_tensors(padfuse_network_plan *plan, pf_heap *scratch,
                                          int64_t *size) {
    const int32_t count = plan->stage_count;
    placer p = {0};
    PF_TRY_TAKE(p.slots, scratch, count);
    PF_TRY_TAKE(p.free, scratch, 4 * (int64_t)count);
    p.slot_of = p.free + count;
    p.next_dying = p.slot_of + count;
    p.first_dying = p.next_dying + count;
    for (int32_t i = 0; i < count; i++)
        p.slot_of[i] = p.first_dying[i] = PF_NONE;
    assign_slots(plan, &p);
    for (slot *next = p.slots; next != p.slots + p.slot_count; next++)
        next->offset = pf_reserve(size, next->size);
    for (int32_t i = 0; i < count; i++)
        if (p.slot_of[i] != PF_NONE)
            plan->stages[i].offset = p.slots[p.slot_of[i]].offset;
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
