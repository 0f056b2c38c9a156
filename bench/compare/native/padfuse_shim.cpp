// padfuse and the probes behind a C interface for ctypes (native.py), with the timing loop on this
// side. A function that fails returns NULL and leaves its reason in shim_error().
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "isa_option.h"
#include "layer_json.h"
#include "layer_list.h"
#include "pad_pass.h"
#include "planned_layer.h"
#include "probes.h"
#include "stopwatch.h"

namespace bench {

struct Problem {
    Layer layer;
    LayerData data;
};

// Something to time. One that was made from a Problem must not outlive it.
class Work {
  public:
    virtual ~Work() = default;
    virtual void run() = 0;
    virtual std::string facts() const { return "{}"; }
    virtual const void *output() const { return nullptr; }
};

namespace {

std::string &last_error() {
    static std::string error;
    return error;
}

// Valid until the next call.
const char *lend(std::string text) {
    static std::string lent;
    lent = std::move(text);
    return lent.c_str();
}

template <typename Make> auto or_null(const Make &make) noexcept -> decltype(make()) {
    try {
        return make();
    } catch (const std::bad_alloc &) {
        last_error() = "in: the layer's tensors do not fit in memory";
    } catch (const std::exception &error) {
        last_error() = error.what();
    }
    return nullptr;
}

// Shared, so that one piece of work's threads never spin against another's.
const ThreadPool &pool_of(size_t threads) {
    static std::map<size_t, ThreadPool> pools;
    return pools.try_emplace(threads, threads).first->second;
}

template <typename Step> double shortest_seconds(int tries, const Step &step) {
    double shortest = INFINITY;
    for (int i = 0; i < tries; i++)
        shortest = std::min(shortest, seconds_per_call(1, step));
    return shortest;
}

// Copies of one layer, each with its own packed weights, run in turn on the same tensors.
class LayerWork : public Work {
  public:
    LayerWork(const Problem &problem, bool direct_only, size_t threads, size_t copies)
        : layer_(problem.layer), data_(problem.data), pool_(pool_of(threads)),
          output_(layer_.output_bytes()) {
        layer_.desc.direct_only = direct_only ? 1 : 0;
        for (size_t copy = 0; copy < copies; copy++)
            copies_.emplace_back(layer_, data_);
        workspace_ = Buffer(threads * copies_.front().info().workspace_size);
        copies_.front().run(data_.input, output_, workspace_, pool_); // throws here, if ever
    }

    void run() override {
        for (const PlannedLayer &copy : copies_)
            copy.run(data_.input, output_, workspace_, pool_);
    }

    std::string facts() const override {
        const PlannedLayer &first = copies_.front();
        size_t packed_bytes = 0;
        require(padfuse_packed_size(&layer_.desc, &packed_bytes));
        return JsonObject()
            .word("kernel", first.info().kernel)
            .word("isa", padfuse_isa_name(first.info().isa))
            .number("multiply_adds", first.info().multiply_adds)
            .number("workspace_bytes", static_cast<double>(first.info().workspace_size))
            .number("packed_bytes", static_cast<double>(packed_bytes))
            .number("create_seconds", shortest_seconds(2, [&] { create_operator(layer_, data_); }))
            .number("plan_seconds",
                    shortest_seconds(20, [&] { create_plan(first.op(), layer_.input); }))
            .text();
    }

    const void *output() const override { return output_.data(); }

  private:
    Layer layer_;
    const LayerData &data_;
    const ThreadPool &pool_;
    std::vector<PlannedLayer> copies_;
    Buffer output_;
    Buffer workspace_;
};

class PadWork : public Work {
  public:
    PadWork(const Problem &problem, unsigned axes, size_t threads)
        : input_(problem.data.input), pool_(pool_of(threads)), pass_(problem.layer, axes) {
        pass_.run(input_, pool_); // throws here, if ever
    }
    void run() override { pass_.run(input_, pool_); }

