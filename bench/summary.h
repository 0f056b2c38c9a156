#ifndef PADFUSE_BENCH_SUMMARY_H
#define PADFUSE_BENCH_SUMMARY_H

#include "options.h"

namespace bench {

// Prints a line for each layer, then the means. Returns whether all variants' results agreed.
bool run_summary(const Options &options);

} // namespace bench

#endif
