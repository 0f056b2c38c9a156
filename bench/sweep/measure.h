// Brief timings of layers against the machine's limits, and against their neighbours.
#ifndef PADFUSE_BENCH_SWEEP_MEASURE_H
#define PADFUSE_BENCH_SWEEP_MEASURE_H

#include "draw.h"

namespace bench::sweep {

struct Timing {
    Layer layer;
    std::string kernel;
    double seconds;
};

struct Share {
    Timing timing;
    double of_limit;
};

struct Jump {
    std::string origin; // the name of the layer that was drawn
    Timing dear, cheap; // for their work
    double factor;      // the ratio of times over the ratio of work; at least 1
};

constexpr double notable_jump = 2;

struct Findings {
    std::vector<Share> shares;
    std::vector<Jump> jumps;
};

// Both throw Refused.
std::string kernel_of(const Layer &layer);
void measure(const Drawn &drawn, Findings &findings);

// Sorts the worst first, and times again whatever is notable or among the first `worst`.
void confirm(Findings &findings, size_t worst);

// The worst jump of each drawn layer, as positions in sorted `jumps`, and at most `worst` of them.
std::vector<size_t> ranked_jumps(const std::vector<Jump> &jumps, size_t worst);

} // namespace bench::sweep

#endif
