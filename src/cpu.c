#include "cpu.h"

#include <stdatomic.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

static unsigned detect(void) {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    const unsigned needed = bit_OSXSAVE | bit_AVX | bit_FMA;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & needed) != needed)
        return 0;
    // The operating system must save both halves of the vector registers.
    const unsigned xmm_and_ymm = 6;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    if ((eax & xmm_and_ymm) != xmm_and_ymm)
        return 0;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || (ebx & bit_AVX2) == 0)
        return 0;
    return 1U << PADFUSE_ISA_AVX2;
}

#elif defined(__aarch64__)

#if defined(__linux__)
#include <sys/auxv.h>

static bool has_dot_product(void) {
    const unsigned long asimddp = 1UL << 20; // older headers lack the name
    return (getauxval(AT_HWCAP) & asimddp) != 0;
}
#elif defined(__APPLE__)
#include <sys/sysctl.h>

static bool has_dot_product(void) {
    int has = 0;
    size_t size = sizeof has;
    return sysctlbyname("hw.optional.arm.FEAT_DotProd", &has, &size, NULL, 0) == 0 && has != 0;
}
#else
static bool has_dot_product(void) {
    return false;
}
#endif

// NEON itself is part of the ABI.
static unsigned detect(void) {
    return 1U << PADFUSE_ISA_NEON | (unsigned)has_dot_product() << PADFUSE_ISA_NEON_DOT;
}

#elif defined(__arm__) && defined(__linux__)
#include <sys/auxv.h>

static unsigned detect(void) {
    const unsigned long neon = 1UL << 12; // C libraries name it differently
    return (getauxval(AT_HWCAP) & neon) != 0 ? 1U << PADFUSE_ISA_NEON : 0;
}

#else

static unsigned detect(void) {
    return 0;
}

#endif

bool pf_cpu_runs(padfuse_isa isa) {
    // Threads that race here store the same value.
    static atomic_uint cached;
    unsigned sets = atomic_load_explicit(&cached, memory_order_relaxed);
    if (sets == 0) {
        sets = detect() | 1U << PADFUSE_ISA_SCALAR;
        atomic_store_explicit(&cached, sets, memory_order_relaxed);
    }
    return (sets >> isa & 1U) != 0;
}
