// What padfuse-bench's tables have in common.
#ifndef PADFUSE_BENCH_TABLES_H
#define PADFUSE_BENCH_TABLES_H

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include "options.h"

namespace bench {

inline std::string fixed(double value, int decimals) {
    std::array<char, 64> text{};
    (void)std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
    return text.data();
}

inline std::string microseconds(double seconds) {
    return fixed(seconds * 1e6, seconds < 1e-3 ? 1 : 0);
}

inline std::string kibibytes(size_t bytes) {
    return std::to_string((bytes + 1023) / 1024);
}

inline std::string ratio(double value) {
    return fixed(value, 3);
}

inline std::string percent(double share) {
    return fixed(100 * share, 0) + "%";
}

inline int name_width_of(const std::vector<Layer> &layers) {
    int name_width = 5;
    for (const Layer &layer : layers)
        name_width = std::max(name_width, static_cast<int>(layer.name.size()));
    return name_width;
}

inline void print_conditions(const Options &options) {
    std::printf("padfuse %s, %s, %zu thread%s. Medians of samples taken in alternation.\n\n",
                padfuse_version(), padfuse_isa_name(padfuse_isa_chosen(options.settings.isa)),
                options.threads, options.threads == 1 ? "" : "s");
}

} // namespace bench

#endif
