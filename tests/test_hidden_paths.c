// Paths that a kernel's name does not reveal. Each test looks inside the plan, to be sure that its
// layers take the path.
#include <math.h>
#include <stdio.h>

#include "dispatch.h"
#include "methods/dense/dense.h"
#include "methods/depthwise/depthwise.h"
#include "methods/pool/pool.h"
#include "methods/winograd/worker.h"
#include "plan.h"
#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/verify.h"

extern const pf_method pf_dense_method, pf_depthwise_method, pf_winograd_method;

#define ALL_SETS (~0U)
#define VECTOR_SETS (~(1U << PADFUSE_ISA_SCALAR))

typedef struct {
    bool (*is_taken)(const pf_pass *pass);
    int64_t batch_stride; // for the rig
    int32_t l3_share;     // unless 0, in place of the portable one
    bool needs_no_gaps;
} hidden_path;

// With and without gaps, and with each kind of residual. Returns a bit for each set that took the
// path.
static unsigned sets_taking(hidden_path path, const char *notation, padfuse_type type) {
    test_layer layer = layer_of_type(notation, type);
    rng random = {1};
    if (takes_residual(&layer.desc))
        layer_draw_residual(&layer, &random);
    expectation expected = expectation_of(&layer);
    unsigned sets = 0;
    FOR_EACH_ISA(isa) {
        rig_options ways[] = {
            {.isa = isa, .residual_in_place = true},
            {.isa = isa},
            {.isa = isa, .input_gaps = true, .output_gaps = true, .seed = rng_next(&random)},
        };
        const size_t judged = COUNT_OF(ways) - path.needs_no_gaps;
        size_t taken = 0;
        for (size_t i = 0; i < COUNT_OF(ways); i++) {
            ways[i].tuning = pf_portable_tuning(); // so that the path is the same on any CPU
            if (path.l3_share != 0)
                ways[i].tuning.l3_share = path.l3_share;
            ways[i].batch_stride = path.batch_stride;
            test_rig rig;
            rig_open(&rig, &layer, ways[i]);
            taken += i < judged && path.is_taken(&rig.plan->passes[0]);
            verify(&rig, &expected);
            rig_close(&rig);
        }
        REQUIRE(taken == 0 || taken == judged, "the path depends on the gaps or the residual");
        sets |= (unsigned)(taken != 0) << isa;
    }
    result_free(&expected.result);
    layer_free(&layer);
    return sets;
}

// Of the sets that run, exactly those with a bit in `expected` have taken the path.
static void require_sets(unsigned taken, unsigned expected) {
    FOR_EACH_ISA(isa) {
        REQUIRE(((taken ^ expected) >> isa & 1) == 0, "%s takes another path",
                padfuse_isa_name(isa));
    }
    clear_context();
}

static void require_path(hidden_path path, const char *notation, padfuse_type type,
                         unsigned expected) {
    require_sets(sets_taking(path, notation, type), expected);
}

// NULL for another method, and for folded pixels.
static const pf_depthwise_blocking *plain_boxes(const pf_pass *pass) {
    const pf_depthwise_blocking *blocking = pass->blocking;
    return pass->layer->method == &pf_depthwise_method && blocking->fold == 1 ? blocking : NULL;
}

static const pf_depthwise_blocking *boxes_in_place(const pf_pass *pass) {
    const pf_depthwise_blocking *blocking = plain_boxes(pass);
    return blocking != NULL && !blocking->is_staged ? blocking : NULL;
}

static bool is_staged(const pf_pass *pass) {
    return plain_boxes(pass) != NULL && plain_boxes(pass)->is_staged;
}

static bool reads_slabs_in_place(const pf_pass *pass) {
    return boxes_in_place(pass) != NULL && boxes_in_place(pass)->slab < pass->channels;
}

static bool stages_slabs(const pf_pass *pass) {
    return is_staged(pass) && plain_boxes(pass)->slab < pass->channels;
}

