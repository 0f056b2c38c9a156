// Element-wise arithmetic, moments and resampling, with vectors along the channels.
#include "kernels/body.h"
#include "network/kernels/contract.h"

PF_INLINE int operand_count(pf_arithmetic arithmetic) {
    return arithmetic == PF_COPY ? 1 : arithmetic == PF_AFFINE ? 3 : 2;
}

PF_INLINE vec combine(pf_arithmetic arithmetic, const vec *x) {
    switch (arithmetic) {
    case PF_ADD: return vec_add(x[0], x[1]);
    case PF_SUBTRACT: return vec_sub(x[0], x[1]);
    case PF_MULTIPLY: return vec_mul(x[0], x[1]);
    case PF_DIVIDE: return vec_div(x[0], x[1]);
    case PF_PRELU: return vec_select(vec_less(x[0], vec_zero()), vec_mul(x[0], x[1]), x[0]);
    case PF_AFFINE: return vec_fma(x[0], x[1], x[2]);
    default: return x[0];
    }
}

// Where the operands of one pixel are. A single value is read from a vector of copies, and its mask
// of 0 keeps it there.
typedef struct {
    pf_address from[3], to;
    size_t masks[3];
    vec min, max;
} pixel_operands;

PF_INLINE void combine_vector(pf_arithmetic arithmetic, const pixel_operands *pixel, size_t offset,
                              bool partial, size_t count) {
    vec x[3];
    PF_UNROLLED (i, operand_count(arithmetic))
        x[i] =
            vec_load_some(floats_at(pixel->from[i] + (offset & pixel->masks[i])), partial, count);
    const vec result = vec_at_most(vec_at_least(combine(arithmetic, x), pixel->min), pixel->max);
    vec_store_some(floats_at(pixel->to + offset), result, partial, count);
}

PF_INLINE void elementwise(const pf_elementwise_job *given, pf_arithmetic arithmetic) {
    const pf_elementwise_job job = *given;
    const size_t tail = job.channels % VEC_LANES;
    const size_t whole = (job.channels - tail) * sizeof(float);
    float copies[3][VEC_LANES];
    pixel_operands pixel = {.min = vec_splat(job.min), .max = vec_splat(job.max)};
    for (size_t p = 0; p < job.pixels; p++) {
        PF_UNROLLED (i, operand_count(arithmetic)) {
            pixel.from[i] = job.operands[i].first + p * job.operands[i].step;
            pixel.masks[i] = job.operands[i].is_single ? 0 : SIZE_MAX;
            if (job.operands[i].is_single) {
                vec_store(copies[i], vec_broadcast(floats_at(pixel.from[i])));
                pixel.from[i] = (pf_address)copies[i];
            }
        }
        pixel.to = job.output + p * job.output_step;
        PF_ROLLED
        for (size_t offset = 0; offset < whole; offset += VEC_BYTES)
            combine_vector(arithmetic, &pixel, offset, false, 0);
        if (tail != 0)
            combine_vector(arithmetic, &pixel, whole, true, tail);
    }
}

// clang-format off
static void elementwise_copy(const pf_elementwise_job *job) { elementwise(job, PF_COPY); }
static void elementwise_add(const pf_elementwise_job *job) { elementwise(job, PF_ADD); }
static void elementwise_subtract(const pf_elementwise_job *job) { elementwise(job, PF_SUBTRACT); }
static void elementwise_multiply(const pf_elementwise_job *job) { elementwise(job, PF_MULTIPLY); }
static void elementwise_divide(const pf_elementwise_job *job) { elementwise(job, PF_DIVIDE); }
static void elementwise_prelu(const pf_elementwise_job *job) { elementwise(job, PF_PRELU); }
static void elementwise_affine(const pf_elementwise_job *job) { elementwise(job, PF_AFFINE); }
// clang-format on

PF_INLINE void add_moments(const pf_moments_job *job, pf_address input, int pixels, size_t channel,
                           bool partial) {
    const vec pivot = vec_load(job->pivots + channel);
    vec sum = vec_load(job->sums + channel);
    vec squares = vec_load(job->squares + channel);
    PF_UNROLLED (p, pixels) {
        const float *from = floats_at(input + p * job->step) + channel;
        const vec difference =
            vec_sub(vec_load_some(from, partial, job->channels - channel), pivot);
        sum = vec_add(sum, difference);
        squares = vec_fma(difference, difference, squares);
    }
    vec_store(job->sums + channel, sum);
    vec_store(job->squares + channel, squares);
}

// A few pixels at a time go through all their channels, which keeps to the order of the addresses.
PF_INLINE void add_pixels(const pf_moments_job *job, size_t first, int pixels) {
    const pf_address input = job->input + first * job->step;
    size_t channel = 0;
    PF_ROLLED
    for (; channel + VEC_LANES <= job->channels; channel += VEC_LANES)
        add_moments(job, input, pixels, channel, false);
    if (channel < job->channels)
        add_moments(job, input, pixels, channel, true);
}

static void moments(const pf_moments_job *given) {
    const pf_moments_job job = *given;
    size_t pixel = 0;
    for (; pixel + 4 <= job.pixels; pixel += 4)
        add_pixels(&job, pixel, 4);
    for (; pixel < job.pixels; pixel++)
        add_pixels(&job, pixel, 1);
}

// One output pixel's inputs.
typedef struct {
    pf_address from[2 * PF_MOST_LINES], to;
    vec weights[2 * PF_MOST_LINES];
} blend;

PF_INLINE void blend_vector(const blend *b, int lines, size_t offset, bool partial, size_t count) {
    vec sum = vec_load_some(floats_at(b->from[0] + offset), partial, count);
    if (lines != 0) {
        sum = vec_mul(sum, b->weights[0]);
        PF_UNROLLED (i, 2 * lines - 1)
            sum = vec_fma(vec_load_some(floats_at(b->from[i + 1] + offset), partial, count),
                          b->weights[i + 1], sum);
    }
    vec_store_some(floats_at(b->to + offset), sum, partial, count);
}

PF_INLINE void resample_lines(const pf_resample_job *job, int lines) {
    const size_t size = job->channels * sizeof(float);
    for (size_t p = 0; p < job->pixels; p++) {
        const pf_neighbours *near = &job->neighbours[p];
        blend b;
        b.to = job->output + p * job->output_step;
        b.from[0] = job->lines[0] + near->offsets[0];
        PF_UNROLLED (i, 2 * lines) {
            b.from[i] = job->lines[i / 2] + near->offsets[i % 2];
            b.weights[i] = vec_splat(job->weights[i / 2] * near->weights[i % 2]);
        }
        if (size < VEC_BYTES) {
            blend_vector(&b, lines, 0, true, job->channels);
            continue;
        }
        // The last vector may overlap the one before.
        PF_ROLLED
        for (size_t offset = 0; offset < size; offset += VEC_BYTES)
            blend_vector(&b, lines, smaller(offset, size - VEC_BYTES), false, 0);
    }
}

static void resample(const pf_resample_job *given) {
    const pf_resample_job job = *given;
    switch (job.line_count) {
    case 0: resample_lines(&job, 0); break;
    case 1: resample_lines(&job, 1); break;
    case 2: resample_lines(&job, 2); break;
    default: resample_lines(&job, PF_MOST_LINES); break;
    }
}

const pf_network_kernels PF_NAME(network) = {
    PF_ISA,
    {elementwise_copy, elementwise_add, elementwise_subtract, elementwise_multiply,
     elementwise_divide, elementwise_prelu, elementwise_affine},
    moments,
    resample};
