// A sum in double, and how far a float32 kernel may be from it. Sums of integers are exact, since
// they stay far below 2^53.
#ifndef PADFUSE_TESTS_KERNELS_SUM_H
#define PADFUSE_TESTS_KERNELS_SUM_H

#include <math.h>
#include <stddef.h>

#define ROUNDING 0x1p-24 // the most that one float32 operation adds, as a share of its result

typedef struct {
    double value, magnitude;
    size_t terms;
} reference_sum;

static inline void add_term(reference_sum *sum, double term) {
    sum->value += term;
    sum->magnitude += fabs(term);
    sum->terms++;
}

// In any order, fused or not, each of n terms meets at most n - 1 additions and its own product.
// One more rounding allows for a rounded coefficient or a final scale, and a second for the errors
// of the errors.
static inline double tolerance_of(reference_sum sum) {
    return (double)(sum.terms + 2) * ROUNDING * sum.magnitude;
}

#endif
