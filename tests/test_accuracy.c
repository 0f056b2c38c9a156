// Measures the error of direct sums and of the algorithm that the library chooses, on layers of
// real networks. docs/accuracy.md quotes the table that this prints.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/census.h"
#include "support/check.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"

// Of the largest output.
#define DIRECT_BOUND 1e-5
#define FAST_BOUND 1e-4

typedef enum { ZERO_MEAN, POSITIVE_INPUTS, ALL_POSITIVE, DATA_KINDS } data_kind;

// The size in the notation is only the hint. Each layer runs on a crop, which holds whole tiles.
static const char *const layers[] = {
    "conv in=1,4096,64 out=64 kernel=2 pad=causal",
    "conv in=1,4096,256 out=64 kernel=3 dilation=2 pad=same",
    "conv in=1,4096,128 out=64 kernel=7 pad=same border=reflect",
    "conv in=1,1024,1024 out=32 kernel=5 pad=same",
    "conv in=1,4096,256 out=32 kernel=9 stride=2 pad=same",
    "conv in=1,224,224,3 out=64 kernel=3 pad=1",
    "conv in=1,224,224,3 out=64 kernel=7 stride=2 pad=3",
    "conv in=1,256,256,16 out=16 kernel=3 pad=1",
    "conv in=1,56,56,64 out=64 kernel=2 pad=same",
    "conv in=1,56,56,64 out=64 kernel=3 pad=1",
    "conv in=1,96,96,40 out=48 kernel=3 pad=1 border=replicate",
    "conv in=1,56,56,128 out=64 kernel=3 stride=2 pad=1",
    "conv in=1,56,56,128 out=128 groups=4 kernel=3 pad=1",
    "conv in=1,48,48,256 out=32 kernel=3 pad=1",
    "conv in=1,28,28,512 out=32 kernel=3 pad=1",
    "conv in=1,48,48,1024 out=32 kernel=3 pad=1",
    "conv in=1,32,32,2048 out=16 kernel=3 pad=1",
    "conv in=1,128,128,64 out=32 kernel=4 stride=2 pad=1",
    "conv in=1,64,64,48 out=32 kernel=5 pad=2 border=circular",
    "conv in=1,64,64,32 out=32 kernel=6 stride=2 pad=2",
    "conv in=1,17,17,128 out=64 kernel=1,7 pad=same",
    "conv in=1,64,64,32 out=32 kernel=7 pad=3 border=reflect",
    "conv in=1,84,84,16 out=32 kernel=8 stride=4",
    "conv in=1,128,128,32 out=16 kernel=9 pad=4",
    "conv in=1,16,32,32,32 out=32 kernel=3 pad=1",
    "conv in=1,8,16,16,256 out=16 kernel=3 pad=1",
    "conv in=1,16,32,32,16 out=16 kernel=5 pad=2",
};

// The most multiply-adds of a cropped layer, for emulators.
static double work_limit(void) {
    const char *limit = getenv("PADFUSE_ACCURACY_WORK");
    return limit ? strtod(limit, NULL) : INFINITY;
}

static void crop(test_layer *layer) {
    static const int64_t outputs_by_rank[] = {48, 12, 6};
    const padfuse_desc *desc = &layer->desc;
    for (int axis = 0; axis < desc->rank; axis++)
        layer->input_shape.size[axis] = outputs_by_rank[desc->rank - 1] * desc->stride[axis];
}

static array draw(size_t count, double low, rng *random) {
    const array values = array_new(count);
    for (size_t i = 0; i < count; i++)
        values.at[i] = rng_float(random, low, 1);
    return values;
}

static size_t weight_count(const padfuse_desc *desc) {
    return kernel_taps(desc) * (size_t)(desc->in_channels / desc->groups * desc->out_channels);
}

