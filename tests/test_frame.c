// A layer that writes into a padded buffer, padfuse_fill_frame and an unpadded layer together equal
// the fused pair.
#include <stdio.h>

#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"
#include "support/stored_weights.h"
#include "support/view.h"

static const char *const borders[] = {"zero",      "constant value=-1.5", "reflect",
                                      "symmetric", "replicate",           "circular"};

typedef struct {
    view whole;
    void *interior;
} padded_buffer;

static int64_t frame_width(int64_t pad) {
    return pad > 0 ? pad : 0;
}

// A buffer for the input of `consumer`, with gaps between its pixels.
static padded_buffer padded_buffer_new(const test_layer *consumer, guard_side side) {
    const int rank = consumer->desc.rank;
    padfuse_geometry geometry;
    REQUIRE(reference_geometry(&consumer->desc, &consumer->input_shape, &geometry), "no output");
    padfuse_shape shape = consumer->input_shape;
    for (int axis = 0; axis < rank; axis++)
        shape.size[axis] +=
            frame_width(geometry.pad_before[axis]) + frame_width(geometry.pad_after[axis]);

    rng random = {(uint64_t)shape_elements(rank, &shape)};
    const padfuse_strides strides = draw_strides(rank, &shape, &random);
    const element_type type = element_of(consumer->desc.type);
    const view whole =
        view_new(type, rank, &shape, side == AGAINST_FRONT ? &strides : NULL, side, 0);
    size_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += (size_t)(frame_width(geometry.pad_before[axis]) * whole.strides.axis[axis]);
    return (padded_buffer){whole, whole.memory.data + offset * element_size(type)};
}

static void run_into(const test_layer *layer, padfuse_isa isa, const padded_buffer *buffer) {
    test_layer configured = *layer;
    configured.desc.max_isa = isa;
    padfuse_plan_options options = padfuse_plan_options_init();
    options.output_strides = &buffer->whole.strides;
    padfuse_operator *op;
    padfuse_plan *plan;
    REQUIRE_OK(create_operator(&configured, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op));
    REQUIRE_OK(padfuse_plan_create(op, &layer->input_shape, &options, &plan));

    view input =
        view_new(ELEMENT_F32, layer->desc.rank, &layer->input_shape, NULL, AGAINST_BACK, 0);
    view_write(&input, layer->input);
    guarded workspace = guarded_new(padfuse_plan_get_info(plan)->workspace_size, AGAINST_BACK, 0);
    const padfuse_buffers buffers =
        padfuse_buffers_init(input.memory.data, buffer->interior, workspace.data, workspace.size);
    REQUIRE_OK(padfuse_run(plan, &buffers));
    guarded_free(&workspace, "workspace");
    view_free(&input, "input");
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
}

static test_layer unpadded(const test_layer *layer, const view *padded_input) {
    test_layer plain = *layer;
    for (int axis = 0; axis < PADFUSE_MAX_RANK; axis++) {
        plain.desc.pad_rule[axis] = PADFUSE_PAD_EXPLICIT;
        plain.desc.pad_before[axis] = plain.desc.pad_after[axis] = 0;
    }
    plain.input_shape = padded_input->shape;
    plain.input = view_read(padded_input);
    return plain;
}

static void check_pair(const test_layer *first, test_layer second, rig_options options) {
    layer_result between = run_layer(first, options);
    require_same_shape(second.desc.rank, &between.shape, &second.input_shape);
    second.input = between.values;
    layer_result fused = run_layer(&second, options);

    padded_buffer buffer = padded_buffer_new(&second, options.side);
    run_into(first, options.isa, &buffer);
    REQUIRE_OK(padfuse_fill_frame(&second.desc, &second.input_shape, &buffer.whole.strides,
                                  buffer.interior));
    test_layer plain = unpadded(&second, &buffer.whole);
    layer_result unfused = run_layer(&plain, options);
    require_close(second.desc.rank, &unfused, &fused, notation_tolerance(&second, &fused));

    array_free(&plain.input);
    view_free(&buffer.whole, "padded buffer");
    result_free(&unfused);
    result_free(&fused);
    result_free(&between);
}

static void check_pair_everywhere(const char *producer, const char *consumer, const char *border) {
    char notation[256];
    snprintf(notation, sizeof notation, "%s border=%s", consumer, border);
    set_context("%s, then %s", producer, notation);
    test_layer first = layer_with_data(producer);
    test_layer second = layer_with_data(notation);
    FOR_EACH_ISA(isa) {
        check_pair(&first, second, (rig_options){.isa = isa, .side = AGAINST_FRONT});
        check_pair(&first, second, (rig_options){.isa = isa, .side = AGAINST_BACK});
    }
    layer_free(&first);
    layer_free(&second);
    clear_context();
}

