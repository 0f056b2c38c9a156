// The reference for one output at a time, which needs no padded copy.
#include <inttypes.h>
#include <math.h>

#include "../support/compare.h"
#include "../support/reference.h"
#include "large.h"

enum { RANDOM_PIXELS = 2000, AROUND = 2 };

void *random_tensor(padfuse_type type, size_t elements) {
    rng random = {1};
    if (type == PADFUSE_F32) {
        float *values = allocate(elements, sizeof *values);
        for (size_t i = 0; i < elements; i++)
            values[i] = rng_float(&random, -1, 1);
        return values;
    }
    uint64_t *words = allocate(elements / sizeof *words + 1, sizeof *words);
    for (size_t i = 0; i <= elements / sizeof *words; i++)
        words[i] = rng_next(&random);
    return words;
}

static double element_at(padfuse_type type, const void *tensor, size_t index) {
    if (type == PADFUSE_F32)
        return ((const float *)tensor)[index];
    return type == PADFUSE_S8 ? ((const int8_t *)tensor)[index] : ((const uint8_t *)tensor)[index];
}

typedef struct {
    const test_layer *layer;
    const layer_tensors *tensors;
    padfuse_geometry geometry;
    size_t checked;
} sampler;

// The input pixel that a tap of an output reads, or SOURCE_FILL or SOURCE_SKIPPED.
static int64_t source_of(const sampler *s, int64_t pixel, int64_t tap) {
    const padfuse_desc *desc = &s->layer->desc;
    int64_t source = 0;
    int64_t pixels_inside = 1;
    bool filled = false;
    for (int axis = desc->rank - 1; axis >= 0; axis--) {
        const int64_t size = s->layer->input_shape.size[axis];
        const int64_t output = pixel % s->geometry.output.size[axis];
        const int64_t shift =
            tap % desc->kernel[axis] * desc->dilation[axis] - s->geometry.pad_before[axis];
        int64_t along = SOURCE_SKIPPED;
        if (desc->kind != PADFUSE_DECONV)
            along = reference_source(desc->border[axis], size, output * desc->stride[axis] + shift);
        else if ((output - shift) % desc->stride[axis] == 0)
            along = reference_source(PADFUSE_BORDER_IGNORE, size,
                                     (output - shift) / desc->stride[axis]);
        if (along == SOURCE_SKIPPED)
            return SOURCE_SKIPPED;
        filled |= along == SOURCE_FILL;
        source += along * pixels_inside;
        pixels_inside *= size;
        pixel /= s->geometry.output.size[axis];
        tap /= desc->kernel[axis];
    }
    return filled ? SOURCE_FILL : source;
}

// Before the activation or requantisation. Pools are maxima, or averages in float32.
static double sum_of(const sampler *s, int64_t pixel, int64_t channel, double *index) {
    const test_layer *layer = s->layer;
    const padfuse_desc *desc = &layer->desc;
    const bool convolves = is_convolution(desc);
    const int64_t taps = (int64_t)kernel_taps(desc);
    const int64_t inputs = convolves ? desc->in_channels / desc->groups : 1;
    const int64_t first =
        convolves ? channel / (desc->out_channels / desc->groups) * inputs : channel;
    const double zero = desc->in_quant.zero_point;
    double sum = convolves ? layer->bias.at[channel] : 0;
    double largest = -INFINITY;
    double count = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t source = source_of(s, pixel, tap);
        for (int64_t i = 0; i < inputs && source != SOURCE_SKIPPED; i++) {
            const size_t at = (size_t)(source * layer->input_shape.channels + first + i);
            const double x = source == SOURCE_FILL ? desc->border_value + zero
                                                   : element_at(desc->type, s->tensors->input, at);
            sum +=
                convolves ? (x - zero) * layer->weights.at[(channel * taps + tap) * inputs + i] : x;
            count++;
            if (x > largest) {
                largest = x;
                *index = (double)source;
            }
        }
    }
    if (desc->kind == PADFUSE_MAXPOOL)
        return largest;
    return convolves ? sum : sum / fmax(count, 1);
}

