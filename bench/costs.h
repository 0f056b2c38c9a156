// What create, a missing or wrong hint, and a max pool's indices cost.
#ifndef PADFUSE_BENCH_COSTS_H
#define PADFUSE_BENCH_COSTS_H

#include "options.h"

namespace bench {

// Prints a line for each layer that has this cost, then the means. Throws BadInput if none has.
void run_costs(Cost cost, const Options &options);

} // namespace bench

#endif
