// The version, and the choice of an instruction set.
#include <stdio.h>

#include "support/check.h"
#include "support/fixture.h"

static void versions_agree(void **state) {
    (void)state;
    char from_header[32];
    snprintf(from_header, sizeof from_header, "%d.%d.%d", PADFUSE_VERSION_MAJOR,
             PADFUSE_VERSION_MINOR, PADFUSE_VERSION_PATCH);
    assert_string_equal(padfuse_version(), from_header);
}

static void instruction_sets_have_names(void **state) {
    (void)state;
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_AUTO), "auto");
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_SCALAR), "scalar");
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_AVX2), "avx2");
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_NEON), "neon");
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_NEON_DOT), "neon-dot");
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_AVX512), "avx512");
    assert_string_equal(padfuse_isa_name(PADFUSE_ISA_AVX512_VNNI), "avx512-vnni");
    assert_null(padfuse_isa_name(99));
    assert_false(padfuse_isa_built(99));
    assert_false(padfuse_isa_available(99));
}

static void cap_chooses_that_set_or_falls_back(void **state) {
    (void)state;
    assert_true(padfuse_isa_built(PADFUSE_ISA_AUTO));
    assert_true(padfuse_isa_available(PADFUSE_ISA_AUTO));
    assert_true(padfuse_isa_available(PADFUSE_ISA_SCALAR));
    assert_int_equal(padfuse_isa_chosen(99), PADFUSE_ISA_SCALAR);
    for (padfuse_isa isa = PADFUSE_ISA_SCALAR; padfuse_isa_name(isa); isa++) {
        const padfuse_isa chosen = padfuse_isa_chosen(isa);
        assert_true(padfuse_isa_built(chosen));
        assert_true(padfuse_isa_available(chosen));
        assert_int_equal(chosen == isa, padfuse_isa_available(isa) != 0);
    }
}

static void default_is_the_best_available_set(void **state) {
    (void)state;
    padfuse_isa best = PADFUSE_ISA_AUTO;
    for (padfuse_isa isa = PADFUSE_ISA_SCALAR; padfuse_isa_name(isa); isa++)
        if (padfuse_isa_available(isa))
            best = isa;
    fixture planned = fixture_open("conv in=1,8,8,8 out=8 kernel=3");
    assert_int_equal(padfuse_isa_chosen(PADFUSE_ISA_AUTO), best);
    assert_int_equal(planned.info->isa, best);
    fixture_close(&planned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(versions_agree),
        TEST(instruction_sets_have_names),
        TEST(cap_chooses_that_set_or_falls_back),
        TEST(default_is_the_best_available_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