static void filled_frame_equals_fused_padding(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"conv in=2,21,3 out=10 kernel=3 pad=1 act=relu",
         "conv in=2,21,10 out=7 kernel=4 dilation=2 pad=causal"},
        {"conv in=2,9,11,3 out=19 kernel=3 pad=1",
         "conv in=2,9,11,19 out=17 kernel=3,4 stride=2,1 pad=same"},
        {"maxpool in=1,8,6,9 kernel=2 stride=2",
         "conv in=1,4,3,9 out=9 groups=9 kernel=3 pad=9:2,1:8"},
        {"conv in=1,4,5,6,5 out=5 groups=5 kernel=3 pad=1",
         "avgpool in=1,4,5,6,5 kernel=3 stride=1 pad=1:0,2:1,0:2"},
    };
    for (size_t pair = 0; pair < COUNT_OF(pairs); pair++)
        for (size_t border = 0; border < COUNT_OF(borders); border++)
            check_pair_everywhere(pairs[pair][0], pairs[pair][1], borders[border]);
}

static void each_axis_has_its_own_border(void **state) {
    (void)state;
    static const char *const mixed[] = {"zero,circular", "reflect,zero", "symmetric,replicate",
                                        "circular,constant value=2"};
    for (size_t i = 0; i < COUNT_OF(mixed); i++)
        check_pair_everywhere("conv in=1,5,7,2 out=6 kernel=1",
                              "conv in=1,5,7,6 out=4 kernel=3 pad=2:1,3:2", mixed[i]);
}

// `before` and `after` are the whole buffer, of one channel.
static void require_frame(const char *notation, const double *before, const double *after) {
    set_context("%s", notation);
    const test_layer layer = layer_parse(notation);
    padded_buffer buffer = padded_buffer_new(&layer, AGAINST_BACK);
    array values = array_new(shape_elements(layer.desc.rank, &buffer.whole.shape));
    memcpy(values.at, before, values.count * sizeof *before);
    view_write(&buffer.whole, values);
    array_free(&values);
    REQUIRE_OK(padfuse_fill_frame(&layer.desc, &layer.input_shape, &buffer.whole.strides,
                                  buffer.interior));
    values = view_read(&buffer.whole);
    for (size_t i = 0; i < values.count; i++)
        REQUIRE(values.at[i] == after[i], "element %zu is %g, not %g", i, values.at[i], after[i]);
    array_free(&values);
    view_free(&buffer.whole, "padded buffer");
    clear_context();
}

static void ignore_border_leaves_its_frame(void **state) {
    (void)state;
    require_frame("maxpool in=1,1,2,1 kernel=1 stride=1 pad=1:0,1:1 border=ignore,replicate",
                  (double[]){9, 9, 9, 9, 9, 1, 2, 9}, (double[]){9, 9, 9, 9, 1, 1, 2, 2});
}

static void negative_pad_has_no_frame(void **state) {
    (void)state;
    require_frame("conv in=1,3,1 out=1 kernel=1 pad=-1:2 border=circular",
                  (double[]){1, 2, 3, 9, 9}, (double[]){1, 2, 3, 1, 2});
}

static void eight_bit_fills_start_from_the_zero_point(void **state) {
    (void)state;
    require_frame("conv in=1,2,1 out=1 kernel=1 pad=1 type=u8 in_quant=1:131 out_quant=1:0",
                  (double[]){9, 1, 2, 9}, (double[]){131, 1, 2, 131});
    require_frame("conv in=1,2,1 out=1 kernel=1 pad=1 border=constant value=-20 type=s8 "
                  "in_quant=1:-7 out_quant=1:0",
                  (double[]){9, 1, 2, 9}, (double[]){-27, 1, 2, -27});
}

static void strides_without_room_for_the_frame_are_refused(void **state) {
    (void)state;
    const test_layer layer = layer_parse("conv in=1,2,2,1 out=1 kernel=3 pad=1");
    const padfuse_strides strides = {.batch = 16, .axis = {3, 1}};
    float buffer[16];
    write_canaries((unsigned char *)buffer, sizeof buffer);
    REQUIRE_REFUSED(padfuse_fill_frame(&layer.desc, &layer.input_shape, &strides, buffer + 4),
                    PADFUSE_INVALID, "strides");
    assert_true(holds_canaries((unsigned char *)buffer, sizeof buffer));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(filled_frame_equals_fused_padding),
        TEST(each_axis_has_its_own_border),
        TEST(ignore_border_leaves_its_frame),
        TEST(negative_pad_has_no_frame),
        TEST(eight_bit_fills_start_from_the_zero_point),
        TEST(strides_without_room_for_the_frame_are_refused),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
