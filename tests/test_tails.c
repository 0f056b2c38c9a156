// Every count of channels up to a whole panel and one more, against the guards, with the residual
// in place. test_winograd.c does the same for Winograd's algorithm.
#include <stdio.h>

#include "support/check.h"
#include "support/isas.h"
#include "support/verify.h"

enum { PANEL_VECTORS = 4, MOST_CHANNELS = 16 * PANEL_VECTORS + 1 };

typedef struct {
    const char *pattern; // # stands for the count, and @ for three times that
    bool float_only;
} tail_layer;

static tail_layer layers[] = {
    {.pattern = "conv in=1,3,5,2 out=# kernel=2 pad=same"},
    {.pattern = "conv in=1,11,2 out=# kernel=1 act=leaky:0.1", .float_only = true},
    {.pattern = "conv in=1,11,# out=2 kernel=3 pad=1 border=reflect"},
    {.pattern = "conv in=1,11,6 out=@ groups=3 kernel=2"},
    {.pattern = "conv in=1,2,17,# out=# groups=# kernel=3 pad=1"},
    {.pattern = "conv in=1,2,9,# out=# groups=# kernel=3 stride=2 pad=1 border=replicate"},
    {.pattern = "conv in=1,9,# out=@ groups=# kernel=3 pad=1"},
    {.pattern = "conv in=1,8,#,3 out=3 groups=3 kernel=3 pad=1"}, // folded: the tail is of the row
    {.pattern = "deconv in=1,4,2 out=# kernel=2 stride=3"},
    {.pattern = "deconv in=1,5,# out=# groups=# kernel=3 stride=2"},
    {.pattern = "maxpool in=1,3,5,# kernel=2 stride=2 pad=1"},
    {.pattern = "maxpool in=1,5,5,# kernel=5 stride=1 pad=2"},
    {.pattern = "maxpool in=1,5,# size=3"},
    {.pattern = "avgpool in=1,3,5,# kernel=2 stride=2 pad=1"},
    {.pattern = "avgpool in=1,5,5,# kernel=5 stride=1 pad=2"},
    {.pattern = "avgpool in=1,5,# size=3"},
    {.pattern = "lppool in=1,7,# kernel=3 stride=2 p=1", .float_only = true},
    {.pattern = "lppool in=1,7,# kernel=3 stride=2 p=2", .float_only = true},
    {.pattern = "lppool in=1,7,# kernel=3 stride=2 p=3", .float_only = true},
};

static test_layer layer_with_count(const char *pattern, int count, padfuse_type type) {
    char notation[160];
    char *end = notation;
    for (; *pattern; pattern++)
        if (*pattern == '#' || *pattern == '@')
            end += snprintf(end, 8, "%d", *pattern == '#' ? count : 3 * count);
        else
            *end++ = *pattern;
    *end = '\0';
    test_layer layer = layer_of_type(notation, type);
    layer.desc.direct_only = 1;
    rng random = {(uint64_t)count};
    if (takes_residual(&layer.desc))
        layer_draw_residual(&layer, &random);
    return layer;
}

static bool has_tail(padfuse_isa isa, int count) {
    return count <= PANEL_VECTORS * lanes_of(isa) + 1;
}

static void check_count(const char *pattern, int count, padfuse_type type) {
    test_layer layer = {0};
    expectation expected = {0};
    FOR_EACH_ISA(isa) {
        if (!has_tail(isa, count))
            continue;
        if (!layer.input.at) {
            layer = layer_with_count(pattern, count, type);
            expected = expectation_of(&layer);
        }
        // Without gaps, pixels may be joined, which moves the tail.
        rig_options options = {.isa = isa, .residual_in_place = true, .seed = (uint64_t)count};
        verify_layer(&layer, options, &expected);
        options.input_gaps = options.output_gaps = true;
        verify_layer(&layer, options, &expected);
    }
    result_free(&expected.result);
    layer_free(&layer);
}

static void every_tail_is_right(void **state) {
    const tail_layer *layer = *state;
    FOR_EACH_TYPE(type) {
        for (int count = 1; count <= MOST_CHANNELS; count++)
            if (type == PADFUSE_F32 || !layer->float_only)
                check_count(layer->pattern, count, type);
    }
    clear_context();
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(layers) + 1];
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        tests[i] = (struct CMUnitTest){layers[i].pattern, every_tail_is_right, NULL, print_context,
                                       &layers[i]};
    tests[COUNT_OF(layers)] = (struct CMUnitTest)TEST(expected_instruction_sets_ran);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
