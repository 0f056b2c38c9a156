#include "cpu/tuning.h"

#include "base/arithmetic.h"
#include "cpu/features.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

pf_tuning pf_portable_tuning(void) {
    return (pf_tuning){32 * KIB, 512 * KIB, 7 * MIB, 16};
}

// A hypervisor may report any size, so all are kept within what real cores have.
pf_tuning pf_tuning_of_caches(int64_t l1_size, int64_t l2_size, int64_t l3_size,
                              unsigned features) {
    pf_tuning tuning = pf_portable_tuning();
    if (l1_size != 0)
        tuning.l1_size = (int32_t)pf_clamp(l1_size, 16 * (int64_t)KIB, 64 * (int64_t)KIB);
    if (l2_size != 0)
        tuning.l2_size = (int32_t)pf_clamp(l2_size, 256 * (int64_t)KIB, 2 * (int64_t)MIB);
    // The last cache is shared, and a core's fair part of it grows with the core.
    if (l3_size != 0)
        tuning.l3_share = (int32_t)pf_clamp(pf_min(l3_size / 4 * 3, 14 * (int64_t)tuning.l2_size),
                                            MIB, 12 * (int64_t)MIB);
    if (features & PF_CPU_AVX512)
        tuning.l3_bytes_per_cycle = 20;
    return tuning;
}

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#include <stdatomic.h>

// Intel and AMD list their caches in the same form, under different leaves. Returns 0 if the leaf
// has no data cache of this level.
static unsigned kibibytes_listed(unsigned leaf, unsigned level) {
    enum { NO_MORE = 0, INSTRUCTIONS = 2, MOST_CACHES = 8 };
    for (unsigned i = 0; i < MOST_CACHES; i++) {
        unsigned kind = 0;
        unsigned shape = 0;
        unsigned sets = 0;
        unsigned unused = 0;
        if (!__get_cpuid_count(leaf, i, &kind, &shape, &sets, &unused) || kind % 32 == NO_MORE)
            break;
        const uint64_t ways = (shape >> 22) + 1;
        const uint64_t partitions = (shape >> 12 & 0x3ff) + 1;
        const uint64_t line = (shape & 0xfff) + 1;
        if (kind % 32 != INSTRUCTIONS && (kind >> 5 & 7) == level)
            return (unsigned)(ways * partitions * line * (sets + UINT64_C(1)) / KIB);
    }
    return 0;
}

// Under a hypervisor each question takes microseconds, so the answers are kept, plus one.
static int64_t cache_size(unsigned level) {
    static atomic_uint cached[4];
    unsigned kept = atomic_load_explicit(&cached[level], memory_order_relaxed);
    if (kept == 0) {
        const unsigned on_intel = kibibytes_listed(4, level);
        kept = 1 + (on_intel != 0 ? on_intel : kibibytes_listed(0x8000001d, level));
        atomic_store_explicit(&cached[level], kept, memory_order_relaxed);
    }
    return (int64_t)(kept - 1) * KIB;
}

pf_tuning pf_cpu_tuning(void) {
    return pf_tuning_of_caches(cache_size(1), cache_size(2), cache_size(3), pf_cpu_features());
}

#else

// An ARM core tells its caches only to the kernel, and the library makes no system call. A board's
// cores share 512 KiB to 2 MiB, and behind that is slow memory.
pf_tuning pf_cpu_tuning(void) {
    return (pf_tuning){32 * KIB, 192 * KIB, 512 * KIB, 6};
}

#endif
