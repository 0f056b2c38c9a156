// Usage: large-layers LAYER_LIST [TEST_PATTERN]
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../support/stored_weights.h"
#include "../support/view.h"
#include "large.h"

#define S8 " type=s8 in_quant=0.5:3 out_quant=0.5:3"

enum { TIMINGS = 101, MOST_LISTED = 256 };
enum { RUN = 1, INDICES = 2, DIRECT = 4, FAST = 8, GLOBAL = 16 };

static double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Sorts the values.
static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

// Only the weights are drawn.
static test_layer without_input(test_layer layer) {
    rng random = {1};
    const int64_t batch = layer.input_shape.batch;
    layer.input_shape.batch = 0;
    layer_draw_data(&layer, &random);
    layer.input_shape.batch = batch;
    return layer;
}

static void run_and_check(const test_layer *layer, const padfuse_plan *plan, bool with_indices) {
    const padfuse_plan_info *info = padfuse_plan_get_info(plan);
    const padfuse_desc *desc = &layer->desc;
    const size_t outputs = shape_elements(desc->rank, &info->geometry.output);
    void *input = random_tensor(desc->type, shape_elements(desc->rank, &layer->input_shape));
    padfuse_buffers buffers =
        padfuse_buffers_init(input, allocate(outputs, element_size(element_of(desc->type))),
                             allocate(info->workspace_size, 1), info->workspace_size);
    buffers.indices = with_indices ? allocate(outputs, sizeof(int64_t)) : NULL;
    // So that the time leaves out the first touch of each page.
    memset(buffers.output, 1, outputs * element_size(element_of(desc->type)));
    if (with_indices)
        memset(buffers.indices, 1, outputs * sizeof(int64_t));
    const double start = seconds_now();
    REQUIRE_OK(padfuse_run(plan, &buffers));
    const double seconds = seconds_now() - start;
    const size_t checked =
        check_samples(layer, &(layer_tensors){input, buffers.output, buffers.indices});
    printf("    ran in %.3f s; %zu of %zu outputs checked\n", seconds, checked, outputs);
    free(input);
    free(buffers.output);
    free(buffers.workspace);
    free(buffers.indices);
}

enum { MICROSECONDS, PLAN_BYTES, WORKSPACE_BYTES, FIGURES };

static void measure(const char *name, test_layer bare, int flags, double figures[FIGURES]) {
    set_context("%s", name);
    test_layer layer = without_input(bare);
    layer.desc.direct_only = (flags & DIRECT) != 0;
    // With dot products, 8 bits have no fast algorithm.
    if ((flags & FAST) && layer.desc.type != PADFUSE_F32)
        layer.desc.max_isa =
            padfuse_isa_available(PADFUSE_ISA_AVX2) ? PADFUSE_ISA_AVX2 : PADFUSE_ISA_NEON;
    padfuse_operator *op;
    padfuse_plan *plan = NULL;
    size_t size;
    double times[TIMINGS];
    REQUIRE_OK(create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op));
    REQUIRE_OK(padfuse_plan_size(op, &layer.input_shape, &size));
    for (int i = 0; i < TIMINGS; i++) {
        struct timespec start;
        struct timespec end;
        padfuse_plan_destroy(plan);
        timespec_get(&start, TIME_UTC);
        REQUIRE_OK(padfuse_plan_create(op, &layer.input_shape, NULL, &plan));
        timespec_get(&end, TIME_UTC);
        times[i] = 1e6 * (double)(end.tv_sec - start.tv_sec) +
                   1e-3 * (double)(end.tv_nsec - start.tv_nsec);
    }
    const padfuse_plan_info *info = padfuse_plan_get_info(plan);
    figures[MICROSECONDS] = median(times, TIMINGS);
    figures[PLAN_BYTES] = (double)size;
    figures[WORKSPACE_BYTES] = (double)info->workspace_size;
    printf("%8.2f us %7zu B plan %8zu B workspace  %-20s %s\n", figures[MICROSECONDS], size,
           info->workspace_size, info->kernel, name);
    REQUIRE(!(flags & FAST) || strncmp(info->kernel, "winograd", 8) == 0, "no fast algorithm");
    REQUIRE(!(flags & GLOBAL) || strcmp(info->kernel, "pool-global") == 0, "no global pool");
    if (flags & RUN)
        run_and_check(&layer, plan, (flags & INDICES) != 0);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    layer_free(&layer);
    clear_context();
}

static void measure_notation(const char *notation, int flags) {
    double figures[FIGURES];
    measure(notation, layer_parse(notation), flags, figures);
}

