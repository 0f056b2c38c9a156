// A caller from 1.0.0: its descriptor and weights end before the options that 8 bits gained later.
#include "padfuse_first.h"

#include "guarded_caller.h"

_Static_assert(sizeof(padfuse_desc) == offsetof(padfuse_desc, hint_is_exact) + sizeof(int64_t) &&
                   sizeof(padfuse_weights) ==
                       offsetof(padfuse_weights, tap_stride) + PADFUSE_MAX_RANK * sizeof(int64_t),
               "the structs must be cut short");

static void require_codes(const caller *c, const uint8_t expected[3]) {
    static const uint8_t codes[] = {10, 11, 14, 2};
    c->buffers->input = codes;
    c->desc->type = PADFUSE_U8;
    c->desc->in_quant = c->desc->out_quant = (padfuse_quant){0.5F, 10};
    REQUIRE_OK(caller_run(c, RUN_WHOLE));
    assert_memory_equal(c->buffers->output, expected, 3);
}

static void weights_are_signed_and_have_no_zero_point(void **state) {
    (void)state;
    static const int8_t taps[] = {3, -2};
    static const float scale = 1;
    caller c = caller_new(PADFUSE_CONV);
    *c.weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, taps, NULL);
    c.weights->scales = &scale;
    c.weights->scale_count = 1;
    require_codes(&c, (const uint8_t[]){8, 5, 38});
    caller_free(&c);
}

static void an_average_rounds_ties_away_from_zero(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_AVGPOOL);
    require_codes(&c, (const uint8_t[]){11, 13, 8});
    caller_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(weights_are_signed_and_have_no_zero_point),
        TEST(an_average_rounds_ties_away_from_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
