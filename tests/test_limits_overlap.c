// A run refuses two views exactly when they share a byte.
#include "support/caps.h"
#include "support/view.h"

enum { ARENA = 1 << 14 };

static const char copy[] =
    "maxpool in=1,1,1,1 kernel=1 stride=1 type=u8 in_quant=1:0 out_quant=1:0";

// Returns how many of the view's bytes were marked already.
static size_t mark(bool *bytes, const padfuse_shape *shape, const padfuse_strides *strides) {
    size_t shared = 0;
    for (int64_t n = 0; n < shape->batch; n++)
        for (int64_t y = 0; y < shape->size[0]; y++)
            for (int64_t x = 0; x < shape->size[1]; x++)
                for (int64_t c = 0; c < shape->channels; c++) {
                    bool *byte = bytes + n * strides->batch + y * strides->axis[0] +
                                 x * strides->axis[1] + c;
                    shared += *byte;
                    *byte = true;
                }
    return shared;
}

static padfuse_status copy_within(const padfuse_shape *shape, const padfuse_strides *from,
                                  size_t source, const padfuse_strides *to, size_t target) {
    static uint8_t arena[ARENA];
    static uint8_t workspace[1 << 16];
    padfuse_desc desc = layer_parse(copy).desc;
    desc.in_channels = shape->channels;
    padfuse_plan_options options = padfuse_plan_options_init();
    options.input_strides = from;
    options.output_strides = to;
    padfuse_operator *op;
    padfuse_plan *plan;
    REQUIRE_OK(padfuse_operator_create(&desc, NULL, &op));
    REQUIRE_OK(padfuse_plan_create(op, shape, &options, &plan));
    const padfuse_buffers buffers =
        padfuse_buffers_init(arena + source, arena + target, workspace, sizeof workspace);
    const padfuse_status status = padfuse_run(plan, &buffers);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    return status;
}

static void disjoint_parts_of_one_buffer_are_accepted(void **state) {
    (void)state;
    const padfuse_shape shape = {2, {3, 4}, 5};
    const struct {
        padfuse_strides strides;
        size_t distance;
    } buffers[] = {
        {{131, {43, 10}}, 5}, // channel slices, in rows of an odd length
        {{120, {40, 5}}, 20}, // the left and right halves
        {{120, {20, 5}}, 60}, // the top and bottom halves of each image
    };
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        const padfuse_strides *strides = &buffers[i].strides;
        REQUIRE_OK(copy_within(&shape, strides, 0, strides, buffers[i].distance));
        REQUIRE_OK(copy_within(&shape, strides, buffers[i].distance, strides, 0));
        REQUIRE_REFUSED(copy_within(&shape, strides, 0, strides, buffers[i].distance - 1),
                        PADFUSE_INVALID, "output");
    }
}

static void random_views_are_refused_if_they_share_a_byte(void **state) {
    (void)state;
    rng random = {1};
    size_t outcomes[2] = {0};
    for (int i = 0; i < 5000; i++) {
        padfuse_shape shape = {.batch = rng_between(&random, 1, 3)};
        shape.size[0] = rng_between(&random, 1, 3);
        shape.size[1] = rng_between(&random, 1, 4);
        shape.channels = rng_between(&random, 1, 3);
        const padfuse_strides from = draw_strides(2, &shape, &random);
        const padfuse_strides to = rng_one_in(&random, 2) ? from : draw_strides(2, &shape, &random);
        const size_t source = (size_t)rng_between(&random, 0, 40);
        const size_t target = (size_t)rng_between(&random, 0, 40);
        bool bytes[ARENA] = {false};
        mark(bytes + source, &shape, &from);
        const bool overlap = mark(bytes + target, &shape, &to) != 0;
        const padfuse_status status = copy_within(&shape, &from, source, &to, target);
        REQUIRE((status.code != PADFUSE_OK) == overlap, "draw %d: %s", i, status.message);
        outcomes[overlap]++;
    }
    assert_true(outcomes[0] > 1000 && outcomes[1] > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(disjoint_parts_of_one_buffer_are_accepted),
        TEST(random_views_are_refused_if_they_share_a_byte),
    };
    return cmocka_run_group_tests(tests, cap_time_and_memory, NULL);
}
