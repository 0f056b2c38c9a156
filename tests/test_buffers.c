// The buffers that a run accepts and refuses.
#include "support/check.h"
#include "support/fixture.h"

// Both need a workspace, and have an output shaped like their input.
static const char convolution[] = "conv in=1,5,6,4 out=4 kernel=3 pad=1 border=reflect";
static const char max_pool[] = "maxpool in=1,5,6,4 kernel=3 stride=1 pad=1 border=reflect";
enum { PIXELS = 5 * 6, CHANNELS = 4, ELEMENTS = PIXELS * CHANNELS };

static void require_run_refused(const fixture *planned, padfuse_buffers buffers,
                                const char *field) {
    REQUIRE_REFUSED(padfuse_run(planned->plan, &buffers), PADFUSE_INVALID, field);
    REQUIRE_REFUSED(padfuse_run_part(planned->plan, &buffers, 0, 2), PADFUSE_INVALID, field);
    require_output_untouched(planned);
}

// The fixture's buffers with one field changed.
#define REQUIRE_BUFFER_REFUSED(planned, field, value)                                              \
    do {                                                                                           \
        padfuse_buffers changed = (planned).buffers;                                               \
        changed.field = (value);                                                                   \
        require_run_refused(&(planned), changed, #field);                                          \
    } while (0)

static void missing_or_short_buffers_are_refused(void **state) {
    (void)state;
    fixture planned = fixture_open(convolution);
    assert_true(planned.info->workspace_size > 0);
    REQUIRE_BUFFER_REFUSED(planned, struct_size, 0);
    REQUIRE_BUFFER_REFUSED(planned, input, NULL);
    REQUIRE_BUFFER_REFUSED(planned, output, NULL);
    REQUIRE_BUFFER_REFUSED(planned, workspace, NULL);
    REQUIRE_BUFFER_REFUSED(planned, workspace_size, planned.info->workspace_size - 1);
    fixture_close(&planned);
}

static void misaligned_elements_are_refused(void **state) {
    (void)state;
    static float spare[ELEMENTS + 1];
    fixture planned = fixture_open(convolution);
    REQUIRE_BUFFER_REFUSED(planned, input, (char *)spare + 2);
    REQUIRE_BUFFER_REFUSED(planned, output, (char *)spare + 2);
    REQUIRE_BUFFER_REFUSED(planned, residual, (char *)spare + 2);
    fixture_close(&planned);
}

static void buffers_of_another_operator_are_refused(void **state) {
    (void)state;
    static int64_t indices[ELEMENTS];
    fixture planned = fixture_open(convolution);
    REQUIRE_BUFFER_REFUSED(planned, indices, indices);
    fixture_close(&planned);
    planned = fixture_open(max_pool);
    REQUIRE_BUFFER_REFUSED(planned, residual, planned.input);
    fixture_close(&planned);
}

static void overlap_with_what_is_written_is_refused(void **state) {
    (void)state;
    static float residual[ELEMENTS];
    fixture planned = fixture_open(convolution);
    REQUIRE_BUFFER_REFUSED(planned, input, planned.output);
    REQUIRE_BUFFER_REFUSED(planned, input, planned.output + ELEMENTS - 1);
    REQUIRE_BUFFER_REFUSED(planned, output, planned.input + ELEMENTS - 1);
    REQUIRE_BUFFER_REFUSED(planned, residual, planned.output + CHANNELS);
    REQUIRE_BUFFER_REFUSED(planned, workspace, planned.input + ELEMENTS - 1);
    REQUIRE_BUFFER_REFUSED(planned, workspace, planned.output + ELEMENTS - 1);
    planned.buffers.residual = residual;
    REQUIRE_BUFFER_REFUSED(planned, workspace, residual + ELEMENTS - 1);
    fixture_close(&planned);

    planned = fixture_open(max_pool);
    REQUIRE_BUFFER_REFUSED(planned, indices, (int64_t *)planned.input);
    REQUIRE_BUFFER_REFUSED(planned, indices, (int64_t *)planned.output);
    fixture_close(&planned);
}

static void residual_in_place_needs_the_output_strides(void **state) {
    (void)state;
    fixture planned = fixture_open(convolution);
    const padfuse_strides columns_first = {ELEMENTS, {CHANNELS, INT64_C(5) * CHANNELS}};
    padfuse_plan_options options = padfuse_plan_options_init();
    options.residual_strides = &columns_first;
    fixture_replan(&planned, &options);
    REQUIRE_BUFFER_REFUSED(planned, residual, planned.output);
    fixture_close(&planned);
}

static void residual_may_be_the_input(void **state) {
    (void)state;
    fixture planned = fixture_open(convolution);
    planned.layer.residual = array_new(ELEMENTS);
    memcpy(planned.layer.residual.at, planned.layer.input.at, sizeof(double[ELEMENTS]));
    planned.buffers.residual = planned.input;
    REQUIRE_OK(padfuse_run(planned.plan, &planned.buffers));
    require_fixture_result(&planned, planned.output);
    fixture_close(&planned);
}

static void neighbouring_tensors_do_not_overlap(void **state) {
    (void)state;
    float pair[2][ELEMENTS];
    fixture planned = fixture_open(convolution);
    for (size_t input = 0; input < 2; input++) {
        memcpy(pair[input], planned.input, sizeof pair[input]);
        planned.buffers.input = pair[input];
        planned.buffers.output = pair[1 - input];
        REQUIRE_OK(padfuse_run(planned.plan, &planned.buffers));
        require_fixture_result(&planned, pair[1 - input]);
    }
    fixture_close(&planned);
}

static void channel_slices_of_one_buffer_must_be_disjoint(void **state) {
    (void)state;
    enum { WIDE = 2 * CHANNELS };
    float concatenation[PIXELS + 1][WIDE] = {{0}};
    const padfuse_strides strides = {INT64_C(30) * WIDE, {INT64_C(6) * WIDE, WIDE}};
    padfuse_plan_options options = padfuse_plan_options_init();
    options.input_strides = options.output_strides = &strides;
    fixture planned = fixture_open(convolution);
    fixture_replan(&planned, &options);
    for (size_t pixel = 0; pixel < PIXELS; pixel++)
        memcpy(concatenation[pixel], planned.input + pixel * CHANNELS, sizeof(float[CHANNELS]));
    planned.buffers.input = concatenation;

    REQUIRE_BUFFER_REFUSED(planned, output, &concatenation[0][CHANNELS - 1]);
    REQUIRE_BUFFER_REFUSED(planned, output, &concatenation[0][CHANNELS + 1]);
    planned.buffers.output = &concatenation[0][CHANNELS];
    REQUIRE_OK(padfuse_run(planned.plan, &planned.buffers));
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        assert_memory_equal(concatenation[pixel], planned.input + pixel * CHANNELS,
                            sizeof(float[CHANNELS]));
        memcpy(planned.output + pixel * CHANNELS, &concatenation[pixel][CHANNELS],
               sizeof(float[CHANNELS]));
    }
    require_fixture_result(&planned, planned.output);
    fixture_close(&planned);
}

static void empty_batch_needs_no_tensors(void **state) {
    (void)state;
    fixture planned = fixture_open("conv in=0,5,6,4 out=4 kernel=3 pad=1");
    planned.buffers.input = planned.buffers.output = NULL;
    REQUIRE_OK(padfuse_run(planned.plan, &planned.buffers));
    fixture_close(&planned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(missing_or_short_buffers_are_refused),
        TEST(misaligned_elements_are_refused),
        TEST(buffers_of_another_operator_are_refused),
        TEST(overlap_with_what_is_written_is_refused),
        TEST(residual_in_place_needs_the_output_strides),
        TEST(residual_may_be_the_input),
        TEST(neighbouring_tensors_do_not_overlap),
        TEST(channel_slices_of_one_buffer_must_be_disjoint),
        TEST(empty_batch_needs_no_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
