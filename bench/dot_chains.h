// The integer multiply-adds of each instruction set, as fast as the CPU can issue them.
#ifndef PADFUSE_BENCH_DOT_CHAINS_H
#define PADFUSE_BENCH_DOT_CHAINS_H

#include "padfuse.h"

namespace bench {

struct Chains {
    const char *instruction;
    void (*run)(int steps);
    int multiply_adds; // in a step; 0 if there is no probe
};

// For a set that the CPU has. One without dot products of bytes gets its 16-bit multiply-add.
Chains dot_chains_for(padfuse_isa isa);

} // namespace bench

#endif
