#include "layer_json.h"

#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "layer_data.h"
#include "layer_kind.h"

namespace bench {
namespace {

constexpr std::array kind_names{"conv", "deconv", "maxpool", "avgpool", "lppool"};
constexpr std::array type_names{"float32", "int8", "uint8", "int32"};
constexpr std::array border_names{"zero",      "constant",  "ignore",  "reflect",
                                  "symmetric", "replicate", "circular"};
constexpr std::array activation_names{"none", "relu",    "relu6", "clamp", "leaky", "hardswish",
                                      "silu", "sigmoid", "tanh",  "gelu",  "elu"};

double or_zero(int64_t value) {
    return value == PADFUSE_UNSET ? 0 : static_cast<double>(value);
}

std::string axis_json(const Layer &layer, int axis) {
    return JsonObject()
        .number("input", or_zero(layer.input.size[axis]))
        .number("output", or_zero(layer.geometry.output.size[axis]))
        .number("kernel", or_zero(layer.desc.kernel[axis]))
        .number("stride", or_zero(layer.desc.stride[axis]))
        .number("dilation", or_zero(layer.desc.dilation[axis]))
        .number("before", or_zero(layer.geometry.pad_before[axis]))
        .number("after", or_zero(layer.geometry.pad_after[axis]))
        .word("border", border_names.at(layer.desc.border[axis]))
        .text();
}

std::string quantisation_json(const padfuse_quant &quant) {
    return JsonObject().number("scale", quant.scale).number("zero_point", quant.zero_point).text();
}

} // namespace

JsonObject &JsonObject::json(const char *key, const std::string &value) {
    members_ += (members_.empty() ? "\"" : ",\"") + std::string(key) + "\":" + value;
    return *this;
}

JsonObject &JsonObject::word(const char *key, const std::string &value) {
    return json(key, '"' + value + '"');
}

JsonObject &JsonObject::number(const char *key, double value) {
    // Python's reader takes these three, though JSON has none of them.
    if (std::isnan(value))
        return json(key, "NaN");
    if (std::isinf(value))
        return json(key, value < 0 ? "-Infinity" : "Infinity");
    std::ostringstream digits;
    digits << std::setprecision(17) << value;
    return json(key, digits.str());
}

std::string layer_json(const Layer &layer) {
    const padfuse_desc &desc = layer.desc;
    std::string axes;
    for (int axis = 0; axis < desc.rank; axis++)
        axes += (axis == 0 ? "" : ",") + axis_json(layer, axis);
    return JsonObject()
        .word("kind", kind_names.at(desc.kind))
        .word("type", type_names.at(desc.type))
        .word("out_type", type_names.at(output_type_of(&desc)))
        .word("weight_type", desc.weight_type == PADFUSE_WEIGHT_U8 ? "uint8" : "int8")
        .number("weight_zero_point", weight_zero_point(desc))
        .number("residual_bytes", static_cast<double>(layer.residual_bytes()))
        .number("batch", or_zero(layer.input.batch))
        .number("in_channels", or_zero(layer.input.channels))
        .number("out_channels", or_zero(layer.geometry.output.channels))
        .number("groups", or_zero(desc.groups))
        .json("axes", "[" + axes + "]")
        .number("border_value", desc.border_value)
        .number("divisor", or_zero(desc.divisor))
        .word("activation", activation_names.at(desc.activation))
        .number("clamp_min", desc.clamp_min)
        .number("clamp_max", desc.clamp_max)
        .json("in_quant", quantisation_json(desc.in_quant))
        .json("out_quant", quantisation_json(desc.out_quant))
        .number("operations", layer.nominal_operations())
        .number("weight_bytes", static_cast<double>(layer.weight_bytes()))
        .number("footprint_bytes", static_cast<double>(layer.footprint_bytes()))
        .text();
}

} // namespace bench
