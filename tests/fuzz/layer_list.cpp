// Any bytes, as a list of benchmark layers.
#include <algorithm>
#include <set>

#include "errors.h"
#include "fuzz.h"
#include "layer_list.h"

namespace {

void check_refusal(const std::string &message) {
    HOLDS(message.rfind("list:", 0) == 0);
    HOLDS(std::none_of(message.begin(), message.end(), [](unsigned char c) { return c < ' '; }));
}

void check_layers(const std::vector<bench::Layer> &layers) {
    std::set<std::string> names;
    std::string untidy = "\xEF\xBB\xBF";
    for (const bench::Layer &layer : layers) {
        HOLDS(names.insert(layer.name).second && !layer.class_name().empty());
        HOLDS(layer.nominal_operations() >= 1);
        untidy +=
            (names.size() % 2 == 0 ? "\r\n " : "\r ") + layer.name + "\t" + layer.text + " # c";
    }
    const std::vector<bench::Layer> again = bench::parse_layer_list("list", untidy);
    HOLDS(!layers.empty() && again.size() == layers.size());
    for (size_t i = 0; i < layers.size(); i++)
        HOLDS(again[i].name == layers[i].name && again[i].text == layers[i].text);
}

} // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    std::vector<bench::Layer> layers;
    try {
        layers = bench::parse_layer_list("list", std::string(data, data + size));
    } catch (const bench::BadInput &error) {
        check_refusal(error.what());
        return 0;
    }
    check_layers(layers);
    return 0;
}