// A last slab of one channel joins the one before. The tall images have several bands.
static void long_depthwise_pixels_go_by_slabs(void **state) {
    (void)state;
    static const char *const floats[] = {
        "conv in=1,34,3,256 out=256 groups=256 kernel=3 pad=1",
        "conv in=1,34,10,257 out=257 groups=257 kernel=3 pad=1",
        "conv in=2,5,35,277 out=277 groups=277 kernel=3 stride=2 pad=1 border=reflect act=relu",
        "conv in=1,7,19,85 out=85 groups=85 kernel=5 pad=2 act=hardswish",
    };
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        require_path((hidden_path){.is_taken = reads_slabs_in_place}, floats[i], PADFUSE_F32,
                     ALL_SETS);
    const hidden_path staged = {.is_taken = stages_slabs};
    FOR_EACH_TYPE(type) {
        require_path(staged,
                     "conv in=1,34,2,257 out=257 groups=257 kernel=3 pad=1 border=constant value=2",
                     type, ALL_SETS);
        require_path(staged,
                     "conv in=1,10,2,1025 out=1025 groups=1025 kernel=3,2 pad=same "
                     "border=constant value=2",
                     type, ALL_SETS);
        // Without vectors, a multiplier takes the dense kernels.
        require_path(staged,
                     "conv in=1,3,2,1027 out=3081 groups=1027 kernel=2 pad=same border=circular",
                     type, VECTOR_SETS);
    }
}

static bool goes_by_rows(const pf_pass *pass) {
    return boxes_in_place(pass) != NULL && boxes_in_place(pass)->goes_by_rows;
}

static void long_depthwise_boxes_go_by_rows(void **state) {
    (void)state;
    const hidden_path path = {.is_taken = goes_by_rows};
    require_path(path, "conv in=1,7,37,67 out=67 groups=67 kernel=3 pad=1", PADFUSE_F32, ALL_SETS);
    require_path(path, "conv in=2,5,37,64 out=64 groups=64 kernel=2,4 pad=same border=replicate",
                 PADFUSE_F32, ALL_SETS);
    require_path(path, "conv in=1,7,16,67 out=67 groups=67 kernel=3 pad=1", PADFUSE_F32, 0);
}

static bool prefetches_squares(const pf_pass *pass) {
    return boxes_in_place(pass) != NULL && boxes_in_place(pass)->prefetches;
}

// The prefetches of the last tiles and of the rows of zeros lead outside the tensors.
static void depthwise_squares_prefetch_what_outgrows_the_caches(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,8,24,64 out=64 groups=64 kernel=3 pad=1",
        "conv in=2,10,24,259 out=259 groups=259 kernel=3 pad=1 border=reflect",
    };
    hidden_path path = {.is_taken = prefetches_squares, .needs_no_gaps = true};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        path.l3_share = 1024;
        require_path(path, layers[i], PADFUSE_F32, ALL_SETS);
        path.l3_share = 0;
        require_path(path, layers[i], PADFUSE_F32, 0);
    }
}

static bool prefetches_dense_input(const pf_pass *pass) {
    return pass->layer->method == &pf_dense_method && pf_dense_blocking_of(pass)->input_fetch != 0;
}

static void dense_tiles_prefetch_an_input_that_outgrows_the_caches(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=2,5,9,64 out=24 kernel=1",
        "conv in=1,3,5,64 out=64 groups=8 kernel=2 stride=2 pad=1 border=reflect",
    };
    hidden_path path = {.is_taken = prefetches_dense_input, .needs_no_gaps = true};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        path.l3_share = 1024;
        require_path(path, layers[i], PADFUSE_F32, ALL_SETS);
        path.l3_share = 0;
        require_path(path, layers[i], PADFUSE_F32, 0);
    }
}

// No kernel leaves out mirrored inputs, or this many zeros.
static bool stages_only_borders(const pf_pass *pass) {
    const pf_axis *x = &pass->axes[PF_X];
    return boxes_in_place(pass) != NULL && (pf_axis_mirrors(x) || x->before > PF_MAX_EDGE) &&
           x->interior.end - x->interior.begin >= 2 * (int64_t)PF_TILE;
}

