// Paths that a kernel's name does not reveal. Each test looks inside the plan, to be sure that its
// layers take the path.
#include "dispatch.h"
#include "methods/depthwise/depthwise.h"
#include "methods/winograd/winograd.h"
#include "plan.h"
#include "support/check.h"
#include "support/isas.h"
#include "support/verify.h"

extern const pf_method pf_depthwise_method, pf_winograd_method;

#define ALL_SETS (~0U)
#define VECTOR_SETS (~(1U << PADFUSE_ISA_SCALAR))

typedef struct {
    bool (*is_taken)(const pf_pass *pass);
    int64_t batch_stride; // for the rig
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
            {.isa = isa, .input_gaps = true, .output_gaps = true, .seed = rng_next(&random)},
        };
        size_t taken = 0;
        for (size_t i = 0; i < COUNT_OF(ways); i++) {
            ways[i].tuning = pf_portable_tuning(); // so that the path is the same on any CPU
            ways[i].batch_stride = path.batch_stride;
            test_rig rig;
            rig_open(&rig, &layer, ways[i]);
            taken += path.is_taken(&rig.plan->passes[0]);
            verify(&rig, &expected);
            rig_close(&rig);
        }
        REQUIRE(taken == 0 || taken == COUNT_OF(ways), "the path depends on the gaps");
        sets |= (unsigned)(taken != 0) << isa;
    }
    result_free(&expected.result);
    layer_free(&layer);
    return sets;
}

// Of the sets that run, exactly those with a bit in `expected` take the path.
static void require_path(hidden_path path, const char *notation, padfuse_type type,
                         unsigned expected) {
    const unsigned wrong = sets_taking(path, notation, type) ^ expected;
    FOR_EACH_ISA(isa) {
        REQUIRE((wrong >> isa & 1) == 0, "%s takes another path", padfuse_isa_name(isa));
    }
    clear_context();
}

static bool goes_by_bands(const pf_pass *pass) {
    return pass->layer->method == &pf_depthwise_method && !pf_depthwise_blocking_of(pass)->staged &&
           pf_depthwise_blocking_of(pass)->band > 1;
}

// The tall images have two whole bands inside, so that the queue of tiles is moved down.
static void long_depthwise_pixels_go_by_bands(void **state) {
    (void)state;
    static const char *const floats[] = {
        "conv in=1,34,3,256 out=256 groups=256 kernel=3 pad=1",
        "conv in=1,34,2,257 out=257 groups=257 kernel=3 pad=1 border=constant value=2",
        "conv in=2,5,9,277 out=277 groups=277 kernel=3 stride=2 pad=1 border=reflect act=relu",
    };
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        require_path((hidden_path){.is_taken = goes_by_bands}, floats[i], PADFUSE_F32, ALL_SETS);
    FOR_EACH_TYPE(type) {
        require_path((hidden_path){.is_taken = goes_by_bands},
                     "conv in=1,10,2,1025 out=1025 groups=1025 kernel=3,2 pad=same "
                     "border=constant value=2",
                     type, ALL_SETS);
        // Without vectors, a multiplier takes the dense kernels.
        require_path((hidden_path){.is_taken = goes_by_bands},
                     "conv in=1,3,2,1027 out=3081 groups=1027 kernel=2 pad=same border=circular",
                     type, VECTOR_SETS);
    }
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
                     "conv in=1,12,12,32 out=32 groups=4 kernel=1", type, wide);
        require_path((hidden_path){.is_taken = takes_shorter_winograd},
                     is_float ? "conv in=1,12,12,3 out=8 kernel=3"
                              : "conv in=1,12,12,16 out=16 groups=4 kernel=3",
                     type, wide);
    }
}

static bool is_staged(const pf_pass *pass) {
    return pass->layer->method == &pf_depthwise_method && pf_depthwise_blocking_of(pass)->staged;
}

// Each is one step away from a layer that is staged.
static void staging_is_left_to_the_layers_that_it_suits(void **state) {
    (void)state;
    static const char *const layers[] = {
        "conv in=1,2,2,128 out=256 groups=128 kernel=7 pad=3",
        "conv in=1,2,2,128 out=128 groups=128 kernel=12 pad=same",
        "conv in=1,2,2,2,128 out=128 groups=128 kernel=2,5,5 pad=0:0,2:2,2:2",
        "conv in=1,1,2,2,128 out=128 groups=128 kernel=2,5,5 pad=1:1,2:2,2:2",
        "conv in=1,33,1,128 out=128 groups=128 kernel=6,5 pad=same",
    };
    const hidden_path path = {.is_taken = is_staged};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        require_path(path, layers[i], PADFUSE_F32, 0);
    require_path(path, "conv in=1,2,2,512 out=512 groups=512 kernel=7 pad=3", PADFUSE_S8, 0);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(long_depthwise_pixels_go_by_bands),
        TEST(thin_groups_take_avx2_under_avx512),
        TEST(staging_is_left_to_the_layers_that_it_suits),
        TEST(winograd_prefetches_large_tensors),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