static void usual_and_tenfold_sizes(void **state) {
    static const char *const units[FIGURES] = {"us", "B plan", "B workspace"};
    double figures[2][FIGURES][MOST_LISTED];
    size_t count = 0;
    FILE *list = fopen(*state, "r");
    REQUIRE(list, "cannot open %s", (const char *)*state);
    for (char line[256]; fgets(line, sizeof line, list);) {
        line[strcspn(line, "#\r\n")] = '\0';
        char *gap = strchr(line, ' ');
        if (!gap)
            continue;
        REQUIRE(count < MOST_LISTED, "raise MOST_LISTED");
        *gap = '\0';
        test_layer layer = layer_parse(gap + 1);
        for (int tenfold = 0; tenfold < 2; tenfold++) {
            double measured[FIGURES];
            measure(line, layer, 0, measured);
            for (int i = 0; i < FIGURES; i++)
                figures[tenfold][i][count] = measured[i];
            for (int axis = 0; axis < layer.desc.rank; axis++)
                layer.desc.input_hint.size[axis] = layer.input_shape.size[axis] *= 10;
        }
        count++;
    }
    fclose(list);
    assert_true(count > 0);
    for (int i = 0; i < 2 * FIGURES; i++) {
        double *values = figures[i / FIGURES][i % FIGURES];
        const double middle = median(values, count);
        printf("%s sizes of %zu layers, %s: median %.7g, largest %.7g\n",
               i < FIGURES ? "usual" : "tenfold", count, units[i % FIGURES], middle,
               values[count - 1]);
    }
}

// In 2-D the output has 4e10 pixels, so it is only planned.
static void pads_of_100000(void **state) {
    (void)state;
    static const char *const kinds[][2] = {{"conv", "out=16"},
                                           {"conv", "out=16 groups=16"},
                                           {"maxpool", "stride=1"},
                                           {"avgpool", "stride=1"}};
    static const char *const borders[] = {"zero",      "constant value=2", "reflect", "symmetric",
                                          "replicate", "circular",         "ignore"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t border = 0; border < COUNT_OF(borders) - (kind < 2); border++)
            for (int rank = 1; rank <= 2; rank++) {
                char notation[128];
                snprintf(notation, sizeof notation,
                         "%s in=1,%s,16 %s kernel=3 pad=100000 border=%s", kinds[kind][0],
                         rank == 1 ? "1000" : "56,56", kinds[kind][1], borders[border]);
                measure_notation(notation, rank == 1 ? RUN : 0);
            }
}

static void a_hundred_million_samples(void **state) {
    (void)state;
    measure_notation("conv in=1,100000000,1 out=8 kernel=7 pad=3 border=reflect", RUN);
    measure_notation("conv in=1,100000000,2 out=2 groups=2 kernel=31 pad=causal", RUN);
    measure_notation("deconv in=1,100000000,2 out=1 kernel=4 stride=2 pad=1", RUN);
    measure_notation("maxpool in=1,100000000,2 kernel=9 stride=1 pad=4", RUN);
}

static void tensors_past_four_gigabytes(void **state) {
    (void)state;
    measure_notation("conv in=1,16400,16400,16 out=16 kernel=3 pad=1 border=circular" S8,
                     RUN | DIRECT);
    measure_notation("conv in=1,11600,11600,32 out=32 kernel=3 pad=1 border=circular" S8,
                     RUN | FAST);
    measure_notation("conv in=1,11600,11600,32 out=32 groups=32 kernel=3 pad=1 border=circular" S8,
                     RUN);
    measure_notation("deconv in=1,16400,16400,16 out=2 kernel=2 stride=3" S8, RUN);
    measure_notation("maxpool in=1,11600,11600,32 kernel=3 stride=1 pad=1" S8, RUN);
    measure_notation("maxpool in=1,11600,11600,32 kernel=9 stride=1 pad=4" S8, RUN);
    measure_notation("maxpool in=1,11600,11600,32 kernel=2,4 stride=2,4" S8, RUN | INDICES);
    measure_notation("maxpool in=1,65600,65600,1 kernel=2 stride=16" S8, RUN | INDICES);
    measure_notation("conv in=1,11600,11600,16 out=16 kernel=4 stride=4", RUN | DIRECT);
    // Only float32 is read in place by depthwise tiles, and by the pools of a few taps.
    measure_notation("conv in=1,5800,5800,32 out=32 groups=32 kernel=3 stride=2 pad=1", RUN);
    measure_notation("maxpool in=1,5800,5800,32 kernel=2 stride=2", RUN);
    measure_notation("maxpool in=1,55,55,360000 kernel=55 stride=1", RUN | GLOBAL);
}

int main(int argc, char **argv) {
    if (argc < 2 || sizeof(size_t) < 8) {
        fprintf(stderr, "Usage, on a 64-bit system: %s LAYER_LIST [TEST_PATTERN]\n", argv[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {
        {"usual_and_tenfold_sizes", usual_and_tenfold_sizes, NULL, print_context, argv[1]},
        TEST(pads_of_100000),
        TEST(a_hundred_million_samples),
        TEST(tensors_past_four_gigabytes),
        TEST(conversions_move_every_element),
        TEST(frame_is_filled_all_round),
    };
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
