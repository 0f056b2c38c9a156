// Transposed convolution is the adjoint of convolution: <conv(x), y> = <x, deconv(y)>. Both sides
// come from the library, so a misreading that it shares with the reference cannot pass.
#include <math.h>

#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/rig.h"

static const char *const convolutions[] = {
    "conv in=2,23,5 out=7 kernel=4 stride=3 pad=2:0",
    "conv in=1,40,9 out=6 groups=3 kernel=5 stride=4 dilation=2 pad=1:3",
    "conv in=1,21,4 out=3 kernel=2 stride=5 pad=-1:2",
    "conv in=1,9,10,3 out=17 kernel=3 pad=1",
    "conv in=1,12,13,11 out=11 groups=11 kernel=3,4 stride=2 pad=0:1,2:1",
    "conv in=1,11,14,4 out=12 groups=4 kernel=3 stride=2,3 dilation=3,2 pad=2",
    "conv in=1,24,24,32 out=32 kernel=4 stride=2 pad=1",
    "conv in=2,5,8,7,6 out=4 groups=2 kernel=2,3,4 stride=2,1,3 dilation=1,2,1 pad=1,0:2,2:1",
};

// Small whole numbers keep every direct sum exact.
static void draw_whole_numbers(array values, rng *random) {
    for (size_t i = 0; i < values.count; i++)
        values.at[i] = (double)rng_between(random, -7, 7);
}

static array swap_channel_axes(const test_layer *forward) {
    const padfuse_desc *desc = &forward->desc;
    const size_t ins = (size_t)(desc->in_channels / desc->groups);
    const size_t outs = (size_t)(desc->out_channels / desc->groups);
    const size_t taps = kernel_taps(desc);
    array swapped = array_new(forward->weights.count);
    for (size_t i = 0; i < swapped.count; i++) {
        const size_t filter = i / ins / taps;
        const size_t channel = filter / outs * ins + i % ins;
        swapped.at[(channel * taps + i / ins % taps) * outs + filter % outs] =
            forward->weights.at[i];
    }
    return swapped;
}

static test_layer adjoint_of(const test_layer *forward, rng *random) {
    padfuse_geometry geometry;
    REQUIRE_OK(padfuse_resolve(&forward->desc, &forward->input_shape, &geometry));
    test_layer back = {.desc = forward->desc, .input_shape = geometry.output};
    padfuse_desc *desc = &back.desc;
    desc->kind = PADFUSE_DECONV;
    desc->in_channels = forward->desc.out_channels;
    desc->out_channels = forward->desc.in_channels;
    desc->input_hint = geometry.output;
    // Output padding restores the inputs that the stride left over.
    for (int axis = 0; axis < desc->rank; axis++) {
        const int64_t extent = (desc->kernel[axis] - 1) * desc->dilation[axis] + 1;
        const int64_t padded =
            forward->input_shape.size[axis] + desc->pad_before[axis] + desc->pad_after[axis];
        desc->extra[axis] = (padded - extent) % desc->stride[axis];
    }
    back.weights = swap_channel_axes(forward);
    back.input = array_new(shape_elements(desc->rank, &back.input_shape));
    draw_whole_numbers(back.input, random);
    return back;
}

// Rounding removes a fast algorithm's error, as the true outputs are whole.
static double output_times(const test_layer *layer, const test_layer *other, padfuse_isa isa) {
    layer_result result = run_layer(layer, (rig_options){.isa = isa});
    require_same_shape(layer->desc.rank, &result.shape, &other->input_shape);
    double product = 0;
    for (size_t i = 0; i < result.values.count; i++)
        product += round(result.values.at[i]) * other->input.at[i];
    result_free(&result);
    return product;
}

static void inner_products_are_equal(void **state) {
    (void)state;
    rng random = {1};
    for (size_t i = 0; i < COUNT_OF(convolutions); i++) {
        set_context("%s", convolutions[i]);
        test_layer forward = layer_with_data(convolutions[i]);
        array_free(&forward.bias);
        draw_whole_numbers(forward.input, &random);
        draw_whole_numbers(forward.weights, &random);
        test_layer back = adjoint_of(&forward, &random);
        FOR_EACH_ISA(isa) {
            const double left = output_times(&forward, &back, isa);
            const double right = output_times(&back, &forward, isa);
            REQUIRE(left == right && left != 0, "the products are %.0f and %.0f", left, right);
        }
        layer_free(&back);
        layer_free(&forward);
    }
    clear_context();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(inner_products_are_equal),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
