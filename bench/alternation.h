// Timing on a noisy machine: short samples of each contender in turn, compared round by round.
#ifndef PADFUSE_BENCH_ALTERNATION_H
#define PADFUSE_BENCH_ALTERNATION_H

#include <functional>
#include <vector>

namespace bench {

// Seconds for one call, in each round.
using Samples = std::vector<double>;

// Takes about `seconds`, or longer if that is too short for a few rounds.
std::vector<Samples> time_in_alternation(const std::vector<std::function<void()>> &contenders,
                                         double seconds);

double median(std::vector<double> values);
// Samples of one round met the same noise, so their ratio is steadier than either.
double median_ratio(const Samples &numerator, const Samples &denominator);
double geometric_mean(const std::vector<double> &values);

} // namespace bench

#endif
