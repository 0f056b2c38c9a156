#include "dispatch.h"

#include "base/arithmetic.h"
#include "cpu/features.h"

// The build writes this. It names each table PF_SET or PF_SET_8BIT, and one that it lacks is NULL.
#include "built_tables.h"

static const pf_instruction_set all_sets[] = {
    [PADFUSE_ISA_AUTO] = {"auto", ~0U, 0, {NULL, NULL}},
    [PADFUSE_ISA_SCALAR] = {"scalar", 0, 32, {PF_GENERIC, PF_GENERIC_8BIT}},
    [PADFUSE_ISA_AVX2] = {"avx2", PF_CPU_AVX2, 256, {PF_AVX2, PF_AVX2_8BIT}},
    [PADFUSE_ISA_NEON] = {"neon", PF_CPU_NEON, 128, {PF_NEON, PF_NEON_8BIT}},
    [PADFUSE_ISA_NEON_DOT] = {"neon-dot",
                              PF_CPU_NEON | PF_CPU_NEON_DOT,
                              128,
                              {NULL, PF_NEON_DOT_8BIT}},
    [PADFUSE_ISA_AVX512] = {"avx512", PF_CPU_AVX2 | PF_CPU_AVX512, 512, {PF_AVX512, NULL}},
    [PADFUSE_ISA_AVX512_VNNI] = {"avx512-vnni",
                                 PF_CPU_AVX2 | PF_CPU_AVX512 | PF_CPU_AVX512_VNNI,
                                 512,
                                 {NULL, PF_AVX512_8BIT}},
};

static bool is_built(const pf_instruction_set *set) {
    for (int family = 0; family < PF_KERNEL_FAMILIES; family++)
        if (set->kernels[family] != NULL)
            return true;
    return false;
}

static int rank_of(const pf_instruction_set *set) {
    int rank = 32 * set->vector_bits;
    for (unsigned rest = set->features; rest != 0; rest &= rest - 1)
        rank++;
    return rank;
}

// `other_than` is left out, and may be NULL.
static size_t best_other_set(const pf_instruction_set *sets, size_t count, unsigned features,
                             const pf_instruction_set *other_than) {
    size_t best = 0;
    int best_rank = -1;
    for (size_t i = 0; i < count; i++)
        if (&sets[i] != other_than && is_built(&sets[i]) && (sets[i].features & ~features) == 0 &&
            rank_of(&sets[i]) > best_rank) {
            best = i;
            best_rank = rank_of(&sets[i]);
        }
    return best;
}

size_t pf_best_set(const pf_instruction_set *sets, size_t count, unsigned features) {
    return best_other_set(sets, count, features, NULL);
}

const char *padfuse_version(void) {
    return PF_VERSION;
}

const char *padfuse_isa_name(padfuse_isa isa) {
    return (size_t)isa < PF_COUNT_OF(all_sets) ? all_sets[isa].name : NULL;
}

int padfuse_isa_built(padfuse_isa isa) {
    return isa == PADFUSE_ISA_AUTO || (padfuse_isa_name(isa) != NULL && is_built(&all_sets[isa]));
}

int padfuse_isa_available(padfuse_isa isa) {
    return isa == PADFUSE_ISA_AUTO ||
           (padfuse_isa_built(isa) && (all_sets[isa].features & ~pf_cpu_features()) == 0);
}

padfuse_isa padfuse_isa_chosen(padfuse_isa max_isa) {
    const unsigned allowed = padfuse_isa_name(max_isa) != NULL ? all_sets[max_isa].features : 0;
    return (padfuse_isa)pf_best_set(all_sets, PF_COUNT_OF(all_sets), allowed & pf_cpu_features());
}

static const pf_instruction_set *older_set(const pf_instruction_set *newer) {
    return &all_sets[best_other_set(all_sets, PF_COUNT_OF(all_sets), newer->features, newer)];
}

// The scalar set has every family, so the search ends there at the latest.
static const pf_kernels *first_kernels_from(const pf_instruction_set *set, padfuse_type type) {
    const pf_kernel_family family = pf_traits_of(type)->family;
    while (set->kernels[family] == NULL)
        set = older_set(set);
    return set->kernels[family];
}

const pf_kernels *pf_kernels_for(padfuse_isa max_isa, padfuse_type type) {
    return first_kernels_from(&all_sets[padfuse_isa_chosen(max_isa)], type);
}

const pf_kernels *pf_older_kernels(const pf_kernels *kernels, padfuse_type type) {
    if (kernels->isa == PADFUSE_ISA_SCALAR)
        return NULL;
    return first_kernels_from(older_set(&all_sets[kernels->isa]), type);
}
