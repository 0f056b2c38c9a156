// The sizes of the caches are detected, kept within reason, and steer the blocking.
#include <unistd.h>

#include "choice.h"
#include "cpu/features.h"
#include "support/check.h"
#include "support/isas.h"
#include "support/rig.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static void reported_sizes_are_kept_within_reason(void **state) {
    (void)state;
    static const struct {
        int32_t l2_size, l3_size;
        int32_t tuned_l2_size, l3_share;
    } cores[] = {
        {0, 0, 512 * KIB, 7 * MIB},                // unknown
        {512 * KIB, 8 * MIB, 512 * KIB, 6 * MIB},  // Zen 1
        {512 * KIB, 32 * MIB, 512 * KIB, 7 * MIB}, // Zen 3
        {MIB, 32 * MIB, MIB, 12 * MIB},            // Zen 5
        {KIB, KIB, 256 * KIB, MIB},
        {INT32_MAX, INT32_MAX, 2 * MIB, 12 * MIB},
    };
    assert_int_equal(pf_tuning_of_caches(0, 0, 0, 0).l1_size, 32 * KIB);
    assert_int_equal(pf_tuning_of_caches(48 * (int64_t)KIB, 0, 0, 0).l1_size, 48 * KIB);
    assert_int_equal(pf_tuning_of_caches(MIB, 0, 0, 0).l1_size, 64 * KIB);
    for (size_t i = 0; i < COUNT_OF(cores); i++) {
        const pf_tuning tuning = pf_tuning_of_caches(0, cores[i].l2_size, cores[i].l3_size, 0);
        assert_int_equal(tuning.l2_size, cores[i].tuned_l2_size);
        assert_int_equal(tuning.l3_share, cores[i].l3_share);
    }
}

static void the_second_cache_is_the_one_that_libc_finds(void **state) {
    (void)state;
#if defined(__x86_64__) && defined(_SC_LEVEL2_CACHE_SIZE)
    const long size = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (size > 0) {
        assert_int_equal(pf_cpu_tuning().l2_size, pf_tuning_of_caches(0, size, 0, 0).l2_size);
        return;
    }
#endif
    skip();
}

static void scalar_kernels_are_tuned_alike_on_every_cpu(void **state) {
    (void)state;
    test_layer layer = layer_of_type("conv in=1,8,8,8 out=8 kernel=3", PADFUSE_F32);
    FOR_EACH_ISA(isa) {
        layer.desc.max_isa = isa;
        pf_layer_choice choice;
        REQUIRE_OK(pf_choose(&layer.desc, NULL, &choice));
        const pf_tuning tuning = isa == PADFUSE_ISA_SCALAR ? pf_portable_tuning() : pf_cpu_tuning();
        assert_memory_equal(&choice.tuning, &tuning, sizeof tuning);
    }
    layer_free(&layer);
    clear_context();
}

static size_t workspace_size_with(const test_layer *layer, padfuse_isa isa, int32_t l2_size) {
    test_rig rig;
    rig_open(&rig, layer, (rig_options){.isa = isa, .tuning = {32 * KIB, l2_size, 8 * MIB, 16}});
    const size_t size = rig.info->workspace_size;
    rig_close(&rig);
    return size;
}

static void a_smaller_cache_gives_smaller_blocks(void **state) {
    (void)state;
    test_layer layer = layer_of_type("avgpool in=1,9,300,64 kernel=7 stride=1", PADFUSE_F32);
    FOR_EACH_ISA(isa) {
        assert_true(workspace_size_with(&layer, isa, 256 * KIB) <
                    workspace_size_with(&layer, isa, 2 * MIB));
    }
    layer_free(&layer);
    clear_context();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(reported_sizes_are_kept_within_reason),
        TEST(the_second_cache_is_the_one_that_libc_finds),
        TEST(scalar_kernels_are_tuned_alike_on_every_cpu),
        TEST(a_smaller_cache_gives_smaller_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