  private:
    const Buffer &input_;
    const ThreadPool &pool_;
    PadPass pass_;
};

class ComputeWork : public Work {
  public:
    ComputeWork(const Layer &layer, size_t threads) : probe_(layer.desc), pool_(pool_of(threads)) {}
    void run() override { probe_.run(pool_); }
    std::string facts() const override {
        return JsonObject()
            .word("instruction", probe_.instruction())
            .number("multiply_adds", probe_.multiply_adds(pool_))
            .text();
    }

  private:
    ComputeProbe probe_;
    const ThreadPool &pool_;
};

class BandwidthWork : public Work {
  public:
    BandwidthWork(const Layer &layer, size_t threads)
        : pool_(pool_of(threads)), probe_(layer.read_bytes(), layer.output_bytes()) {}
    void run() override { probe_.run(pool_); }

  private:
    const ThreadPool &pool_;
    BandwidthProbe probe_;
};

padfuse_isa parse_isa(const char *name) {
    padfuse_isa isa = PADFUSE_ISA_AUTO;
    std::array<char, 256> error{};
    if (!isa_option_parse(name, &isa, error.data(), error.size()))
        throw BadInput(error.data());
    return isa;
}

std::string list_line(const Layer &layer) {
    return layer.name + " " + layer.text + "\n";
}

} // namespace

extern "C" {

const char *shim_error() {
    return last_error().c_str();
}

const char *shim_version() {
    return padfuse_version();
}

const char *shim_chosen_isa(const char *name) {
    return or_null([&] { return padfuse_isa_name(padfuse_isa_chosen(parse_isa(name))); });
}

// Both give clean lines of "CLASS/NAME LAYER".
const char *shim_read_list(const char *path) {
    return or_null([&] {
        std::string lines;
        for (const Layer &layer : read_layer_list(path))
            lines += list_line(layer);
        return lend(lines);
    });
}

const char *shim_read_argument(const char *argument, const char *default_name) {
    return or_null([&] { return lend(list_line(parse_layer_argument(argument, default_name))); });
}

Problem *shim_problem_create(const char *text, bool quantised, const char *isa, bool size_hint) {
    return or_null([&] {
        const Layer layer =
            with_settings(parse_layer("", text),
                          {quantised ? PADFUSE_S8 : PADFUSE_F32, parse_isa(isa), false, size_hint});
        return new Problem{layer, LayerData(layer)};
    });
}

void shim_problem_destroy(Problem *problem) {
    delete problem;
}

const char *shim_problem_json(const Problem *problem) {
    return or_null([&] { return lend(layer_json(problem->layer)); });
}

const void *shim_problem_input(const Problem *problem) {
    return problem->data.input.data();
}

const void *shim_problem_weights(const Problem *problem) {
    return problem->data.weights.data();
}

const void *shim_problem_bias(const Problem *problem) {
    return problem->data.bias.data();
}

const void *shim_problem_scales(const Problem *problem) {
    return problem->data.scales.data();
}

Work *shim_layer_work(const Problem *problem, bool direct_only, size_t threads, size_t copies) {
    return or_null([&] { return new LayerWork(*problem, direct_only, threads, copies); });
}

Work *shim_pad_work(const Problem *problem, unsigned axes, size_t threads) {
    return or_null([&] { return new PadWork(*problem, axes, threads); });
}

Work *shim_compute_work(const Problem *problem, size_t threads) {
    return or_null([&] { return new ComputeWork(problem->layer, threads); });
}

Work *shim_bandwidth_work(const Problem *problem, size_t threads) {
    return or_null([&] { return new BandwidthWork(problem->layer, threads); });
}

void shim_work_destroy(Work *work) {
    delete work;
}

double shim_work_seconds(Work *work, size_t calls) {
    return seconds_per_call(calls, [&] { work->run(); });
}

const char *shim_work_facts(const Work *work) {
    return or_null([&] { return lend(work->facts()); });
}

const void *shim_work_output(const Work *work) {
    return work->output();
}

} // extern "C"
} // namespace bench
