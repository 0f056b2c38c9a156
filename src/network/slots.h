// Roots take turns in slots. Each holds one root at a time, and is as large as the largest.
#ifndef PF_NETWORK_SLOTS_H
#define PF_NETWORK_SLOTS_H

#include "network/stage.h"

typedef struct {
    int64_t size;
    size_t offset;
} pf_slot;

typedef struct {
    pf_stage *stages;
    pf_slot *slots;
    int32_t *free;                     // a stack of slots, with the last to be freed on top
    int32_t *slot_of;                  // each root, or PF_NONE
    int32_t *next_dying, *first_dying; // lists of roots, by the stage that last uses them
    int32_t stage_count, slot_count, free_count;
    int32_t released; // the stages whose dying roots have left their slots
} pf_slots;

padfuse_status pf_start_slots(pf_slots *p, pf_stage *stages, int32_t count, pf_heap *scratch);

// The root holds it from stage `first` to its last use, and the calls go in order of that. Returns
// false if it has one already.
bool pf_give_slot(pf_slots *p, int32_t root, int64_t size, int32_t first);

// Sets the roots' offsets, from `size` on, which grows.
void pf_lay_out_slots(const pf_slots *p, int64_t *size);

#endif
