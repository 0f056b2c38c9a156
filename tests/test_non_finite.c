// How far one NaN or infinity in the input spreads.
#include <math.h>

#include "support/check.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"

typedef struct {
    const char *notation;
    bool is_fast; // unless that is forbidden
} example;

// The channels of a group never fill their last vector, so its lanes border on the next group's.
static const example examples[] = {
    {"conv in=2,50,70 out=60 groups=2 kernel=3 pad=1", true},
    {"conv in=2,50,34 out=44 groups=2 kernel=5 dilation=3 pad=same border=circular", true},
    {"conv in=2,90,34 out=44 groups=2 kernel=7 stride=2 pad=3 border=reflect", true},
    {"conv in=2,50,34 out=44 groups=2 kernel=11 pad=causal border=replicate", true},
    {"conv in=2,47,34 out=44 groups=2 kernel=10 stride=3 pad=same", true},
    {"conv in=2,13,11,34 out=30 groups=2 kernel=3 pad=1 border=symmetric", true},
    {"conv in=2,15,13,18 out=30 groups=2 kernel=5 stride=2 pad=2", true},
    {"conv in=2,5,5,7,18 out=30 groups=2 kernel=3 pad=1", true},
    {"conv in=2,9,9,10 out=4 groups=2 kernel=3 stride=2 pad=1 border=reflect", false},
    {"conv in=2,9,19,11 out=11 groups=11 kernel=3 pad=1", false},
    {"conv in=2,9,19,3 out=3 groups=3 kernel=4 pad=same border=circular", false},
    {"conv in=2,9,19,5 out=15 groups=5 kernel=5 stride=2 pad=2", false},
    {"conv in=2,9,19,64 out=64 groups=16 kernel=3 pad=1", false},
    {"conv in=2,19,41,2 out=4 groups=2 kernel=5 stride=2 pad=2", false},
};

// Along each axis, the outputs of a tile and the taps of a piece: both 1 for a direct sum.
typedef struct {
    int64_t outputs[PADFUSE_MAX_RANK], taps[PADFUSE_MAX_RANK];
} tiling;

static const tiling windows = {{1, 1, 1}, {1, 1, 1}};

static tiling tiling_of(const char *kernel, int rank) {
    static const char prefix[] = "winograd-";
    tiling tiles = windows;
    if (strncmp(kernel, prefix, strlen(prefix)) != 0)
        return tiles;
    const char *digit = kernel + strlen(prefix);
    for (int axis = 0; axis < rank; axis++, digit += 2) {
        tiles.outputs[axis] = digit[0] - '0';
        tiles.taps[axis] = digit[2 * (size_t)rank] - '0';
    }
    return tiles;
}

static int64_t tile_spacing(int64_t stride, int64_t dilation) {
    int64_t spacing = 1;
    while (spacing * stride % dilation != 0)
        spacing++;
    return spacing;
}

// Whether a window of the output's tile holds the input. A ragged tile, or a short piece of the
// kernel, reads as if it were whole.
static bool tile_reads(const test_rig *rig, tiling tiles, int axis, int64_t output, int64_t input) {
    const padfuse_desc *desc = &rig->layer->desc;
    const int64_t size = rig->layer->input_shape.size[axis];
    const int64_t spacing = tile_spacing(desc->stride[axis], desc->dilation[axis]);
    const int64_t first = output - output / spacing % tiles.outputs[axis] * spacing;
    const int64_t phases = spacing * desc->stride[axis] / desc->dilation[axis];
    const int64_t unit = tiles.taps[axis] == 1 ? 1 : tiles.taps[axis] * phases;
    const int64_t taps = (desc->kernel[axis] + unit - 1) / unit * unit;
    for (int64_t i = 0; i < tiles.outputs[axis]; i++)
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t position = (first + i * spacing) * desc->stride[axis] +
                                     tap * desc->dilation[axis] -
                                     rig->info->geometry.pad_before[axis];
            if (reference_source(desc->border[axis], size, position) == input)
                return true;
        }
    return false;
}

// Both are indices of elements.
static bool reaches(const test_rig *rig, tiling tiles, int64_t input, int64_t output) {
    const padfuse_shape *from = &rig->layer->input_shape;
    const padfuse_shape *to = &rig->info->geometry.output;
    const int64_t groups = rig->layer->desc.groups;
    if (input % from->channels / (from->channels / groups) !=
        output % to->channels / (to->channels / groups))
        return false;
    input /= from->channels;
    output /= to->channels;
    for (int axis = rig->layer->desc.rank - 1; axis >= 0; axis--) {
        if (!tile_reads(rig, tiles, axis, output % to->size[axis], input % from->size[axis]))
            return false;
        input /= from->size[axis];
        output /= to->size[axis];
    }
    return input == output;
}

