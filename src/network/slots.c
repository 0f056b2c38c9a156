#include "network/slots.h"

padfuse_status pf_start_slots(pf_slots *p, pf_stage *stages, int32_t count, pf_heap *scratch) {
    *p = (pf_slots){.stages = stages, .stage_count = count};
    PF_TRY_TAKE(p->slots, scratch, count);
    PF_TRY_TAKE(p->free, scratch, 4 * (int64_t)count);
    p->slot_of = p->free + count;
    p->next_dying = p->slot_of + count;
    p->first_dying = p->next_dying + count;
    for (int32_t i = 0; i < count; i++)
        p->slot_of[i] = p->first_dying[i] = PF_NONE;
    return pf_ok();
}

// Of the slots that fit, the last one freed is the likeliest to be in the cache. Failing those, the
// largest has least to grow. Looking at only a few keeps this linear.
static int32_t take_slot(pf_slots *p, int64_t size) {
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

bool pf_give_slot(pf_slots *p, int32_t root, int64_t size, int32_t first) {
    if (p->slot_of[root] != PF_NONE)
        return false;
    for (; p->released < first; p->released++)
        for (int32_t dead = p->first_dying[p->released]; dead != PF_NONE;
             dead = p->next_dying[dead])
            p->free[p->free_count++] = p->slot_of[dead];
    p->slot_of[root] = take_slot(p, size);
    pf_slot *taken = &p->slots[p->slot_of[root]];
    taken->size = pf_max(taken->size, size);
    const int32_t last = p->stages[root].last_use;
    p->next_dying[root] = p->first_dying[last];
    p->first_dying[last] = root;
    return true;
}

void pf_lay_out_slots(const pf_slots *p, int64_t *size) {
    for (pf_slot *next = p->slots; next != p->slots + p->slot_count; next++)
        next->offset = pf_reserve(size, next->size);
    for (int32_t i = 0; i < p->stage_count; i++)
        if (p->slot_of[i] != PF_NONE)
            p->stages[i].offset = p->slots[p->slot_of[i]].offset;
}
