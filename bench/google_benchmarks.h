#ifndef PADFUSE_BENCH_GOOGLE_BENCHMARKS_H
#define PADFUSE_BENCH_GOOGLE_BENCHMARKS_H

#include "options.h"

namespace bench {

// Registers CLASS/NAME/VARIANT for every layer and variant, and runs them. Throws BadInput.
void run_google_benchmarks(const Options &options);

} // namespace bench

#endif
