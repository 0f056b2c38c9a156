#include "measure.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <set>

#include "planned_layer.h"
#include "probes.h"
#include "stopwatch.h"

namespace bench::sweep {
namespace {

// Noise cannot explain a time as long as this, so one run is enough.
constexpr double crawl_seconds = 0.1;

// Rounds end at whichever of these comes first.
struct Effort {
    int rounds;
    double seconds;
};
constexpr Effort glance{3, 0.02};
constexpr Effort scrutiny{15, 0.04};

const ThreadPool &one_thread() {
    static const ThreadPool pool(1);
    return pool;
}

// Work, and the least time that it has taken.
class Contender {
  public:
    explicit Contender(std::function<void()> work) : work_(std::move(work)) {}

    // The first of the two runs brings back into cache what the others pushed out.
    void take_turn() {
        for (int run = 0; run < 2 && !crawls(); run++)
            seconds_ = std::min(seconds_, seconds_per_call(1, work_));
    }
    double seconds() const { return seconds_; }
    bool crawls() const { return std::isfinite(seconds_) && seconds_ > crawl_seconds; }

  private:
    std::function<void()> work_;
    double seconds_ = INFINITY;
};

void alternate(const std::vector<Contender *> &contenders, Effort effort) {
    double elapsed = 0;
    for (int round = 0; round < effort.rounds && elapsed < effort.seconds; round++)
        for (Contender *contender : contenders)
            elapsed += seconds_per_call(1, [&] { contender->take_turn(); });
}

// A layer that is ready to run. It points into itself, so it must stay where it was made.
struct Trial {
    explicit Trial(const Layer &described)
        : layer(described), data(layer), planned(layer, data), output(layer.output_bytes()),
          workspace(planned.info().workspace_size),
          runs([this] { planned.run(data.input, output, workspace, one_thread()); }) {}

    Timing timing() const { return {layer, planned.info().kernel, runs.seconds()}; }

    Layer layer;
    LayerData data;
    PlannedLayer planned;
    Buffer output, workspace;
    Contender runs;
};

// Times the layer in alternation with the probes and with any `others`.
Share race(Trial &trial, std::vector<Contender *> others, Effort effort) {
    const Layer &layer = trial.layer;
    const ComputeProbe chains(layer.desc);
    const double probe_multiply_adds = chains.multiply_adds(one_thread());
    Contender compute([&] { chains.run(one_thread()); });
    BandwidthProbe probe(layer.read_bytes(), layer.output_bytes());
    Contender memory([&] { probe.run(one_thread()); });
    others.insert(others.end(), {&trial.runs, &compute, &memory});
    alternate(others, effort);

    double limit = memory.seconds();
    if (layer.has_weights() && probe_multiply_adds > 0) {
        const double useful =
            std::min(trial.planned.info().multiply_adds, layer.nominal_operations() / 2);
        limit = std::max(limit, useful / probe_multiply_adds * compute.seconds());
    }
    return {trial.timing(), limit / trial.runs.seconds()};
}

Jump jump_between(const std::string &origin, const Timing &a, const Timing &b) {
    const double factor = (a.seconds / b.seconds) / (work_of(a.layer) / work_of(b.layer));
    return factor >= 1 ? Jump{origin, a, b, factor} : Jump{origin, b, a, 1 / factor};
}

void time_again(Share &share) {
    if (share.timing.seconds > crawl_seconds)
        return;
    Trial trial(share.timing.layer);
    share = race(trial, {}, scrutiny);
}

void time_again(Jump &jump) {
    std::deque<Trial> trials;
    std::vector<Contender *> contenders;
    std::vector<Timing *> timings;
    for (Timing *timing : {&jump.dear, &jump.cheap})
        if (timing->seconds <= crawl_seconds) {
            contenders.push_back(&trials.emplace_back(timing->layer).runs);
            timings.push_back(timing);
        }
    alternate(contenders, scrutiny);
    // Noise only adds time, so the lesser of the two measurements is the truer.
    for (size_t i = 0; i < timings.size(); i++)
        timings[i]->seconds = std::min(timings[i]->seconds, contenders[i]->seconds());
    jump = jump_between(jump.origin, jump.dear, jump.cheap);
}

void confirm_shares(std::vector<Share> &shares, size_t worst) {
    std::set<std::string> confirmed;
    for (bool changed = true; changed;) {
        std::sort(shares.begin(), shares.end(),
                  [](const Share &a, const Share &b) { return a.of_limit < b.of_limit; });
        changed = false;
        for (size_t i = 0; i < std::min(worst, shares.size()); i++)
            if (confirmed.insert(shares[i].timing.layer.name).second) {
                time_again(shares[i]);
                changed = true;
            }
    }
}

void confirm_jumps(std::vector<Jump> &jumps, size_t worst) {
    std::set<std::pair<std::string, std::string>> confirmed;
    const auto confirm_once = [&](Jump &jump) {
        const bool is_new =
            confirmed.emplace(std::minmax(jump.dear.layer.name, jump.cheap.layer.name)).second;
        if (is_new)
            time_again(jump);
        return is_new;
    };
    for (Jump &jump : jumps)
        if (jump.factor > notable_jump)
            confirm_once(jump);
    for (bool changed = true; changed;) {
        std::sort(jumps.begin(), jumps.end(),
                  [](const Jump &a, const Jump &b) { return a.factor > b.factor; });
        changed = false;
        for (const size_t i : ranked_jumps(jumps, worst))
            changed |= confirm_once(jumps[i]);
    }
}

} // namespace

std::string kernel_of(const Layer &layer) {
    return PlannedLayer(layer, LayerData(layer)).info().kernel;
}

void measure(const Drawn &drawn, Findings &findings) {
    Trial trial(drawn.layer);
    trial.runs.take_turn();
    std::deque<Trial> neighbours;
    std::vector<Contender *> contenders;
    for (const Layer &layer : drawn.neighbours) {
        contenders.push_back(&neighbours.emplace_back(layer).runs);
        if (trial.runs.crawls())
            break;
    }
    findings.shares.push_back(race(trial, contenders, glance));
    for (const Trial &neighbour : neighbours)
        findings.jumps.push_back(
            jump_between(drawn.layer.name, trial.timing(), neighbour.timing()));
}

void confirm(Findings &findings, size_t worst) {
    confirm_shares(findings.shares, worst);
    confirm_jumps(findings.jumps, worst);
}

std::vector<size_t> ranked_jumps(const std::vector<Jump> &jumps, size_t worst) {
    std::set<std::string> origins;
    std::vector<size_t> positions;
    for (size_t i = 0; i < jumps.size() && positions.size() < worst; i++)
        if (origins.insert(jumps[i].origin).second)
            positions.push_back(i);
    return positions;
}

} // namespace bench::sweep
