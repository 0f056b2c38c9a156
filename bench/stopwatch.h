#ifndef PADFUSE_BENCH_STOPWATCH_H
#define PADFUSE_BENCH_STOPWATCH_H

#include <chrono>
#include <cstddef>

namespace bench {

template <typename Work> double seconds_per_call(size_t calls, const Work &work) {
    const auto start = std::chrono::steady_clock::now();
    for (size_t call = 0; call < calls; call++)
        work();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return elapsed.count() / static_cast<double>(calls);
}

} // namespace bench

#endif
