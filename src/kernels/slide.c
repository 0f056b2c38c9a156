// Depthwise convolution: a line of outputs by one vector of channels.
#include "kernels/store.h"

#define MAX_WIDTH 7

// How the lanes of a vector find their input channels.
typedef enum { WHOLE, PARTIAL, SPREAD } lane_mode;

typedef struct {
    size_t shift; // added to each input address
    size_t count; // input channels to read, unless WHOLE
    vec_order order;
} lane_source;

PF_INLINE vec load_lanes(pf_address input, lane_mode mode, const lane_source *source) {
    const vec x = vec_load_some(floats_at(input + source->shift), mode != WHOLE, source->count);
    return mode == SPREAD ? vec_reorder(x, source->order) : x;
}

PF_INLINE void add_segment(vec *sums, const pf_address *inputs, const char *weights,
                           size_t tap_step, lane_mode mode, const lane_source *source, int pixels,
                           int width, int stride) {
    vec w[MAX_WIDTH];
    PF_UNROLLED (j, width)
        w[j] = vec_load((const float *)(weights + j * tap_step));
    PF_UNROLLED (i, (pixels - 1) * stride + width) {
        if (i % stride >= width)
            continue;
        vec x = load_lanes(inputs[i], mode, source);
        if (width > 1)
            x = vec_in_register(x);
        PF_UNROLLED (j, width)
            if (i >= j && (i - j) % stride == 0 && (i - j) / stride < pixels)
                sums[(i - j) / stride] = vec_fma(x, w[j], sums[(i - j) / stride]);
    }
}

PF_INLINE store_window window_of(const pf_slide_job *job, const pf_slide_tile *tile, size_t turn,
                                 size_t channel, size_t channels) {
    return (store_window){&tile->to, turn * job->step.output + channel * sizeof(float),
                          turn * job->step.residual + channel * sizeof(float), tile->pixels,
                          channels};
}

// Channel tails and multipliers go a tap at a time, so that one body serves every width.
PF_INLINE void slide_by_taps(const pf_slide_job *job, const pf_slide_tile *tile, size_t turn,
                             size_t channel, size_t width, lane_mode mode, int pixels, int stride) {
    const size_t lanes = smaller(tile->channels - channel, VEC_LANES);
    lane_source source = {.shift = turn * job->step.input + channel * sizeof(float),
                          .count = lanes};
    if (mode == SPREAD) {
        const size_t first = channel / job->multiplier;
        size_t phase = channel % job->multiplier;
        int32_t order[VEC_LANES] = {0};
        for (size_t lane = 1; lane < lanes; lane++) {
            phase = phase + 1 == job->multiplier ? 0 : phase + 1;
            order[lane] = order[lane - 1] + (phase == 0);
        }
        source = (lane_source){turn * job->step.input + first * sizeof(float),
                               (size_t)order[lanes - 1] + 1, vec_make_order(order)};
    }
    const char *packed = job->weights + channel / VEC_LANES * job->vector_size;
    vec sums[PF_TILE];
    PF_UNROLLED (p, pixels)
        sums[p] = vec_load((const float *)packed);
    for (size_t i = 0; i < tile->wide_count + tile->single_count; i++) {
        const bool wide = i < tile->wide_count;
        const pf_segment *segment = wide ? &tile->wide[i] : &tile->single[i - tile->wide_count];
        const size_t taps = wide ? width : 1;
        PF_ROLLED
        for (size_t j = 0; j < taps; j++)
            add_segment(sums, segment->inputs + j, packed + segment->weights + j * job->tap_step, 0,
                        mode, &source, pixels, 1, stride);
    }
    store_tile(job->epilogue, sums, pixels, 1, window_of(job, tile, turn, channel, lanes));
}

PF_INLINE void slide_rest(const pf_slide_job *job, const pf_slide_tile *tile, size_t first,
                          size_t width, int pixels, int stride) {
    const size_t end = smaller(job->end_channel, tile->channels);
    for (size_t turn = 0; turn < tile->repeat; turn++)
        for (size_t channel = first; channel < end; channel += VEC_LANES)
            if (job->multiplier == 1)
                slide_by_taps(job, tile, turn, channel, width, PARTIAL, pixels, stride);
            else
                slide_by_taps(job, tile, turn, channel, width, SPREAD, pixels, stride);
}

// Returns the first channel that is left.
PF_INLINE size_t slide_whole(const pf_slide_job *job, const pf_slide_tile *tile, int pixels,
                             int width, int stride) {
    const size_t first = job->first_channel;
    const size_t end = smaller(job->end_channel, tile->channels) / VEC_LANES * VEC_LANES;
    if (job->multiplier != 1 || end <= first)
        return first;
    for (size_t turn = 0; turn < tile->repeat; turn++) {
        const char *packed = job->weights + first / VEC_LANES * job->vector_size;
        for (size_t channel = first; channel < end; channel += VEC_LANES) {
            const lane_source source = {.shift = turn * job->step.input + channel * sizeof(float)};
            vec sums[PF_TILE];
            PF_UNROLLED (p, pixels)
                sums[p] = vec_load((const float *)packed);
            PF_ROLLED
            for (const pf_segment *s = tile->wide; s != tile->wide + tile->wide_count; s++)
                add_segment(sums, s->inputs, packed + s->weights, job->tap_step, WHOLE, &source,
                            pixels, width, stride);
            PF_ROLLED
            for (const pf_segment *s = tile->single; s != tile->single + tile->single_count; s++)
                add_segment(sums, s->inputs, packed + s->weights, 0, WHOLE, &source, pixels, 1,
                            stride);
            store_tile(job->epilogue, sums, pixels, 1,
                       window_of(job, tile, turn, channel, VEC_LANES));
            packed += job->vector_size;
        }
    }
    return end;
}

#define DEFINE_WIDTH(pixels, stride, width)                                                        \
    static void slide_##pixels##x##width##s##stride(const pf_slide_job *job,                       \
                                                    const pf_slide_tile *tile) {                   \
        const size_t rest = slide_whole(job, tile, pixels, width, stride);                         \
        if (rest < smaller(job->end_channel, tile->channels))                                      \
            rest_##pixels##s##stride(job, tile, rest, width);                                      \
    }
#define DEFINE_LINE(pixels, stride)                                                                \
    PF_NOINLINE void rest_##pixels##s##stride(const pf_slide_job *job, const pf_slide_tile *tile,  \
                                              size_t first, size_t width) {                        \
        slide_rest(job, tile, first, width, pixels, stride);                                       \
    }                                                                                              \
    PF_SLIDE_WIDTHS(DEFINE_WIDTH, pixels, stride)
PF_SLIDE_LINES(DEFINE_LINE)

#define LIST_WIDTH(pixels, stride, width)                                                          \
    {pixels, width, stride, slide_##pixels##x##width##s##stride},
#define LIST_LINE(pixels, stride) PF_SLIDE_WIDTHS(LIST_WIDTH, pixels, stride)
const pf_slide_kernel PF_NAME(slide)[] = {PF_SLIDE_LINES(LIST_LINE){0}};
