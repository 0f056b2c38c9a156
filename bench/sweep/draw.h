// Random layers of the kinds that networks and signal processing use.
#ifndef PADFUSE_BENCH_SWEEP_DRAW_H
#define PADFUSE_BENCH_SWEEP_DRAW_H

#include "recipe.h"

namespace bench::sweep {

struct Drawn {
    Layer layer;
    std::vector<Layer> neighbours; // a few, in random order
};

// Depends on nothing but its arguments.
Drawn draw(uint32_t seed, uint32_t number);

} // namespace bench::sweep

#endif
