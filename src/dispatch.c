#include "dispatch.h"

#include "base/arithmetic.h"
#include "cpu.h"

// A later set is better than an earlier one that the same CPU runs.
static const struct {
    const char *name;
    padfuse_isa fallback;
} sets[] = {
    [PADFUSE_ISA_AUTO] = {"auto", PADFUSE_ISA_SCALAR},
    [PADFUSE_ISA_SCALAR] = {"scalar", PADFUSE_ISA_SCALAR},
    [PADFUSE_ISA_AVX2] = {"avx2", PADFUSE_ISA_SCALAR},
    [PADFUSE_ISA_NEON] = {"neon", PADFUSE_ISA_SCALAR},
    [PADFUSE_ISA_NEON_DOT] = {"neon-dot", PADFUSE_ISA_NEON},
    [PADFUSE_ISA_AVX512] = {"avx512", PADFUSE_ISA_AVX2},
    [PADFUSE_ISA_AVX512_VNNI] = {"avx512-vnni", PADFUSE_ISA_AVX512},
};

static const struct {
    const pf_kernels *floats, *codes;
} built[PF_COUNT_OF(sets)] = {
    [PADFUSE_ISA_SCALAR] = {&pf_generic_kernels, &pf_generic_8bit_kernels},
#ifdef PF_HAVE_AVX2
    [PADFUSE_ISA_AVX2] = {&pf_avx2_kernels, &pf_avx2_8bit_kernels},
#endif
#ifdef PF_HAVE_AVX512
    [PADFUSE_ISA_AVX512] = {&pf_avx512_kernels, &pf_avx2_8bit_kernels},
    [PADFUSE_ISA_AVX512_VNNI] = {&pf_avx512_kernels, &pf_avx512_8bit_kernels},
#endif
#ifdef PF_HAVE_NEON
    [PADFUSE_ISA_NEON] = {&pf_neon_kernels, &pf_neon_8bit_kernels},
#endif
#ifdef PF_HAVE_NEON_DOT
    [PADFUSE_ISA_NEON_DOT] = {&pf_neon_kernels, &pf_neon_dot_8bit_kernels},
#endif
};

const char *padfuse_version(void) {
    return PF_VERSION;
}

const char *padfuse_isa_name(padfuse_isa isa) {
    return (size_t)isa < PF_COUNT_OF(sets) ? sets[isa].name : NULL;
}

int padfuse_isa_built(padfuse_isa isa) {
    return isa == PADFUSE_ISA_AUTO ||
           ((size_t)isa < PF_COUNT_OF(sets) && built[isa].floats != NULL);
}

int padfuse_isa_available(padfuse_isa isa) {
    return isa == PADFUSE_ISA_AUTO || (padfuse_isa_built(isa) && pf_cpu_runs(isa));
}

padfuse_isa padfuse_isa_chosen(padfuse_isa max_isa) {
    if (padfuse_isa_name(max_isa) == NULL)
        return PADFUSE_ISA_SCALAR;
    const bool any = max_isa == PADFUSE_ISA_AUTO;
    padfuse_isa isa = any ? (padfuse_isa)(PF_COUNT_OF(sets) - 1) : max_isa;
    while (!padfuse_isa_available(isa))
        isa = any ? (padfuse_isa)(isa - 1) : sets[isa].fallback;
    return isa;
}

const pf_kernels *pf_kernels_for(padfuse_isa max_isa, padfuse_type type) {
    const padfuse_isa isa = padfuse_isa_chosen(max_isa);
    return type == PADFUSE_F32 ? built[isa].floats : built[isa].codes;
}

const pf_kernels *pf_narrower_kernels(const pf_kernels *kernels) {
    if (kernels == built[PADFUSE_ISA_AVX512_VNNI].floats)
        return built[PADFUSE_ISA_AVX2].floats;
    return kernels == built[PADFUSE_ISA_AVX512_VNNI].codes ? built[PADFUSE_ISA_AVX2].codes : NULL;
}
