// Seeded random layers match the reference on every instruction set, and their bits do not depend
// on how the work is split.
//
//     [PADFUSE_SEED=first] [PADFUSE_LAYERS=for_each_family] [PADFUSE_ONLY_8BIT=1]
//         test_random [FAMILY_PATTERN]
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/random_layer.h"
#include "support/reference.h"

enum { DEFAULT_LAYERS = 100 };

typedef struct {
    const char *name;
    layer_family draw;
    int variant;
} family_entry;

#define FAMILY(draw, variant)                                                                      \
    { #draw "." #variant, draw, variant }
#define BOTH_TYPES(draw) FAMILY(draw, PLAIN), FAMILY(draw, QUANTISED)
#define CONVOLUTIONS(draw)                                                                         \
    BOTH_TYPES(draw), FAMILY(draw, TRANSPOSED), FAMILY(draw, TRANSPOSED | QUANTISED)

static family_entry families[] = {
    CONVOLUTIONS(dense_wide_outputs),
    CONVOLUTIONS(dense_few_outputs),
    CONVOLUTIONS(dense_narrow_groups),
    CONVOLUTIONS(dense_stems),
    CONVOLUTIONS(dense_pointwise),
    CONVOLUTIONS(dense_long_rows),
    CONVOLUTIONS(dense_fast_algorithms),
    CONVOLUTIONS(depthwise_common),
    FAMILY(depthwise_crowded_channels, PLAIN),
    CONVOLUTIONS(depthwise_any_window),
    CONVOLUTIONS(depthwise_long_kernels),
    CONVOLUTIONS(depthwise_long_rows),
    CONVOLUTIONS(depthwise_few_channels),
    BOTH_TYPES(pool_small_windows),
    BOTH_TYPES(pool_sliding_windows),
    BOTH_TYPES(pool_global),
    BOTH_TYPES(pool_adaptive),
    BOTH_TYPES(pool_huge_windows),
    BOTH_TYPES(pool_long_rows),
    BOTH_TYPES(pool_few_channels),
};

// Each must run in both types on every instruction set, unless a flag excuses it.
enum { NEEDS_VECTORS = 1, FLOAT_ONLY = 2, NOT_WITH_DOT_PRODUCTS = 4 };
static const struct {
    const char *name; // a final * stands for any ending
    int flags;
} expected_kernels[] = {
    {"dense", 0},
    {"dense-narrow", 0},
    {"dense-dot", NEEDS_VECTORS},
    {"winograd*", NOT_WITH_DOT_PRODUCTS},
    {"depthwise", 0},
    {"depthwise-folded", NEEDS_VECTORS},
    {"depthwise-staged", FLOAT_ONLY},
    {"pool", 0},
    {"pool-separable", 0},
    {"pool-window", 0},
};

static size_t kernel_runs[ISA_LIMIT][COUNT_OF(expected_kernels)][2]; // float, then 8 bits

static bool matches(const char *pattern, const char *kernel) {
    const size_t length = strcspn(pattern, "*");
    return strncmp(pattern, kernel, length) == 0 && (pattern[length] || !kernel[length]);
}

static bool is_fast_algorithm(const char *kernel) {
    return matches("winograd*", kernel);
}

static uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    if (!text)
        return fallback;
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    REQUIRE(end != text && !*end, "%s must be a whole number", name);
    return value;
}

static bool only_8bit(void) {
    return setting("PADFUSE_ONLY_8BIT", 0) != 0;
}

static size_t draw_part_count(size_t useful, rng *random) {
    const int64_t most = useful < 40 ? (int64_t)useful + 2 : 40;
    return (size_t)rng_between(random, 2, rng_one_in(random, 2) ? 3 : most);
}

