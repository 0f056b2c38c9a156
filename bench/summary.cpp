#include "summary.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <optional>

#include "alternation.h"
#include "errors.h"
#include "probes.h"
#include "tables.h"
#include "variants.h"

namespace bench {
namespace {

struct PaddingCost {
    double unfused_seconds;
    double prepadded_seconds;
    double fused_over_unfused;
    double fused_over_prepadded;
    size_t copy_bytes;
};

struct Row {
    const Layer *layer;
    std::string kernel;
    size_t workspace_bytes;
    bool results_agree;
    double fused_seconds;
    const char *probe;
    double peak_operations;
    std::optional<double> share_of_peak;
    std::optional<PaddingCost> padding;
};

Row measure(const Layer &layer, const ThreadPool &pool, double seconds) {
    Variants variants(layer, pool);
    const padfuse_plan_info &info = variants.info(Variant::fused);
    const bool results_agree = variants.results_agree();
    const ComputeProbe compute(layer.desc);
    const double probe_multiply_adds = compute.multiply_adds(pool);

    // Fused sits between the two that it is most closely compared with.
    enum { probe, fused, prepadded, unfused };
    std::vector<std::function<void()>> contenders{[&] { compute.run(pool); },
                                                  [&] { variants.run(Variant::fused); }};
    if (layer.reads_padding()) {
        contenders.emplace_back([&] { variants.run(Variant::prepadded); });
        contenders.emplace_back([&] { variants.run(Variant::unfused); });
    }
    const std::vector<Samples> samples = time_in_alternation(contenders, seconds);

    Row row{&layer,
            info.kernel,
            info.workspace_size,
            results_agree,
            median(samples[fused]),
            compute.instruction(),
            2 * probe_multiply_adds / median(samples[probe]),
            {},
            {}};
    if (layer.has_weights() && probe_multiply_adds > 0)
        row.share_of_peak =
            info.multiply_adds / probe_multiply_adds * median_ratio(samples[probe], samples[fused]);
    if (layer.reads_padding())
        row.padding = {median(samples[unfused]), median(samples[prepadded]),
                       median_ratio(samples[fused], samples[unfused]),
                       median_ratio(samples[fused], samples[prepadded]),
                       variants.padded_copy_bytes()};
    return row;
}

using Cells = std::array<std::string, 11>;

void print_cells(int name_width, const Cells &cells) {
    constexpr std::array<int, 9> widths{8, 8, 9, 8, 9, 7, 9, 4, 7};
    std::printf("%-*s", name_width, cells.front().c_str());
    for (size_t i = 0; i < widths.size(); i++)
        std::printf(" %*s", widths[i], cells[i + 1].c_str());
    std::printf("%s%s\n", cells.back().empty() ? "" : "  ", cells.back().c_str());
}

void print_heading(int name_width, const Options &options) {
    print_conditions(options);
    print_cells(name_width, {"", "fused", "unfused", "prepadded", "fused/", "fused/", "saved",
                             "workspace", "of", "", ""});
    print_cells(name_width, {"layer", "us", "us", "us", "unfused", "prepadded", "KiB", "KiB",
                             "peak", "results", "kernel"});
}

const char *verdict(const Row &row) {
    if (!row.results_agree)
        return "DIFFER";
    if (!row.padding)
        return "-";
    return frame_changes_edge_outputs(*row.layer) ? "agree*" : "agree";
}

void print_row(int name_width, const Row &row) {
    const std::optional<PaddingCost> &cost = row.padding;
    print_cells(name_width,
                {row.layer->name, microseconds(row.fused_seconds),
                 cost ? microseconds(cost->unfused_seconds) : "-",
                 cost ? microseconds(cost->prepadded_seconds) : "-",
                 cost ? ratio(cost->fused_over_unfused) : "-",
                 cost ? ratio(cost->fused_over_prepadded) : "-",
                 cost ? kibibytes(cost->copy_bytes) : "-", kibibytes(row.workspace_bytes),
                 row.share_of_peak ? percent(*row.share_of_peak) : "-", verdict(row), row.kernel});
}

// One figure over the layers that have it.
class Tally {
  public:
    void add(const Row &row, double value) {
        names_.push_back(row.layer->name);
        values_.push_back(value);
    }