static void depthwise_borders_are_staged_round_an_interior_in_place(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,5,27,67 out=67 groups=67 kernel=3 pad=1 border=reflect",
        "conv in=1,5,27,67 out=67 groups=67 kernel=3 pad=1:1,19:21 border=circular",
        "conv in=1,5,27,67 out=67 groups=67 kernel=3 pad=1:1,17:17",
        "conv in=1,5,27,67 out=67 groups=67 kernel=3 pad=-1:2,9:-2",
        "conv in=1,5,41,67 out=67 groups=67 kernel=3 dilation=2 pad=2 border=symmetric",
        "conv in=1,3,3,41,67 out=67 groups=67 kernel=2,2,5 stride=1,1,2 pad=same border=replicate",
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        require_path((hidden_path){.is_taken = stages_only_borders}, layers[i], PADFUSE_F32,
                     ALL_SETS);
}

static bool ends_in_part_of_a_tile(const pf_pass *pass) {
    const pf_depthwise_blocking *blocking = boxes_in_place(pass);
    const int64_t outputs = pass->axes[PF_X].output;
    return blocking != NULL && blocking->axes[PF_X].boxes == 1 &&
           outputs > blocking->kernel->pixels && outputs % blocking->kernel->pixels != 0;
}

// It moves back over the one before, but is staged if the residual is the output.
static void a_last_depthwise_tile_adds_its_residual_once(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,4,13,64 out=64 groups=64 kernel=3 pad=1",
        "conv in=1,5,19,67 out=67 groups=67 kernel=3 act=leaky:0.2",
        "conv in=1,4,21,67 out=67 groups=67 kernel=3 stride=2 pad=1 act=tanh",
        "conv in=2,9,64 out=64 groups=64 kernel=5 pad=2",
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        require_path((hidden_path){.is_taken = ends_in_part_of_a_tile}, layers[i], PADFUSE_F32,
                     ALL_SETS);
}

// Each of the others is one step away from the first.
static void staging_is_left_to_the_layers_that_it_suits(void **state) {
    (void)state;
    static const char *const others[] = {
        "conv in=1,9,14,136 out=136 groups=136 kernel=7 pad=3",
        "conv in=1,9,2,128 out=128 groups=128 kernel=7 pad=3",
        "conv in=1,9,14,128 out=128 groups=128 kernel=3 pad=1",
        "conv in=1,9,14,128 out=128 groups=128 kernel=7 stride=7 pad=3",
    };
    const hidden_path path = {.is_taken = is_staged, .needs_no_gaps = true};
    require_path(path, "conv in=1,9,14,128 out=128 groups=128 kernel=7 pad=3", PADFUSE_F32,
                 ALL_SETS);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        require_path(path, others[i], PADFUSE_F32, 0);
    // The tiles read only floats.
    require_path(path, others[0], PADFUSE_S8, ALL_SETS);
}

static bool folds_long_pixels(const pf_pass *pass) {
    return pass->layer->method == &pf_depthwise_method && plain_boxes(pass) == NULL &&
           pass->channels > pass->layer->kernels->lanes;
}

// Their last vector runs into the next pixel of the stage, in whatever order the border has them.
static void folded_pixels_may_be_longer_than_a_vector(void **state) {
    (void)state;
    static const char *const borders[] = {"zero",    "constant value=2", "circular",
                                          "reflect", "symmetric",        "replicate"};
    const hidden_path path = {.is_taken = folds_long_pixels, .needs_no_gaps = true};
    FOR_EACH_TYPE(type) {
        for (size_t i = 0; i < COUNT_OF(borders); i++) {
            unsigned sets = 0;
            for (int channels = 5; channels <= 17; channels = 2 * channels - 1) {
                char notation[100];
                snprintf(notation, sizeof notation,
                         "conv in=1,7,37,%d out=%d groups=%d kernel=5 pad=2 border=%s", channels,
                         channels, channels, borders[i]);
                sets |= sets_taking(path, notation, type);
            }
            require_sets(sets, VECTOR_SETS);
        }
    }
}