static void check_on(padfuse_isa isa, const random_layer *drawn, const layer_result *expected,
                     double direct_error) {
    const test_layer *layer = &drawn->layer;
    rig_options options = drawn->options;
    options.isa = isa;
    test_rig rig;
    rig_open(&rig, layer, options);

    const bool is_fast = is_fast_algorithm(rig.info->kernel);
    REQUIRE(!is_fast || !layer->desc.direct_only, "direct_only chose %s", rig.info->kernel);
    const double allowed = notation_tolerance(layer, expected);
    layer_result whole = rig_run(&rig, options.side, 0);
    require_close(layer->desc.rank, &whole, expected,
                  is_fast ? allowed : fmin(allowed, direct_error));

    const guard_side other_side = options.side == AGAINST_FRONT ? AGAINST_BACK : AGAINST_FRONT;
    const size_t parts = draw_part_count(rig.info->useful_parts, &rig.random);
    layer_result in_parts = rig_run(&rig, other_side, parts);
    require_same_bits(layer->desc.rank, &in_parts, &whole);

    for (size_t i = 0; i < COUNT_OF(expected_kernels); i++)
        kernel_runs[isa][i][layer->desc.type != PADFUSE_F32] +=
            whole.values.count && matches(expected_kernels[i].name, rig.info->kernel);
    result_free(&in_parts);
    result_free(&whole);
    rig_close(&rig);
}

static void check_layer(const family_entry *family, uint64_t seed) {
    rng random = {seed};
    for (const char *letter = family->name; *letter; letter++)
        random.state = rng_next(&random) + (unsigned char)*letter;
    random_layer drawn = draw_layer(family->draw, family->variant, &random);
    set_context("%s\n  to repeat: PADFUSE_SEED=%" PRIu64 " PADFUSE_LAYERS=1 test_random '%s'",
                drawn.notation.text, seed, family->name);

    layer_result expected = reference_sums(&drawn.layer);
    const double direct_error = direct_tolerance(&drawn.layer, &expected);
    reference_finish(&drawn.layer, &expected);
    FOR_EACH_ISA(isa) {
        check_on(isa, &drawn, &expected, direct_error);
    }
    result_free(&expected);
    layer_free(&drawn.layer);
    clear_context();
}

static void family_matches_the_reference(void **state) {
    const uint64_t first_seed = setting("PADFUSE_SEED", 1);
    const uint64_t layers = setting("PADFUSE_LAYERS", DEFAULT_LAYERS);
    REQUIRE(layers > 0, "PADFUSE_LAYERS must be at least 1");
    for (uint64_t i = 0; i < layers; i++)
        check_layer(*state, first_seed + i);
}

static void every_kernel_ran(void **state) {
    (void)state;
    size_t missed = 0;
    FOR_EACH_ISA(isa) {
        for (size_t i = 0; i < COUNT_OF(expected_kernels); i++) {
            const int flags = expected_kernels[i].flags;
            const size_t *runs = kernel_runs[isa][i];
            if ((flags & NEEDS_VECTORS) && isa == PADFUSE_ISA_SCALAR)
                continue;
            const bool float_only =
                (flags & FLOAT_ONLY) || ((flags & NOT_WITH_DOT_PRODUCTS) && has_dot_products(isa));
            print_message("%8s %-20s %zu layers in float32, %zu in 8 bits\n", padfuse_isa_name(isa),
                          expected_kernels[i].name, runs[0], runs[1]);
            missed += (runs[0] == 0 && !only_8bit()) || (runs[1] == 0 && !float_only);
        }
    }
    REQUIRE(missed == 0, "%zu of the kernels above never ran", missed);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[COUNT_OF(families) + 2];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if ((families[i].variant & QUANTISED) || !only_8bit())
            tests[count++] = (struct CMUnitTest){families[i].name, family_matches_the_reference,
                                                 NULL, print_context, &families[i]};
    tests[count++] = (struct CMUnitTest)TEST(every_kernel_ran);
    tests[count++] = (struct CMUnitTest)TEST(expected_instruction_sets_ran);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("random", tests, count, NULL, NULL);
}