static test_layer cropped_layer(const char *notation, data_kind kind) {
    test_layer layer = layer_parse(notation);
    layer.desc.hint_is_exact = 1; // or the crop would take a form with smaller tiles
    crop(&layer);
    rng random = {1};
    const size_t inputs = shape_elements(layer.desc.rank, &layer.input_shape);
    layer.input = draw(inputs, kind == ZERO_MEAN ? -1 : 0, &random);
    layer.weights = draw(weight_count(&layer.desc), kind == ALL_POSITIVE ? 0 : -1, &random);
    return layer;
}

static double multiply_adds(const char *notation) {
    test_layer layer = layer_parse(notation);
    crop(&layer);
    padfuse_geometry geometry;
    REQUIRE(reference_geometry(&layer.desc, &layer.input_shape, &geometry), "no output");
    return (double)shape_pixels(layer.desc.rank, &geometry.output) *
           (double)weight_count(&layer.desc);
}

typedef struct {
    char kernel[40];
    double error[DATA_KINDS];
} measurement;

static void measure(const test_layer *layer, const layer_result *expected, padfuse_isa isa,
                    data_kind kind, measurement *measured) {
    test_rig rig;
    rig_open(&rig, layer, (rig_options){.isa = isa});
    snprintf(measured->kernel, sizeof measured->kernel, "%s", rig.info->kernel);
    layer_result actual = rig_run(&rig, AGAINST_BACK, 0);
    rig_close(&rig);
    const double bound = is_fast_algorithm(measured->kernel) ? FAST_BOUND : DIRECT_BOUND;
    const double largest = array_largest(expected->values);
    for (size_t i = 0; i < actual.values.count; i++) {
        const double error = fabs(actual.values.at[i] - expected->values.at[i]) / largest;
        REQUIRE(error <= bound, "an error of %.2g on data of kind %d", error, (int)kind);
        measured->error[kind] = fmax(measured->error[kind], error);
    }
    result_free(&actual);
}

// Adds to `fast_counts` for each set that chooses a fast algorithm.
static void measure_layer(const char *notation, size_t *fast_counts) {
    measurement direct[ISA_LIMIT] = {0};
    measurement chosen[ISA_LIMIT] = {0};
    set_context("%s", notation);
    for (data_kind kind = 0; kind < DATA_KINDS; kind++) {
        test_layer layer = cropped_layer(notation, kind);
        layer_result expected = reference_run(&layer);
        FOR_EACH_ISA(isa) {
            layer.desc.direct_only = 1;
            measure(&layer, &expected, isa, kind, &direct[isa]);
            REQUIRE(!is_fast_algorithm(direct[isa].kernel), "direct_only was ignored");
            layer.desc.direct_only = 0;
            measure(&layer, &expected, isa, kind, &chosen[isa]);
        }
        result_free(&expected);
        layer_free(&layer);
    }
    FOR_EACH_ISA(isa) {
        fast_counts[isa] += is_fast_algorithm(chosen[isa].kernel);
        printf("%-6s  %-60s", padfuse_isa_name(isa), notation);
        for (data_kind kind = 0; kind < DATA_KINDS; kind++)
            printf(" %5.1f", direct[isa].error[kind] * 1e6);
        printf("  %-22s", chosen[isa].kernel);
        for (data_kind kind = 0; kind < DATA_KINDS; kind++)
            printf(" %5.1f", chosen[isa].error[kind] * 1e6);
        printf("\n");
    }
}

static void errors_are_within_the_bound(void **state) {
    (void)state;
    printf("Millionths of the largest output, direct and then as chosen, on zero-mean data, "
           "positive inputs, and positive inputs and weights:\n");
    size_t fast_counts[ISA_LIMIT] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        if (multiply_adds(layers[i]) <= work_limit()) {
            measure_layer(layers[i], fast_counts);
            count++;
        }
    clear_context();
    FOR_EACH_ISA(isa) {
        REQUIRE(2 * fast_counts[isa] > count,
                "only %zu of %zu layers measure a fast algorithm on %s", fast_counts[isa], count,
                padfuse_isa_name(isa));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(errors_are_within_the_bound),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