static void check_pixel(sampler *s, int64_t pixel) {
    const padfuse_desc *desc = &s->layer->desc;
    const size_t channels = (size_t)s->geometry.output.channels;
    const size_t first = (size_t)pixel * channels;
    layer_result expected = {{1, {1}, (int64_t)channels}, array_new(channels), {0}};
    layer_result actual = {expected.shape, array_new(channels), {0}};
    set_context_detail("output pixel %" PRId64, pixel);
    for (size_t c = 0; c < channels; c++) {
        double index = -1;
        expected.values.at[c] = sum_of(s, pixel, (int64_t)c, &index);
        actual.values.at[c] = element_at(desc->type, s->tensors->output, first + c);
        REQUIRE(!s->tensors->indices || s->tensors->indices[first + c] == (int64_t)index,
                "an index is not %.0f", index);
    }
    reference_finish(s->layer, &expected);
    require_close(1, &actual, &expected, notation_tolerance(s->layer, &expected));
    result_free(&expected);
    result_free(&actual);
    s->checked += channels;
}

// Those of the output's pixels near this one, in its row and the rows above and below.
static void check_around(sampler *s, int64_t pixel) {
    const int rank = s->layer->desc.rank;
    const int64_t pixels = (int64_t)shape_pixels(rank, &s->geometry.output);
    for (int64_t y = -AROUND; y <= AROUND; y++)
        for (int64_t x = -AROUND; x <= AROUND; x++) {
            const int64_t near = pixel + y * s->geometry.output.size[rank - 1] + x;
            if (near >= 0 && near < pixels)
                check_pixel(s, near);
        }
}

// The output pixel whose first tap is nearest to an input pixel.
static int64_t output_near(const sampler *s, int64_t pixel) {
    const padfuse_desc *desc = &s->layer->desc;
    int64_t output = 0;
    int64_t pixels_inside = 1;
    for (int axis = desc->rank - 1; axis >= 0; axis--) {
        const int64_t along = pixel % s->layer->input_shape.size[axis];
        const int64_t before = s->geometry.pad_before[axis];
        output +=
            pixels_inside * (desc->kind == PADFUSE_DECONV ? along * desc->stride[axis] - before
                                                          : (along + before) / desc->stride[axis]);
        pixels_inside *= s->geometry.output.size[axis];
        pixel /= s->layer->input_shape.size[axis];
    }
    return output;
}

size_t check_samples(const test_layer *layer, const layer_tensors *tensors) {
    const int rank = layer->desc.rank;
    sampler s = {.layer = layer, .tensors = tensors};
    REQUIRE(layer->input_shape.batch == 1, "only one image is sampled");
    REQUIRE(reference_geometry(&layer->desc, &layer->input_shape, &s.geometry), "no output");
    const int64_t last_input = (int64_t)shape_pixels(rank, &layer->input_shape) - 1;
    const int64_t last_output = (int64_t)shape_pixels(rank, &s.geometry.output) - 1;
    // A global pool has one pixel, which takes a pass over the whole input to check.
    if (last_output == 0) {
        check_pixel(&s, 0);
        return s.checked;
    }
    check_around(&s, 0);
    check_around(&s, last_output);
    check_around(&s, output_near(&s, 0));
    check_around(&s, output_near(&s, last_input));
    // From 2^28 elements on, since an index has 8 bytes.
    for (int64_t mark = INT64_C(1) << 28; mark <= INT64_C(1) << 32; mark *= 2) {
        check_around(&s, mark / s.geometry.output.channels);
        if (mark / layer->input_shape.channels <= last_input)
            check_around(&s, output_near(&s, mark / layer->input_shape.channels));
    }
    rng random = {2};
    for (int i = 0; i < RANDOM_PIXELS; i++)
        check_pixel(&s, rng_between(&random, 0, last_output));
    return s.checked;
}
