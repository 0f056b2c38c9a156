#include "alternation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "stopwatch.h"

namespace bench {
namespace {

constexpr double sample_seconds = 0.0005;
constexpr size_t fewest_rounds = 5;

size_t calls_per_sample(const std::function<void()> &contender) {
    constexpr double shortest_call = 1e-7;
    const double seconds = std::min(seconds_per_call(1, contender), seconds_per_call(1, contender));
    return static_cast<size_t>(std::ceil(sample_seconds / std::max(seconds, shortest_call)));
}

} // namespace

std::vector<Samples> time_in_alternation(const std::vector<std::function<void()>> &contenders,
                                         double seconds) {
    std::vector<size_t> calls(contenders.size());
    std::transform(contenders.begin(), contenders.end(), calls.begin(), calls_per_sample);

    std::vector<Samples> samples(contenders.size());
    std::vector<size_t> order(contenders.size());
    std::iota(order.begin(), order.end(), 0);
    const auto run_round = [&] {
        for (const size_t i : order) {
            contenders[i](); // brings back into cache what the others pushed out
            samples[i].push_back(seconds_per_call(calls[i], contenders[i]));
        }
        std::reverse(order.begin(), order.end()); // so that a drift favours no one
    };
    double elapsed = 0;
    for (size_t round = 0; round < fewest_rounds || elapsed < seconds; round++)
        elapsed += seconds_per_call(1, run_round);
    return samples;
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double median_ratio(const Samples &numerator, const Samples &denominator) {
    std::vector<double> ratios(numerator.size());
    std::transform(numerator.begin(), numerator.end(), denominator.begin(), ratios.begin(),
                   std::divides<>());
    return median(ratios);
}

double geometric_mean(const std::vector<double> &values) {
    double sum = 0;
    for (const double value : values)
        sum += std::log(value);
    return std::exp(sum / static_cast<double>(values.size()));
}

} // namespace bench
