// Paths that a kernel's name does not reveal. A test looks inside the plan, to be sure that its
// layers take the path.
#ifndef PADFUSE_TESTS_HIDDEN_PATH_H
#define PADFUSE_TESTS_HIDDEN_PATH_H

#include "plan.h"

#define ALL_SETS (~0U)
#define VECTOR_SETS (~(1U << PADFUSE_ISA_SCALAR))

typedef struct {
    bool (*is_taken)(const pf_pass *pass);
    int64_t batch_stride; // for the rig
    int32_t l3_share;     // unless 0, in place of the portable one
    bool needs_no_gaps;
} hidden_path;

// With and without gaps, and with each kind of residual. Returns a bit for each set that took the
// path.
unsigned sets_taking(hidden_path path, const char *notation, padfuse_type type);
// Of the sets that run, exactly those with a bit in `expected` have taken the path.
void require_sets(unsigned taken, unsigned expected);
void require_path(hidden_path path, const char *notation, padfuse_type type, unsigned expected);

#endif
