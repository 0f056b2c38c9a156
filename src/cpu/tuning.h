// What blocking and the cost models assume of a core. docs/tuning.md says where the figures come
// from.
#ifndef PF_CPU_TUNING_H
#define PF_CPU_TUNING_H

#include <stdint.h>

typedef struct {
    int32_t l1_size;          // bytes that one core can count on in the first cache
    int32_t l2_size;          // in the second
    int32_t l3_share;         // and in the last
    float l3_bytes_per_cycle; // that one core reads from the last
} pf_tuning;

// The same on every machine.
pf_tuning pf_portable_tuning(void);
// From this CPU's caches, or else from those that its architecture usually has.
pf_tuning pf_cpu_tuning(void);
// From the sizes of an x86 core's caches as it reports them, in bytes. 0 is unknown.
pf_tuning pf_tuning_of_caches(int64_t l1_size, int64_t l2_size, int64_t l3_size, unsigned features);

#endif
