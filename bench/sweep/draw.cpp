#include "draw.h"

#include <algorithm>
#include <random>
#include <utility>

namespace bench::sweep {
namespace {

constexpr int most_channels = 2048;
constexpr size_t most_neighbours = 4;

// The standard fixes the engine's sequence but not its distributions', so those are done here.
class Dice {
  public:
    explicit Dice(std::seed_seq &seeds) : engine_(seeds) {}

    size_t below(size_t count) { return engine_() % count; }
    bool one_in(size_t count) { return below(count) == 0; }
    template <typename Value> Value among(std::initializer_list<Value> values) {
        return values.begin()[below(values.size())];
    }
    // From 2^low to 2^high, with every octave as likely. Half are 1 or 1.5 times a power of two.
    int spread(int low, int high) {
        const int base = 1 << (low + static_cast<int>(below(high - low)));
        if (one_in(2))
            return base + base * static_cast<int>(below(3)) / 2;
        return base + static_cast<int>(below(base));
    }

  private:
    std::mt19937 engine_;
};

struct Family {
    std::string name, kind;
};

int draw_channels(Dice &dice) {
    return dice.one_in(5) ? dice.among({1, 1, 2, 3}) : dice.spread(2, 11);
}

void draw_groups(Dice &dice, const Family &family, Recipe &recipe) {
    std::string form = family.name;
    if (form == "deconv")
        form = dice.among({"conv", "conv", "conv", "grouped", "depthwise"});
    if (form == "conv") {
        recipe.group_inputs = draw_channels(dice);
        recipe.group_outputs = dice.one_in(3) ? recipe.group_inputs : draw_channels(dice);
    } else if (form == "grouped") {
        recipe.groups = dice.among({2, 3, 4, 8, 16, 32, 64});
        recipe.group_inputs = dice.spread(1, 7);
        recipe.group_outputs = dice.one_in(2) ? recipe.group_inputs : dice.spread(0, 7);
    } else if (form == "depthwise") {
        recipe.groups = std::max(2, draw_channels(dice));
        recipe.group_outputs = dice.among({1, 1, 1, 1, 1, 2, 2, 3, 4, 8});
    } else
        recipe.groups = draw_channels(dice);
}

Axes draw_size(Dice &dice, size_t rank) {
    const auto side = [&] {
        return dice.spread(rank == 1 ? 3 : 1, rank == 1 ? 17 : rank == 2 ? 10 : 7);
    };
    Axes size(rank, side());
    if (dice.one_in(3))
        size.front() = side();
    if (rank == 2 && dice.one_in(12)) { // a 1-D layer, as converters write it
        size = {1, 1};
        const size_t long_axis = dice.below(2);
        size[long_axis] = dice.spread(3, 15);
    }
    return size;
}

int draw_taps(Dice &dice, const std::string &kind, size_t rank) {
    if (rank < 3 && dice.one_in(rank == 1 ? 2 : 6))
        return dice.spread(3, rank == 1 ? 12 : 5);
    if (kind != "conv")
        return dice.among({2, 2, 2, 3, 3, 3, 4, 5, 7});
    return dice.among({1, 1, 2, 3, 3, 3, 3, 3, 4, 5, 5, 7});
}

int draw_stride(Dice &dice, const std::string &kind, int taps) {
    // A long kernel with a stride is a filter bank, whose frames overlap by a half or more.
    const int hop = std::max(1, taps / dice.among({2, 4}));
    if (kind == "deconv")
        return dice.among({taps, hop, 2});
    if (kind == "conv")
        return dice.among({1, 1, 1, 1, 1, 2, 2, hop, taps});
    return dice.among({1, 1, 2, 2, hop, taps, taps});
}

void draw_window(Dice &dice, Recipe &recipe) {
    const size_t rank = recipe.size.size();
    const int taps = draw_taps(dice, recipe.kind, rank);
    const int stride = draw_stride(dice, recipe.kind, taps);
    const size_t flat_axis = rank > 1 && dice.one_in(6) ? dice.below(rank) : rank;
    for (size_t axis = 0; axis < rank; axis++) {
        const bool flat = axis == flat_axis || recipe.size[axis] == 1;
        recipe.kernel.push_back(flat ? 1 : taps);
        recipe.stride.push_back(flat ? 1 : stride);
    }
    if (taps == 1)
        return;
    std::string &keys = recipe.other_keys;
    if (recipe.kind == "conv" && stride == 1 && taps < 16 && dice.one_in(5))
        keys += " dilation=" + std::to_string(dice.spread(1, rank == 1 ? 9 : 4));
    if (dice.one_in(4))
        return;
    if (recipe.kind == "deconv") {
        keys += " pad=same";
        return;
    }
    keys += dice.among({" pad=same", " pad=half", rank == 1 ? " pad=causal" : " pad=same"});
    if (recipe.kind == "conv" && dice.one_in(4))
        keys += dice.among({" border=reflect", " border=reflect", " border=replicate",
                            " border=circular", " border=symmetric", " border=constant value=1"});
    if (recipe.kind != "conv" && dice.one_in(3))
        keys += dice.among({" border=zero", " border=zero", " border=reflect", " round=ceil"});
}

Recipe draw_recipe(Dice &dice, const Family &family, size_t rank, const std::string &type) {
    Recipe recipe;
    recipe.kind = family.kind;
    recipe.batch = dice.one_in(6) ? dice.spread(1, 6) : 1;
    recipe.size = draw_size(dice, rank);
    draw_groups(dice, family, recipe);
    if (family.name != "global")
        draw_window(dice, recipe);

    std::string &keys = recipe.result_keys;
    const bool has_weights = family.kind == "conv" || family.kind == "deconv";
    if (family.kind == "lppool")
        keys += dice.among({"", "", " p=1", " p=3"});
    if (has_weights)
        keys += dice.among({"", " act=relu", type == "f32" ? " act=silu" : " act=relu6"});
    if (type != "f32")
        recipe.type_keys =
            " type=" + type + (type == "s8" ? " in_quant=0.1:0" : " in_quant=0.1:128");
    if (type != "f32" && has_weights)
        keys += dice.one_in(4) ? " out_quant=0.1:0 requant=double" : " out_quant=0.1:0";
    return recipe;
}

std::string draw_8bit_options(Dice &dice, const std::string &kind, const std::string &type) {
    const char *other_type =
        type == "s8" ? " out_type=u8 out_quant=0.1:128" : " out_type=s8 out_quant=0.1:0";
    const char *rescaled = " out_quant=0.07:9";
    const char *table = " act=silu act_quant=0.1:64 out_quant=0.1:3";
    if (kind == "maxpool")
        return dice.among({other_type, rescaled, " act=hardswish"});
    if (kind == "avgpool")
        return dice.among({other_type, rescaled, table, " requant=even", " requant=even"});
    return dice.among({other_type, table, " weights=u8 out_quant=0.1:0",
                       " weights=s8 out_quant=0.1:0", " out_type=s32", " out_type=f32",
                       " act=relu out_quant=0.1:0 residual_quant=0.08:5"});
}

bool is_realistic(const Layer &layer) {
    // More would take longer to fill and pack than to time.
    constexpr size_t most_elements = 3 << 20;
    // Past this, an 8-bit sum could overflow in the layer or a neighbour, which would be refused.
    constexpr int64_t most_weights_per_channel = 1 << 15;
    if (layer.desc.type != PADFUSE_F32 &&
        static_cast<int64_t>(layer.weight_bytes()) >
            most_weights_per_channel * layer.geometry.output.channels)
        return false;
    for (int axis = 0; axis < layer.desc.rank; axis++) {
        const int64_t pads = layer.geometry.pad_before[axis] + layer.geometry.pad_after[axis];
        if (layer.desc.kind != PADFUSE_DECONV && pads > 2 * layer.input.size[axis])
            return false;
    }
    const double seconds = direct_work_of(layer);
    return seconds >= 20e-6 && seconds <= 5e-3 &&
           layer.footprint_bytes() <= most_elements * layer.element_size() &&
           std::max(layer.input.channels, layer.geometry.output.channels) <= most_channels;
}

std::vector<Layer> draw_neighbours(Dice &dice, const Recipe &recipe) {
    std::vector<Recipe> candidates = neighbours_of(recipe);
    std::vector<Layer> neighbours;
    for (; !candidates.empty() && neighbours.size() < most_neighbours; candidates.pop_back()) {
        std::swap(candidates[dice.below(candidates.size())], candidates.back());
        if (const std::optional<Layer> layer = layer_of(candidates.back()))
            neighbours.push_back(*layer);
    }
    return neighbours;
}

} // namespace

Drawn draw(uint32_t seed, uint32_t number) {
    std::seed_seq seeds{seed, number};
    Dice dice(seeds);
    // These three come first, so that the limits on size do not change the mix.
    const Family dense{"conv", "conv"};
    const Family depthwise{"depthwise", "conv"};
    const Family transposed{"deconv", "deconv"};
    const Family global{"global", dice.among({"avgpool", "avgpool", "maxpool", "lppool"})};
    const Family family = dice.among<Family>({dense,
                                              dense,
                                              dense,
                                              dense,
                                              depthwise,
                                              depthwise,
                                              transposed,
                                              transposed,
                                              global,
                                              {"grouped", "conv"},
                                              {"maxpool", "maxpool"},
                                              {"avgpool", "avgpool"},
                                              {"lppool", "lppool"}});
    const size_t rank = dice.among({1, 1, 1, 2, 2, 2, 2, 3});
    const std::string type =
        family.kind == "lppool" ? "f32" : dice.among({"f32", "f32", "s8", "u8"});
    for (;;) {
        Recipe recipe = draw_recipe(dice, family, rank, type);
        recipe.name = family.name + "/" + std::to_string(number);
        if (const std::optional<Layer> layer = layer_of(recipe); !layer || !is_realistic(*layer))
            continue;
        // The options come last, so that a larger output does not make them rarer.
        if (type != "f32" && dice.one_in(2))
            recipe.result_keys = draw_8bit_options(dice, family.kind, type);
        return {required_layer_of(recipe), draw_neighbours(dice, recipe)};
    }
}

} // namespace bench::sweep