static void check_spread(test_rig *rig, const layer_result *clean, int64_t input, double poison) {
    const tiling tiles = tiling_of(rig->info->kernel, rig->layer->desc.rank);
    const double kept = rig->layer->input.at[input];
    rig->layer->input.at[input] = poison;
    layer_result result = rig_run(rig, AGAINST_BACK, 0);
    rig->layer->input.at[input] = kept;
    size_t windows_holding_it = 0;
    for (int64_t i = 0; i < (int64_t)result.values.count; i++) {
        const double value = result.values.at[i];
        if (reaches(rig, windows, input, i)) {
            windows_holding_it++;
            REQUIRE(isnan(poison) ? isnan(value) : !isfinite(value),
                    "%g in input %d is lost in output %d", poison, (int)input, (int)i);
        } else if (value != clean->values.at[i]) {
            REQUIRE(!isfinite(value) && reaches(rig, tiles, input, i),
                    "%g in input %d makes output %d %g", poison, (int)input, (int)i, value);
        }
    }
    REQUIRE(windows_holding_it > 0, "no window holds input %d", (int)input);
    result_free(&result);
}

static void check_example(const example *given, bool direct_only) {
    static const double poisons[] = {NAN, INFINITY, -INFINITY};
    set_context("%s", given->notation);
    test_layer layer = layer_with_data(given->notation);
    layer.desc.direct_only = direct_only;
    layer.desc.input_hint.batch = 64; // enough work for a fast algorithm to pay
    const int64_t image = (int64_t)layer.input.count / layer.input_shape.batch;
    const int64_t channels = layer.input_shape.channels;
    const int64_t group = channels / layer.desc.groups;
    const int64_t middle = image / channels / 2 * channels;
    // Either side of the seams between images and between groups, then some anywhere.
    int64_t inputs[] = {image - 1, image, middle + group - 1, middle + group, 0, 0};
    rng random = {1};
    for (size_t i = 4; i < COUNT_OF(inputs); i++)
        inputs[i] = rng_between(&random, 0, 2 * image - 1);

    FOR_EACH_ISA(isa) {
        test_rig rig;
        rig_open(&rig, &layer, (rig_options){.isa = isa});
        REQUIRE(has_word(rig.info->kernel, "winograd") == !direct_only, "%s is not the kind meant",
                rig.info->kernel);
        layer_result clean = rig_run(&rig, AGAINST_BACK, 0);
        for (size_t i = 0; i < COUNT_OF(inputs); i++)
            check_spread(&rig, &clean, inputs[i], poisons[i % COUNT_OF(poisons)]);
        result_free(&clean);
        rig_close(&rig);
    }
    layer_free(&layer);
    clear_context();
}

static void direct_sums_confine_it_to_the_windows_that_hold_it(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check_example(&examples[i], true);
}

static void fast_algorithms_confine_it_to_the_tiles_that_read_it(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        if (examples[i].is_fast)
            check_example(&examples[i], false);
}

// The two blocks of a lane are one complex sequence, so they must be of one image and one group.
static void the_fft_confines_it_to_its_image_and_group(void **state) {
    (void)state;
    enum { LENGTH = 3000, TAPS = 600, GROUPS = 2 };
    test_layer layer = layer_with_data("conv in=3,3000,2 out=2 groups=2 kernel=600 pad=causal");
    layer.input.at[(size_t)(2 * LENGTH - TAPS) * GROUPS] = NAN;
    FOR_EACH_ISA(isa) {
        test_rig rig;
        rig_open(&rig, &layer, (rig_options){.isa = isa});
        assert_string_equal(rig.info->kernel, "fft");
        layer_result result = rig_run(&rig, AGAINST_BACK, 0);
        for (size_t i = 0; i < result.values.count; i++) {
            const size_t pixel = i / GROUPS;
            if (pixel / LENGTH != 1 || i % GROUPS != 0)
                assert_true(isfinite(result.values.at[i]));
            else if (pixel % LENGTH >= LENGTH - TAPS)
                assert_true(isnan(result.values.at[i]));
        }
        result_free(&result);
        rig_close(&rig);
    }
    layer_free(&layer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(direct_sums_confine_it_to_the_windows_that_hold_it),
        TEST(fast_algorithms_confine_it_to_the_tiles_that_read_it),
        TEST(the_fft_confines_it_to_its_image_and_group),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
