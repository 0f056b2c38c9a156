// Dense strides, and conversion to and from channels-first.
#include <inttypes.h>

#include "support/check.h"
#include "support/view.h"

static void dense_strides_are_row_major(void **state) {
    (void)state;
    const padfuse_shape shape = {2, {3, 4, 5}, 6};
    padfuse_strides strides;
    REQUIRE_OK(padfuse_dense_strides(3, &shape, &strides));
    assert_memory_equal(&strides, (&(padfuse_strides){360, {120, 30, 6}}), sizeof strides);
    REQUIRE_OK(padfuse_dense_strides(1, &shape, &strides));
    assert_int_equal(strides.batch, 18);
    assert_int_equal(strides.axis[0], 6);
}

static void tensor_past_the_address_space_is_refused(void **state) {
    (void)state;
    const int64_t most = PADFUSE_MAX_SIZE;
    const padfuse_shape shape = {most, {most, most, most}, most};
    padfuse_strides strides;
    REQUIRE_REFUSED(padfuse_dense_strides(3, &shape, &strides), PADFUSE_TOO_LARGE, "shape");
}

static array channels_first_order(int rank, const padfuse_shape *shape, array channels_last) {
    const size_t pixels = shape_pixels(rank, shape);
    const size_t channels = (size_t)shape->channels;
    const array values = array_new(channels_last.count);
    for (size_t i = 0; i < values.count; i++) {
        const size_t pixel = i % pixels;
        const size_t channel = i / pixels % channels;
        const size_t image = i / pixels / channels;
        values.at[i] = channels_last.at[(image * pixels + pixel) * channels + channel];
    }
    return values;
}

static void require_holds(const view *tensor, array expected) {
    array actual = view_read(tensor);
    assert_memory_equal(actual.at, expected.at, expected.count * sizeof(double));
    array_free(&actual);
}

static void check_conversions(padfuse_type type, int rank, const padfuse_shape *shape,
                              rng *random) {
    const padfuse_strides drawn = draw_strides(rank, shape, random);
    const padfuse_strides *strides = rng_one_in(random, 2) ? &drawn : NULL;
    const guard_side side = rng_one_in(random, 2) ? AGAINST_FRONT : AGAINST_BACK;
    array last_values = array_new(shape_elements(rank, shape));
    for (size_t i = 0; i < last_values.count; i++)
        last_values.at[i] = type == PADFUSE_F32 ? rng_float(random, -1, 1)
                                                : (double)rng_between(random, lowest_code(type),
                                                                      highest_code(type));
    array first_values = channels_first_order(rank, shape, last_values);

    view last = view_new(element_of(type), rank, shape, strides, side, 0);
    view first = view_new(element_of(type), rank, shape, NULL, side, 0);
    view_write(&last, last_values);
    REQUIRE_OK(
        padfuse_to_channels_first(type, rank, shape, strides, last.memory.data, first.memory.data));
    require_holds(&first, first_values);

    view_fill(&last, 0);
    REQUIRE_OK(
        padfuse_to_channels_last(type, rank, shape, strides, first.memory.data, last.memory.data));
    require_holds(&last, last_values);

    view_free(&first, "channels-first tensor");
    view_free(&last, "channels-last tensor");
    array_free(&first_values);
    array_free(&last_values);
}

static void conversions_move_every_element(void **state) {
    (void)state;
    static const int64_t largest_size[] = {0, 300, 20, 8};
    for (uint64_t seed = 0; seed < 400; seed++) {
        set_context("seed %" PRIu64, seed);
        rng random = {seed};
        const padfuse_type type = seed % 2 ? PADFUSE_F32 : rng_between(&random, 1, 2);
        const int rank = (int)rng_between(&random, 1, PADFUSE_MAX_RANK);
        padfuse_shape shape = {.batch = rng_between(&random, 0, 3)};
        for (int axis = 0; axis < rank; axis++)
            shape.size[axis] = rng_between(&random, 1, largest_size[rank]);
        shape.channels = rng_between(&random, 1, rng_one_in(&random, 2) ? 4 : 80);
        check_conversions(type, rank, &shape, &random);
    }
    clear_context();
}

static void overlapping_conversion_is_refused(void **state) {
    (void)state;
    const padfuse_shape shape = {1, {2}, 3};
    float buffer[12] = {1, 2, 3, 4, 5, 6};
    REQUIRE_REFUSED(padfuse_to_channels_last(PADFUSE_F32, 1, &shape, NULL, buffer, buffer + 5),
                    PADFUSE_INVALID, "destination");
    REQUIRE_REFUSED(padfuse_to_channels_first(PADFUSE_F32, 1, &shape, NULL, buffer, buffer),
                    PADFUSE_INVALID, "destination");
    REQUIRE_OK(padfuse_to_channels_last(PADFUSE_F32, 1, &shape, NULL, buffer, buffer + 6));
    assert_memory_equal(buffer, ((float[]){1, 2, 3, 4, 5, 6, 1, 3, 5, 2, 4, 6}), sizeof buffer);
}

static void impossible_conversions_are_refused(void **state) {
    (void)state;
    const padfuse_shape shape = {1, {2}, 3};
    const padfuse_strides too_close = {6, {2}};
    const float source[7] = {1, 2, 3, 4, 5, 6, 7};
    float target[7] = {0};
    REQUIRE_REFUSED(padfuse_to_channels_last(99, 1, &shape, NULL, source, target), PADFUSE_INVALID,
                    "type");
    REQUIRE_REFUSED(padfuse_to_channels_last(PADFUSE_F32, 1, &shape, &too_close, source, target),
                    PADFUSE_INVALID, "strides");
    REQUIRE_REFUSED(
        padfuse_to_channels_last(PADFUSE_F32, 1, &shape, NULL, (const char *)source + 1, target),
        PADFUSE_INVALID, "source");
    REQUIRE_REFUSED(
        padfuse_to_channels_last(PADFUSE_F32, 1, &shape, NULL, source, (char *)target + 1),
        PADFUSE_INVALID, "destination");
    assert_memory_equal(target, (float[7]){0}, sizeof target);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(dense_strides_are_row_major),        TEST(tensor_past_the_address_space_is_refused),
        TEST(conversions_move_every_element),     TEST(overlapping_conversion_is_refused),
        TEST(impossible_conversions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
