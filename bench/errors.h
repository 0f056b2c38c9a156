#ifndef PADFUSE_BENCH_ERRORS_H
#define PADFUSE_BENCH_ERRORS_H

#include <stdexcept>

#include "padfuse.h"

namespace bench {

// The user's mistake: ends the run with status 2.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The library declined one layer: the others still run.
struct Refused : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(padfuse_status status) {
    if (status.code != PADFUSE_OK)
        throw Refused(status.message);
}

} // namespace bench

#endif