static bool ends_in_a_narrower_panel(const pf_pass *pass) {
    if (pass->layer->method != &pf_dense_method)
        return false;
    const pf_dense_variant variant = pf_dense_variant_of(pass->layer);
    return variant.last->width < variant.kernel->width;
}

// Which counts of channels have one depends on the set's tiles.
static void a_last_dense_panel_may_be_narrower(void **state) {
    (void)state;
    static const int counts[] = {17, 25, 35, 49, 67, 97};
    const hidden_path path = {.is_taken = ends_in_a_narrower_panel};
    FOR_EACH_TYPE(type) {
        unsigned sets = 0;
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            char notation[100];
            snprintf(notation, sizeof notation, "conv in=1,5,7,40 out=%d kernel=1 pad=0:1,1:0",
                     counts[i]);
            sets |= sets_taking(path, notation, type);
        }
        require_sets(sets, ALL_SETS);
    }
}

enum { ROW_LENGTH = 7 };

static bool joins_rows(const pf_pass *pass) {
    return pass->layer->method == &pf_dense_method && pass->axes[PF_X].input > ROW_LENGTH;
}

static void the_rows_of_pointwise_layers_are_joined(void **state) {
    (void)state;
    static const struct {
        const char *notation;
        unsigned sets;
    } layers[] = {
        {"conv in=2,5,7,9 out=19 kernel=1", ALL_SETS},
        {"conv in=2,3,1,7,10 out=70 groups=2 kernel=1", ALL_SETS},
        {"conv in=2,3,5,7,9 out=19 kernel=1 pad=1:1,0:0,0:0", ALL_SETS},
        {"conv in=2,5,7,9 out=19 kernel=1 pad=1:-1,0:0", 0},
        {"conv in=2,5,7,9 out=19 kernel=1 pad=0:0,-1:1", 0},
        {"conv in=2,5,7,9 out=19 kernel=1 stride=2,1 pad=0:4,0:0", 0},
    };
    hidden_path path = {.is_taken = joins_rows, .needs_no_gaps = true};
    FOR_EACH_TYPE(type) {
        path.batch_stride = 0;
        for (size_t i = 0; i < COUNT_OF(layers); i++)
            require_path(path, layers[i].notation, type, layers[i].sets);
        // The rows of an image are joined even if the images are not.
        path.batch_stride = 4096;
        require_path(path, layers[0].notation, type, ALL_SETS);
    }
}

static bool pools_globally(const pf_pass *pass) {
    return strcmp(pass->name, "pool-global") == 0;
}

// Short pixels are folded up to three times here, with some left over. Long ones go in blocks.
static void global_pools_take_every_pixel_once(void **state) {
    (void)state;
    static const char *const shapes[] = {"2,10,3",    "2,13,1",    "1,3,5,7,16", "2,37,41,5",
                                         "1,1531,24", "1,101,127", "2,5,5,128",  "1,3,5,2051"};
    const hidden_path path = {.is_taken = pools_globally, .needs_no_gaps = true};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        char notation[100];
        snprintf(notation, sizeof notation, "%s in=%s size=1", i % 2 ? "maxpool" : "avgpool",
                 shapes[i / 2]);
        require_path(path, notation, PADFUSE_F32, ALL_SETS);
    }
    require_path(path, "avgpool in=1,4,5,9 kernel=4,5 stride=1 divisor=3 act=tanh", PADFUSE_F32,
                 ALL_SETS);
    require_path(path, "avgpool in=1,4,5,9 kernel=4,5 stride=1 pad=1:-1,0:0", PADFUSE_F32, 0);
    require_path(path, "avgpool in=1,4,5,9 size=1", PADFUSE_S8, 0);
}

