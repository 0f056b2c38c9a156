#include <algorithm>
#include <cstdio>

#include "errors.h"
#include "option_values.h"
#include "report.h"

namespace bench::sweep {
namespace {

const char *const usage = R"(usage: padfuse-sweep [OPTION]...

Times random layers, created without a hint of the input size. Ranks them by their share of the
machine's limits, and by the jump in cost to a neighbouring shape.

  --count=N        the layers to draw (default 2000)
  --seed=N         default 1
  --worst=N        the length of each ranking (default 30)
  --filter=REGEX   only the layers with a match in 'CLASS/NUMBER LAYER # KERNEL'
  --isa=NAME       an instruction set that padfuse info has found (default: the best)
  --list           print the layers and their kernels, and time nothing
)";

struct Options {
    uint32_t count = 2000;
    uint32_t seed = 1;
    size_t worst = 30;
    std::optional<std::regex> filter;
    padfuse_isa isa = PADFUSE_ISA_AUTO;
    bool list = false;
    bool help = false;
};

Options parse_options(const std::vector<std::string> &arguments) {
    constexpr size_t most_layers = 1000000;
    Options options;
    for (const std::string &argument : arguments) {
        const std::string name = argument.substr(0, argument.find('='));
        const std::string value = argument.substr(std::min(name.size() + 1, argument.size()));
        if (argument == "--help" || argument == "-h")
            options.help = true;
        else if (argument == "--list")
            options.list = true;
        else if (name == "--count")
            options.count = static_cast<uint32_t>(parse_whole(name, value, 1, most_layers));
        else if (name == "--seed")
            options.seed = static_cast<uint32_t>(parse_whole(name, value, 0, UINT32_MAX));
        else if (name == "--worst")
            options.worst = parse_whole(name, value, 0, most_layers);
        else if (name == "--filter" && name != argument)
            options.filter = parse_filter(value);
        else if (name == "--isa")
            options.isa = parse_isa(value);
        else
            throw BadInput(argument + ": expected an option from --help, with any value after =");
    }
    return options;
}

std::string list_line(const Layer &layer) {
    return layer.name + " " + layer.text + " # " + kernel_of(layer);
}

// Returns whether the filter let the layer through.
bool visit(Drawn drawn, const Options &options, Findings &findings) {
    drawn.layer.desc.max_isa = options.isa;
    for (Layer &neighbour : drawn.neighbours)
        neighbour.desc.max_isa = options.isa;
    try {
        if (options.filter && !std::regex_search(list_line(drawn.layer), *options.filter))
            return false;
        if (options.list)
            std::printf("%s\n", list_line(drawn.layer).c_str());
        else
            measure(drawn, findings);
    } catch (const Refused &refusal) {
        std::printf("# Refused, or a neighbour was: %s %s: %s\n", drawn.layer.name.c_str(),
                    drawn.layer.text.c_str(), refusal.what());
    }
    return true;
}

void run(const Options &options) {
    Findings findings;
    bool matched = false;
    for (uint32_t number = 1; number <= options.count; number++)
        matched |= visit(draw(options.seed, number), options, findings);
    if (!matched)
        throw BadInput("--filter: matches no layer");
    if (options.list)
        return;
    confirm(findings, options.worst);
    std::printf("# padfuse %s, %s, seed %lu. One thread, and no input hint.\n", padfuse_version(),
                padfuse_isa_name(padfuse_isa_chosen(options.isa)),
                static_cast<unsigned long>(options.seed));
    print_report(findings, options.worst);
}

} // namespace
} // namespace bench::sweep

int main(int argc, char **argv) {
    using namespace bench::sweep;
    try {
        const Options options = parse_options({argv + std::min(argc, 1), argv + argc});
        if (options.help)
            std::printf("%s", usage);
        else
            run(options);
        return 0;
    } catch (const std::exception &error) {
        std::string message = error.what();
        std::replace(message.begin(), message.end(), '\n', ' ');
        (void)std::fprintf(stderr, "padfuse-sweep: %s\n", message.c_str());
        return 2;
    }
}
