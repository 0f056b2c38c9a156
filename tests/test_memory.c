// The caller's allocator, and plans in the caller's memory.
#include "support/allocator.h"
#include "support/census.h"
#include "support/check.h"
#include "support/fixture.h"
#include "support/isas.h"
#include "support/samples.h"
#include "support/stored_weights.h"

// Returns whether the allocation that was to fail was reached.
static bool create_and_plan_failing(test_layer layer, size_t failing_call) {
    test_allocator allocator = {.failing_call = failing_call};
    allocator_attach(&allocator, &layer.desc);
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    size_t held = 0;
    padfuse_status status = create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op);
    assert_int_equal(op != NULL, status.code == PADFUSE_OK);
    if (op) {
        held = allocator_live_bytes(&allocator);
        status = padfuse_plan_create(op, &layer.input_shape, NULL, &plan);
    }

    const bool has_failed = allocator.calls >= failing_call;
    assert_int_equal(status.code, has_failed ? PADFUSE_NO_MEMORY : PADFUSE_OK);
    assert_int_equal(plan == NULL, has_failed);
    if (op && has_failed)
        REQUIRE_OK(padfuse_plan_create(op, &layer.input_shape, NULL, &plan));
    padfuse_plan_destroy(plan);
    assert_int_equal(allocator_live_bytes(&allocator), held);
    padfuse_operator_destroy(op);
    assert_int_equal(allocator_live_bytes(&allocator), 0);
    return has_failed;
}

static void fail_each_allocation(test_rig *rig) {
    test_layer layer = *rig->layer;
    layer.desc.max_isa = rig->options.isa;
    size_t failures = 0;
    while (create_and_plan_failing(layer, failures + 1))
        failures++;
    REQUIRE(failures >= 2, "the operator or the plan went around the allocator");
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    for_each_sample(fail_each_allocation);
}

static void half_an_allocator_is_refused(void **state) {
    (void)state;
    test_allocator allocator = {0};
    padfuse_desc desc = layer_parse("maxpool in=1,4,1 size=1").desc;
    allocator_attach(&allocator, &desc);
    desc.release = NULL;
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "release");
    allocator_attach(&allocator, &desc);
    desc.allocate = NULL;
    REQUIRE_REFUSED(padfuse_check(&desc), PADFUSE_INVALID, "allocate");
}

static void plan_lives_in_caller_memory_at_any_alignment(void **state) {
    (void)state;
    fixture planned = fixture_open("conv in=1,6,7,3 out=5 kernel=3 pad=4 border=symmetric");
    padfuse_plan_options options = padfuse_plan_options_init();
    REQUIRE_OK(padfuse_plan_size(planned.op, &planned.layer.input_shape, &options.memory_size));
    for (size_t distance = 0; distance < 64; distance++) {
        guarded memory = guarded_new(options.memory_size, AGAINST_BACK, distance);
        options.memory = memory.data;
        fixture_replan(&planned, &options);
        assert_in_range((uintptr_t)planned.plan, (uintptr_t)memory.data,
                        (uintptr_t)memory.data + memory.size - 1);

        // Running and destroying may not write to a plan.
        guarded_make_read_only(&memory);
        memset(planned.output, 0, planned.output_count * sizeof(float));
        REQUIRE_OK(padfuse_run(planned.plan, &planned.buffers));
        require_fixture_result(&planned, planned.output);
        fixture_replan(&planned, NULL);
        guarded_free(&memory, "plan");
    }
    fixture_close(&planned);
}

static void short_plan_memory_is_refused_and_untouched(void **state) {
    (void)state;
    fixture planned = fixture_open("conv in=1,6,7,3 out=5 kernel=3 pad=1");
    padfuse_plan_options options = padfuse_plan_options_init();
    REQUIRE_OK(padfuse_plan_size(planned.op, &planned.layer.input_shape, &options.memory_size));
    guarded memory = guarded_new(--options.memory_size, AGAINST_BACK, 0);
    options.memory = memory.data;
    padfuse_plan *plan = NULL;
    REQUIRE_REFUSED(padfuse_plan_create(planned.op, &planned.layer.input_shape, &options, &plan),
                    PADFUSE_INVALID, "memory_size");
    assert_null(plan);
    assert_true(holds_canaries(memory.data, memory.size));
    guarded_free(&memory, "plan");
    fixture_close(&planned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_allocation_may_fail),
        TEST(half_an_allocator_is_refused),
        TEST(plan_lives_in_caller_memory_at_any_alignment),
        TEST(short_plan_memory_is_refused_and_untouched),
        TEST(every_kernel_ran),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