// Returns whether the pixels had gaps between them.
static bool check_global_gaps(const test_layer *layer, const expectation *expected,
                              rig_options options) {
    test_rig rig;
    rig_open(&rig, layer, options);
    const pf_pass *pass = &rig.plan->passes[0];
    const bool has_gaps = pass->input.stride[PF_X] != pass->input.pixel;
    REQUIRE(pools_globally(pass) == (!has_gaps || pass->channels >= 128), "%s runs", pass->name);
    verify(&rig, expected);
    rig_close(&rig);
    return has_gaps;
}

static void global_pools_step_over_the_gaps_of_long_pixels(void **state) {
    (void)state;
    static const char *const layers[] = {"avgpool in=2,29,131 size=1", "maxpool in=2,29,128 size=1",
                                         "avgpool in=2,29,127 size=1"};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        test_layer layer = layer_of_type(layers[i], PADFUSE_F32);
        expectation expected = expectation_of(&layer);
        FOR_EACH_ISA(isa) {
            bool had_gaps = false;
            for (uint64_t seed = 0; seed < 8; seed++)
                had_gaps |= check_global_gaps(
                    &layer, &expected,
                    (rig_options){
                        .isa = isa, .input_gaps = true, .output_gaps = true, .seed = seed});
            assert_true(had_gaps);
        }
        result_free(&expected.result);
        layer_free(&layer);
    }
    clear_context();
}

// The second NaN makes a kernel start again while the first is in the running maximum.
static void check_two_nans(test_rig *rig, size_t first, size_t second) {
    double *input = rig->layer->input.at;
    const double kept[] = {input[first], input[second]};
    input[first] = input[second] = NAN;
    layer_result expected = reference_run(rig->layer);
    layer_result result = rig_run(rig, AGAINST_BACK, 0);
    set_context_detail("%s, with NaN in inputs %zu and %zu", padfuse_isa_name(rig->options.isa),
                       first, second);
    require_close(rig->layer->desc.rank, &result, &expected,
                  notation_tolerance(rig->layer, &expected));
    input[first] = kept[0];
    input[second] = kept[1];
    result_free(&expected);
    result_free(&result);
}

static void global_pools_keep_every_nan(void **state) {
    (void)state;
    static const char *const layers[] = {"avgpool in=1,29,16 size=1", "maxpool in=1,29,131 size=1",
                                         "maxpool in=1,83,3 size=1", "maxpool in=1,29,128 size=1",
                                         "maxpool in=1,83,16 size=1"};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        test_layer layer = layer_of_type(layers[i], PADFUSE_F32);
        const size_t channels = (size_t)layer.input_shape.channels;
        const size_t pixels = layer.input.count / channels;
        FOR_EACH_ISA(isa) {
            test_rig rig;
            rig_open(&rig, &layer, (rig_options){.isa = isa});
            assert_true(pools_globally(&rig.plan->passes[0]));
            for (size_t p = 0; p < pixels; p++)
                check_two_nans(&rig, p * channels + p % channels,
                               (p + pixels / 2) % pixels * channels + (p + 1) % channels);
            rig_close(&rig);
        }
        layer_free(&layer);
    }
    clear_context();
}

// A NaN in a window's first tap is kept by a kernel of a few taps. One in a later tap sends that
// part's rows to another kernel.
static void a_nan_has_the_same_bits_in_any_parts(void **state) {
    (void)state;
    test_layer layer = layer_of_type("maxpool in=1,8,4,16 kernel=2 stride=2", PADFUSE_F32);
    layer.input.at[0] = layer.input.at[layer.input.count - 1] = NAN;
    FOR_EACH_ISA(isa) {
        test_rig rig;
        rig_open(&rig, &layer, (rig_options){.isa = isa});
        assert_true(rig.info->useful_parts > 1);
        layer_result whole = rig_run(&rig, AGAINST_BACK, 0);
        layer_result in_parts = rig_run(&rig, AGAINST_BACK, rig.info->useful_parts);
        assert_true(isnan(whole.values.at[0]));
        require_same_bits(layer.desc.rank, &in_parts, &whole);
        result_free(&in_parts);
        result_free(&whole);
        rig_close(&rig);
    }
    layer_free(&layer);
    clear_context();
}