    bool empty() const { return values_.empty(); }

    enum class Worst { highest, lowest };
    void print(const char *title, std::string (*format)(double), Worst worst) const {
        if (values_.empty())
            return;
        const auto extreme = worst == Worst::highest
                                 ? std::max_element(values_.begin(), values_.end())
                                 : std::min_element(values_.begin(), values_.end());
        std::printf("  %-46s %5s  (%zu layer%s; worst %s, %s)\n", title,
                    format(geometric_mean(values_)).c_str(), values_.size(),
                    values_.size() == 1 ? "" : "s", format(*extreme).c_str(),
                    names_[static_cast<size_t>(extreme - values_.begin())].c_str());
    }

  private:
    std::vector<std::string> names_;
    std::vector<double> values_;
};

bool is_wide_dense_convolution(const padfuse_desc &desc) {
    constexpr int64_t wide = 64;
    return desc.kind == PADFUSE_CONV && desc.groups == 1 && desc.in_channels >= wide &&
           desc.out_channels >= wide;
}

void print_means(const std::vector<Row> &rows) {
    Tally over_unfused;
    Tally over_prepadded;
    Tally border_over_prepadded;
    Tally dense_share;
    for (const Row &row : rows) {
        if (row.padding) {
            over_unfused.add(row, row.padding->fused_over_unfused);
            over_prepadded.add(row, row.padding->fused_over_prepadded);
            if (row.layer->class_name() == "border")
                border_over_prepadded.add(row, row.padding->fused_over_prepadded);
        }
        if (row.share_of_peak && is_wide_dense_convolution(row.layer->desc))
            dense_share.add(row, *row.share_of_peak);
    }
    if (over_unfused.empty() && dense_share.empty())
        return;
    std::printf("\nGeometric means:\n");
    over_unfused.print("fused / unfused, padded layers", ratio, Tally::Worst::highest);
    over_prepadded.print("fused / prepadded, padded layers", ratio, Tally::Worst::highest);
    border_over_prepadded.print("fused / prepadded, border class", ratio, Tally::Worst::highest);
    dense_share.print("share of peak, dense, 64 or more channels", percent, Tally::Worst::lowest);
}

void print_notes(const std::vector<Row> &rows) {
    std::map<std::string, std::vector<double>> peaks;
    for (const Row &row : rows)
        if (row.peak_operations > 0)
            peaks[row.probe].push_back(row.peak_operations);
    if (!peaks.empty())
        std::printf("\nA layer's share of the peak counts only the multiply-adds it executes.\n");
    for (const auto &[probe, rates] : peaks)
        std::printf("%s peak: %.1f %s.\n", probe.c_str(), median(rates) / 1e9,
                    probe == "FMA" ? "GFLOP/s in float32" : "GOP/s in integers");
    if (std::any_of(rows.begin(), rows.end(),
                    [](const Row &row) { return frame_changes_edge_outputs(*row.layer); }))
        std::printf("* Away from the edges: a padded copy cannot leave taps out of an average.\n");
}

} // namespace

bool run_summary(const Options &options) {
    const ThreadPool pool(options.threads);
    const int name_width = name_width_of(options.layers);

    print_heading(name_width, options);
    std::vector<Row> rows;
    for (const Layer &layer : options.layers) {
        try {
            rows.push_back(measure(layer, pool, options.seconds_per_layer));
            print_row(name_width, rows.back());
        } catch (const Refused &refusal) {
            std::printf("%-*s skipped: %s\n", name_width, layer.name.c_str(), refusal.what());
        }
        (void)std::fflush(stdout);
    }
    print_means(rows);
    print_notes(rows);
    return std::all_of(rows.begin(), rows.end(), [](const Row &row) { return row.results_agree; });
}

} // namespace bench
