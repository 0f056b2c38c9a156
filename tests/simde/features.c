// Stands in for src/cpu/features.c: over SIMDe, any x86 CPU runs every set.
#include "cpu/features.h"

unsigned pf_cpu_features(void) {
    return PF_CPU_AVX2 | PF_CPU_AVX_VNNI | PF_CPU_AVX512 | PF_CPU_AVX512_VNNI;
}