static bool takes_shorter_vectors(const pf_pass *pass) {
    return pass->layer->kernels !=
               pf_kernels_for(pass->layer->desc->max_isa, pass->layer->desc->type) &&
           pass->layer->kernels->isa == PADFUSE_ISA_AVX2;
}

static bool takes_shorter_winograd(const pf_pass *pass) {
    return takes_shorter_vectors(pass) && pass->layer->method == &pf_winograd_method;
}

static void thin_groups_take_avx2_under_avx512(void **state) {
    (void)state;
    FOR_EACH_TYPE(type) {
        const bool is_float = type == PADFUSE_F32;
        // Without VNNI, 8 bits are on AVX2 already.
        const unsigned wide = 1U << PADFUSE_ISA_AVX512_VNNI | (unsigned)is_float
                                                                  << PADFUSE_ISA_AVX512;
        require_path((hidden_path){.is_taken = takes_shorter_vectors},
                     "conv in=1,12,12,8 out=32 groups=4 kernel=1", type, wide);
        require_path((hidden_path){.is_taken = takes_shorter_winograd},
                     is_float ? "conv in=1,18,18,8 out=8 kernel=3"
                              : "conv in=1,8,8,32 out=32 groups=4 kernel=3",
                     type, wide);
    }
}

static bool prefetches(const pf_pass *pass) {
    return pass->layer->method == &pf_winograd_method &&
           ((const pf_winograd_blocking *)pass->blocking)->prefetch;
}

// Images that lie far apart make a tensor large at little cost.
static void winograd_prefetches_large_tensors(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=2,20,20,16 out=16 kernel=3 pad=1",
        "conv in=2,160,4,16 out=16 kernel=3 pad=9:1,1:1 border=reflect",
    };
    const hidden_path path = {.is_taken = prefetches, .batch_stride = 1 << 18};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        require_path(path, layers[i], PADFUSE_F32, ALL_SETS);
}

static bool stages_indices(const pf_pass *pass) {
    return ((const pf_pool_blocking *)pass->blocking)->way_with_indices == PF_STAGED;
}

// A staged pool pads with minus infinity, which must not win a tie with the input's own.
static void indices_of_minus_infinity_stay_inside(void **state) {
    (void)state;
    test_layer layer =
        layer_of_type("maxpool in=2,9,300,1 kernel=5,21 stride=1 pad=same act=relu", PADFUSE_F32);
    layer.wants_indices = true;
    for (size_t i = 0; i < layer.input.count / 2; i++)
        layer.input.at[i] = -INFINITY;
    expectation expected = expectation_of(&layer);
    FOR_EACH_ISA(isa) {
        test_rig rig;
        rig_open(&rig, &layer, (rig_options){.isa = isa});
        assert_true(stages_indices(&rig.plan->passes[0]));
        verify(&rig, &expected);
        rig_close(&rig);
    }
    result_free(&expected.result);
    layer_free(&layer);
    clear_context();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(long_depthwise_pixels_go_by_slabs),
        TEST(long_depthwise_boxes_go_by_rows),
        TEST(depthwise_squares_prefetch_what_outgrows_the_caches),
        TEST(dense_tiles_prefetch_an_input_that_outgrows_the_caches),
        TEST(depthwise_borders_are_staged_round_an_interior_in_place),
        TEST(a_last_depthwise_tile_adds_its_residual_once),
        TEST(staging_is_left_to_the_layers_that_it_suits),
        TEST(folded_pixels_may_be_longer_than_a_vector),
        TEST(a_last_dense_panel_may_be_narrower),
        TEST(the_rows_of_pointwise_layers_are_joined),
        TEST(global_pools_take_every_pixel_once),
        TEST(global_pools_step_over_the_gaps_of_long_pixels),
        TEST(global_pools_keep_every_nan),
        TEST(a_nan_has_the_same_bits_in_any_parts),
        TEST(thin_groups_take_avx2_under_avx512),
        TEST(winograd_prefetches_large_tensors),
        TEST(indices_of_minus_infinity_stay_inside),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
