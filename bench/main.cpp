#include <algorithm>
#include <cstdio>
#include <new>

#include "costs.h"
#include "google_benchmarks.h"
#include "options.h"
#include "summary.h"

namespace {

enum { results_differ = 1, bad_input = 2 };

int fail(int status, std::string message) {
    std::replace(message.begin(), message.end(), '\n', ' ');
    (void)std::fprintf(stderr, "padfuse-bench: %s\n", message.c_str());
    return status;
}

int run(const bench::Options &options) {
    if (options.help)
        std::printf("%s", bench::usage);
    else if (options.cost)
        bench::run_costs(*options.cost, options);
    else if (!options.summary)
        bench::run_google_benchmarks(options);
    else if (!bench::run_summary(options))
        return fail(results_differ, "fused and unfused results differ");
    return 0;
}

} // namespace

int main(int argc, char **argv) {
    try {
        return run(bench::parse_options({argv + std::min(argc, 1), argv + argc}));
    } catch (const std::bad_alloc &) {
        return fail(bad_input, "in: the layer's tensors do not fit in memory");
    } catch (const std::exception &error) {
        return fail(bad_input, error.what());
    }
}
