// A caller from a later release: its header's growable structs end with an array called `later`.
#include "padfuse_longer.h"

#include "guarded_caller.h"

static void fields_left_at_zero_are_accepted(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_CONV);
    REQUIRE_OUTPUT(&c, 143, 104, 20);
    caller_free(&c);
}

static void any_byte_of_an_unknown_field_is_unsupported(void **state) {
    (void)state;
    caller c = caller_new(PADFUSE_CONV);
    unsigned char *const tails[] = {c.desc->later, c.weights->later, c.options->later,
                                    c.buffers->later};
    for (size_t tail = 0; tail < COUNT_OF(tails); tail++) {
        for (size_t i = 0; i < sizeof c.desc->later; i++) {
            tails[tail][i] = 1;
            for (way_to_run way = RUN_WHOLE; way <= RUN_PARALLEL; way++)
                REQUIRE_REFUSED(caller_run(&c, way), PADFUSE_UNSUPPORTED, "struct_size");
            tails[tail][i] = 0;
        }
    }
    caller_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(fields_left_at_zero_are_accepted),
        TEST(any_byte_of_an_unknown_field_is_unsupported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
