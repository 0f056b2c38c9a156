#include "placement.h"

#include "scratch.h"

#include <stdlib.h>

// A stretch of the arena that holds one root at a time, and is as large as the largest.
typedef struct {
    size_t size, offset;
    int busy_until; // the last step that touches the root in it
} slot;

typedef struct {
    int last_step; // that touches any tensor in this root
    int slot;
} lifetime;

typedef struct {
    schedule *schedule;
    lifetime *roots; // by tensor
    slot *slots;
    int slot_count;
} placer;

// With one channel or one pixel the two layouts are the same, and the port's memory will do.
static void use_ports_directly(schedule *s) {
    for (int i = 0; i < s->program->port_count; i++) {
        const int tensor = s->program->ports[i].tensor;
        placed_tensor *t = &s->tensors[tensor];
        if (t->root == tensor && (t->shape.channels == 1 || pixel_count(t) == 1))
            t->port = i;
    }
}

static void find_lifetimes(placer *p) {
    const program *prog = p->schedule->program;
    for (int t = 0; t < prog->tensor_count; t++)
        p->roots[t].slot = NONE;
    for (int i = 0; i < prog->step_count; i++) {
        const int touched[] = {prog->steps[i].input, prog->steps[i].residual,
                               prog->steps[i].output};
        for (size_t j = 0; j < COUNT_OF(touched); j++)
            if (touched[j] != NONE)
                p->roots[p->schedule->tensors[touched[j]].root].last_step = i;
    }
}

// The residual's slot, if the sum can be written over it.
static int slot_of_dying_residual(const placer *p, int now) {
    const step *s = &p->schedule->program->steps[now];
    const placed_tensor *tensors = p->schedule->tensors;
    const bool in_place = s->residual != NONE && tensors[s->residual].root == s->residual &&
                          tensors[s->output].root == s->output &&
                          tensors[s->input].root != s->residual &&
                          p->roots[s->residual].last_step == now;
    return in_place ? p->roots[s->residual].slot : NONE;
}

// Of slots that fit, the last one freed is the likeliest to be in the cache. Failing those, the
// largest has least to grow.
static bool is_better(const slot *a, const slot *b, size_t size) {
    if (a->size >= size && b->size >= size)
        return a->busy_until > b->busy_until;
    return a->size > b->size;
}

static int free_slot(placer *p, int now, size_t size) {
    int best = NONE;
    for (int i = 0; i < p->slot_count; i++)
        if (p->slots[i].busy_until < now &&
            (best == NONE || is_better(&p->slots[i], &p->slots[best], size)))
            best = i;
    return best != NONE ? best : p->slot_count++;
}

static void assign_slots(placer *p) {
    const schedule *s = p->schedule;
    for (int now = 0; now < s->program->step_count; now++) {
        const int output = s->program->steps[now].output;
        if (output == NONE)
            continue;
        const placed_tensor *root = &s->tensors[s->tensors[output].root];
        lifetime *life = &p->roots[root->root];
        if (root->port != NONE || life->slot != NONE)
            continue;
        const size_t size = round_to_lines((size_t)element_count(root) * sizeof(float));
        life->slot = slot_of_dying_residual(p, now);
        if (life->slot == NONE)
            life->slot = free_slot(p, now, size);
        slot *chosen = &p->slots[life->slot];
        chosen->busy_until = life->last_step;
        if (size > chosen->size)
            chosen->size = size;
    }
}

static bool assign_offsets(placer *p) {
    schedule *s = p->schedule;
    for (slot *next = p->slots; next != p->slots + p->slot_count; next++) {
        next->offset = s->arena_size;
        if (__builtin_add_overflow(s->arena_size, next->size, &s->arena_size))
            return false;
    }
    for (placed_tensor *t = s->tensors; t != s->tensors + s->program->tensor_count; t++) {
        t->port = s->tensors[t->root].port;
        t->offset = (size_t)t->first_channel * sizeof(float);
        if (p->roots[t->root].slot != NONE)
            t->offset += p->slots[p->roots[t->root].slot].offset;
    }
    return true;
}

OrtStatus *place_tensors(schedule *s) {
    placer p = {.schedule = s,
                .roots = new_array(s->program->tensor_count, sizeof *p.roots),
                .slots = new_array(s->program->tensor_count, sizeof *p.slots)};
    bool placed = false;
    if (p.roots != NULL && p.slots != NULL) {
        use_ports_directly(s);
        find_lifetimes(&p);
        assign_slots(&p);
        placed = assign_offsets(&p);
    }
    free(p.roots);
    free(p.slots);
    return placed ? NULL : out_of_memory();
}
