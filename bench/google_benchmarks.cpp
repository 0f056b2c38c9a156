#include "google_benchmarks.h"

#include <benchmark/benchmark.h>

#include <array>
#include <optional>
#include <utility>

#include "errors.h"
#include "stopwatch.h"
#include "variants.h"

namespace bench {
namespace {

constexpr std::array<std::pair<Variant, const char *>, 3> variant_names{{
    {Variant::fused, "fused"},
    {Variant::unfused, "unfused"},
    {Variant::prepadded, "prepadded"},
}};

// Google Benchmark calls each function many times. Keeping just the latest layer saves packing its
// weights again, without holding every layer's tensors at once.
class LatestLayer {
  public:
    explicit LatestLayer(size_t threads) : pool_(threads) {}

    Variants &variants_of(const Layer &layer) {
        if (layer_ == &layer && variants_)
            return *variants_;
        layer_ = &layer;
        return variants_.emplace(layer, pool_);
    }

  private:
    ThreadPool pool_;
    const Layer *layer_ = nullptr;
    std::optional<Variants> variants_;
};

void time_variant(benchmark::State &state, const Layer &layer, Variants &variants,
                  Variant variant) {
    variants.run(variant);
    // Rates need the wall clock, and Google Benchmark's would add "/real_time" to every name.
    const double seconds = seconds_per_call(1, [&] {
        for ([[maybe_unused]] const auto iteration : state)
            variants.run(variant);
    });
    const double to_giga_rate = static_cast<double>(state.iterations()) / seconds / 1e9;

    const padfuse_plan_info &info = variants.info(variant);
    const size_t copy_bytes = variant == Variant::fused ? 0 : variants.padded_copy_bytes();
    state.SetLabel(info.kernel);
    state.counters["GFLOP/s"] = layer.nominal_operations() * to_giga_rate;
    state.counters["GB/s"] = static_cast<double>(layer.footprint_bytes()) * to_giga_rate;
    state.counters["workspace_bytes"] = static_cast<double>(info.workspace_size);
    state.counters["padded_copy_bytes"] = static_cast<double>(copy_bytes);
}

void register_layer(const Layer &layer, LatestLayer &latest) {
    for (const auto &[variant, variant_name] : variant_names) {
        const auto measure = [&layer, &latest, variant = variant](benchmark::State &state) {
            try {
                time_variant(state, layer, latest.variants_of(layer), variant);
            } catch (const Refused &refusal) {
                state.SkipWithError(("skipped: " + std::string(refusal.what())).c_str());
            }
        };
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
        benchmark::RegisterBenchmark((layer.name + "/" + variant_name).c_str(), measure)
            ->Unit(benchmark::kMicrosecond);
    }
}

// Google Benchmark keeps a pointer to the first word.
void initialise(std::vector<std::string> &command_line) {
    std::vector<char *> words;
    words.reserve(command_line.size());
    for (std::string &word : command_line)
        words.push_back(word.data());
    int count = static_cast<int>(words.size());
    benchmark::Initialize(&count, words.data());
    if (count > 1)
        throw BadInput(std::string(words[1]) + ": not an option of Google Benchmark");
}

} // namespace

void run_google_benchmarks(const Options &options) {
    std::vector<std::string> command_line = options.google_benchmark_flags;
    command_line.insert(command_line.begin(), "padfuse-bench");
    initialise(command_line);
    benchmark::AddCustomContext("padfuse", padfuse_version());
    benchmark::AddCustomContext("isa", padfuse_isa_name(padfuse_isa_chosen(options.settings.isa)));
    benchmark::AddCustomContext("padfuse_threads", std::to_string(options.threads));

    LatestLayer latest(options.threads);
    for (const Layer &layer : options.layers)
        register_layer(layer, latest);
    if (benchmark::RunSpecifiedBenchmarks() == 0)
        throw BadInput("--benchmark_filter: matches no CLASS/NAME/VARIANT");
}

} // namespace bench
