// Depthwise convolution: a line of outputs by one vector of channels.
#include "methods/depthwise/contract.h"
#include "methods/depthwise/kernels/lanes.h"

#define MAX_WIDTH 7
#define MAX_LINE_VECTORS 2

// Short lines take two vectors at a time: enough sums to hide latency, and on x86 whole cache
// lines.
#define LINE_VECTORS(pixels) ((pixels) <= 4 ? 2 : 1)

// Every field is a constant.
typedef struct {
    int pixels, width, stride, vectors;
    bool evenly_spaced;
    int lead, trail; // zeros at the ends of a segment, which are left out
} line_shape;

PF_INLINE void add_taps(vec *sums, const pf_address *inputs, pf_address first, const char *weights,
                        size_t tap_step, lane_mode mode, const lane_source *source,
                        line_shape shape) {
    // Bytes need two constants too. Weights that then find no register are loaded for each use.
    const int spare = VEC_REGISTERS - shape.pixels * shape.vectors - 3;
    const int held = shape.width >= spare && ELEMENT_SIZE == 1 ? spare - 2 : shape.width;
    vec w[MAX_WIDTH] = {0};
    const int count = (shape.pixels - 1) * shape.stride + shape.width - shape.lead - shape.trail;
    pf_address next = first + source->shift;
    PF_UNROLLED (n, count) {
        // Three inputs to an increment suits x86's addressing, and costs others nothing.
        if (shape.evenly_spaced && n % 3 == 0)
            next = opaque(n == 0 ? next : next + 3 * source->step);
        // Else GCC converts more bytes ahead than there are registers for.
        if (ELEMENT_SIZE == 1 && shape.width == MAX_WIDTH && n == count / 2)
            keep_order();
        const int i = n + shape.lead;
        if (i % shape.stride >= shape.width)
            continue;
        const pf_address input =
            shape.evenly_spaced ? next + n % 3 * source->step : inputs[i] + source->shift;
        vec x = load_lanes(input, mode, source);
        if (mode == SPREAD)
            x = vec_reorder(x, source->order);
        PF_UNROLLED (j, shape.width) {
            const int output = (i - j) / shape.stride;
            if (i < j || (i - j) % shape.stride != 0 || output >= shape.pixels)
                continue;
            // None before its first use: the widest kernels have no register to spare.
            if (j >= held)
                w[j] = vec_load(floats_at(fresh((pf_address)weights) + j * tap_step));
            else if (output == 0 || n < shape.stride)
                w[j] = vec_load((const float *)(weights + j * tap_step));
            sums[output] = vec_accumulate(sums[output], x, w[j]);
        }
    }
}

PF_INLINE pf_steps shift_at(const pf_depthwise_job *job, size_t turn) {
    return (pf_steps){job->shift.input + turn * job->step.input,
                      job->shift.output + turn * job->step.output,
                      job->shift.residual + turn * job->step.residual};
}

PF_INLINE lane_source spread_lanes(size_t channel, size_t lanes, size_t multiplier) {
    size_t phase = channel % multiplier;
    int32_t order[VEC_LANES] = {0};
    int32_t last = 0;
    for (size_t lane = 1; lane < lanes; lane++) {
        phase = phase + 1 == multiplier ? 0 : phase + 1;
        last += phase == 0;
        order[lane] = last;
    }
    return (lane_source){.shift = channel / multiplier * ELEMENT_SIZE,
                         .count = (size_t)last + 1,
                         .order = vec_make_order(order)};
}

// Channel tails and multipliers go a tap at a time, so that one body serves every width.
PF_INLINE void convolve_by_taps(const pf_depthwise_job *job, const pf_depthwise_tile *tile,
                                size_t channel, size_t width, lane_mode mode, lane_source first,
                                line_shape shape) {
    const size_t offset = channel * ELEMENT_SIZE;
    const char *packed = job->weights + channel / VEC_LANES * job->vector_size;
    for (size_t turn = 0; turn < tile->repeat; turn++) {
        const pf_steps shift = shift_at(job, turn);
        lane_source source = first;
        source.shift += shift.input;
        vec sums[PF_TILE];
        PF_UNROLLED (p, shape.pixels)
            sums[p] = first_sum(packed);
        for (size_t i = 0; i < tile->wide_count + tile->single_count; i++) {
            const bool wide = i < tile->wide_count;
            const pf_segment *s = wide ? &tile->wide[i] : &tile->single[i - tile->wide_count];
            const size_t taps = wide ? width : 1;
            PF_ROLLED
            for (size_t j = 0; j < taps; j++)
                add_taps(sums, s->inputs + j, 0, packed + s->weights + j * job->tap_step, 0, mode,
                         &source, shape);
        }
        store_line(job->epilogue, sums, packed, shape.pixels,
                   (store_window){&tile->to, shift.output + offset, shift.residual + offset,
                                  tile->pixels, channel,
                                  smaller(tile->channels - channel, VEC_LANES), NULL});
    }
}

PF_INLINE void convolve_from(const pf_depthwise_job *job, const pf_depthwise_tile *tile,
                             size_t channel, size_t width, lane_mode mode, lane_source source,
                             line_shape shape) {
    const byte_reader reader = reader_of(job->epilogue);
    source.reader = &reader;
    if (ELEMENT_SIZE == 1 && source.count >= 4) {
        source.four = true;
        convolve_by_taps(job, tile, channel, width, mode, source, shape);
    } else {
        convolve_by_taps(job, tile, channel, width, mode, source, shape);
    }
}

PF_INLINE void convolve_rest(const pf_depthwise_job *job, const pf_depthwise_tile *tile,
                             size_t first, size_t width, line_shape shape) {
    const size_t end = smaller(job->end_channel, tile->channels);
    for (size_t channel = first; channel < end; channel += VEC_LANES) {
        const size_t lanes = smaller(tile->channels - channel, VEC_LANES);
        if (job->multiplier == 1)
            convolve_from(job, tile, channel, width, PARTIAL,
                          (lane_source){.shift = channel * ELEMENT_SIZE, .count = lanes}, shape);
        else
            convolve_from(job, tile, channel, width, SPREAD,
                          spread_lanes(channel, lanes, job->multiplier), shape);
    }
}

// One vector of channels.
typedef struct {
    size_t offset;
    const char *packed;
    const byte_reader *reader;
} channel_vector;

PF_INLINE void add_segment(vec *sums, const pf_segment *s, const pf_depthwise_job *job,
                           size_t shift, const channel_vector *at, line_shape shape) {
    PF_UNROLLED (v, shape.vectors) {
        // Else GCC keeps one vector's addresses for the next, or loads the next one's too early.
        if (v > 0)
            keep_order();
        const lane_source source = {
            .shift = shift + at[v].offset, .step = job->along.input, .reader = at[v].reader};
        add_taps(sums + (size_t)v * PF_TILE, s->inputs, s->first, at[v].packed + s->weights,
                 job->tap_step, WHOLE, &source, shape);
    }
}

PF_INLINE void add_segments(vec *sums, const pf_segment *s, size_t count,
                            const pf_depthwise_job *job, size_t shift, const channel_vector *at,
                            line_shape shape) {
    const pf_segment *const end = s + count;
    PF_ROLLED
    for (; s != end; s++)
        add_segment(sums, s, job, shift, at, shape);
}

PF_INLINE void convolve_vectors(const pf_depthwise_job *job, const pf_depthwise_tile *tile,
                                pf_steps shift, const channel_vector *at, line_shape shape) {
    vec sums[MAX_LINE_VECTORS * PF_TILE];
    PF_UNROLLED (v, shape.vectors)
        PF_UNROLLED (p, shape.pixels)
            sums[v * PF_TILE + p] = first_sum(at[v].packed);
    add_segments(sums, tile->wide, tile->wide_count, job, shift.input, at, shape);
    if (shape.width > 1 && shape.lead + shape.trail == 0 &&
        __builtin_expect(tile->single_count != 0, 0)) {
        line_shape single = shape;
        single.width = 1;
        add_segments(sums, tile->single, tile->single_count, job, shift.input, at, single);
    }
    PF_UNROLLED (v, shape.vectors)
        if (v == 0 || at[v].offset != at[0].offset)
            store_line(job->epilogue, sums + (size_t)v * PF_TILE, at[v].packed, shape.pixels,
                       (store_window){&tile->to, shift.output + at[v].offset,
                                      shift.residual + at[v].offset, tile->pixels,
                                      at[v].offset / ELEMENT_SIZE, VEC_LANES,
                                      shape.evenly_spaced ? &job->along : NULL});
}

// Returns the first channel that is left.
PF_INLINE size_t convolve_whole(const pf_depthwise_job *job, const pf_depthwise_tile *tile,
                                line_shape shape) {
    const size_t first = job->first_channel;
    size_t end = smaller(job->end_channel, tile->channels);
    if (job->overlap == 0)
        end -= end % VEC_LANES;
    if (job->multiplier != 1 || end <= first)
        return first;
    const size_t last_index = (end - 1) / VEC_LANES;
    const byte_reader reader = reader_of(job->epilogue);
    const channel_vector last = {
        (end - VEC_LANES) * ELEMENT_SIZE,
        job->weights + (end % VEC_LANES != 0 ? job->overlap : last_index * job->vector_size),
        &reader};
    for (size_t turn = 0; turn < tile->repeat; turn++) {
        const pf_steps shift = shift_at(job, turn);
        channel_vector next = {first * ELEMENT_SIZE,
                               job->weights + first / VEC_LANES * job->vector_size, &reader};
        channel_vector at[MAX_LINE_VECTORS];
        do {
            PF_UNROLLED (v, shape.vectors) {
                const bool before_last = next.offset < last.offset;
                at[v] = (channel_vector){before_last ? next.offset : last.offset,
                                         before_last ? next.packed : last.packed, &reader};
                next.offset = opaque(next.offset + VEC_LANES * ELEMENT_SIZE);
                next.packed += job->vector_size;
            }
            convolve_vectors(job, tile, shift, at, shape);
        } while (at[shape.vectors - 1].offset != last.offset);
    }
    return end;
}

typedef void (*rest_fn)(const pf_depthwise_job *job, const pf_depthwise_tile *tile, size_t first,
                        size_t width);

PF_INLINE void convolve(const pf_depthwise_job *job, const pf_depthwise_tile *tile,
                        line_shape shape, rest_fn rest) {
    const size_t done = convolve_whole(job, tile, shape);
    if (done < smaller(job->end_channel, tile->channels))
        rest(job, tile, done, (size_t)shape.width);
}

// The edges that "same" padding gives: half the width, or with stride 2 one less.
#define USUAL_EDGE(stride, width, zeros)                                                           \
    ((zeros) == 0 || (zeros) == (width) / 2 || ((stride) == 2 && (width) == 5 && (zeros) == 1))
#define COMPILED(stride, width, lead, trail)                                                       \
    (USUAL_EDGE(stride, width, lead) && USUAL_EDGE(stride, width, trail) &&                        \
     ((lead) + (trail) == 0 || ((width) % 2 == 1 && (width) * (stride) <= 10)))

#define EACH_TRAIL(X, ...) X(__VA_ARGS__, 0) X(__VA_ARGS__, 1) X(__VA_ARGS__, 2) X(__VA_ARGS__, 3)
#define EACH_EDGE(X, ...)                                                                          \
    EACH_TRAIL(X, __VA_ARGS__, 0)                                                                  \
    EACH_TRAIL(X, __VA_ARGS__, 1) EACH_TRAIL(X, __VA_ARGS__, 2) EACH_TRAIL(X, __VA_ARGS__, 3)
#define SPACED(pixels, stride, width, lead, trail)                                                 \
    spaced_##pixels##x##width##s##stride##_##lead##trail

#define DEFINE_EDGE(pixels, stride, width, lead, trail)                                            \
    __attribute__((unused)) static void SPACED(pixels, stride, width, lead, trail)(                \
        const pf_depthwise_job *job, const pf_depthwise_tile *tile) {                              \
        if (COMPILED(stride, width, lead, trail))                                                  \
            convolve(job, tile,                                                                    \
                     (line_shape){pixels, width, stride, LINE_VECTORS(pixels), true, lead, trail}, \
                     rest_##pixels##s##stride);                                                    \
    }
#define DEFINE_WIDTH(pixels, stride, width)                                                        \
    static void indirect_##pixels##x##width##s##stride(const pf_depthwise_job *job,                \
                                                       const pf_depthwise_tile *tile) {            \
        convolve(job, tile,                                                                        \
                 (line_shape){pixels, width, stride, LINE_VECTORS(pixels), false, 0, 0},           \
                 rest_##pixels##s##stride);                                                        \
    }                                                                                              \
    EACH_EDGE(DEFINE_EDGE, pixels, stride, width)
#define DEFINE_LINE(pixels, stride)                                                                \
    PF_NOINLINE void rest_##pixels##s##stride(                                                     \
        const pf_depthwise_job *job, const pf_depthwise_tile *tile, size_t first, size_t width) {  \
        convolve_rest(job, tile, first, width, (line_shape){pixels, 1, stride, 1, false, 0, 0});   \
    }                                                                                              \
    PF_DEPTHWISE_WIDTHS(DEFINE_WIDTH, pixels, stride)
PF_DEPTHWISE_LINES(DEFINE_LINE)

#define LIST_EDGE(pixels, stride, width, lead, trail)                                              \
    [lead][trail] =                                                                                \
        COMPILED(stride, width, lead, trail) ? SPACED(pixels, stride, width, lead, trail) : NULL,
#define LIST_WIDTH(pixels, stride, width)                                                          \
    {pixels,                                                                                       \
     width,                                                                                        \
     stride,                                                                                       \
     LINE_VECTORS(pixels),                                                                         \
     indirect_##pixels##x##width##s##stride,                                                       \
     {EACH_EDGE(LIST_EDGE, pixels, stride, width)}},
#define LIST_LINE(pixels, stride) PF_DEPTHWISE_WIDTHS(LIST_WIDTH, pixels, stride)
static const pf_depthwise_kernel lines[] = {PF_DEPTHWISE_LINES(LIST_LINE){0}};

const pf_depthwise_kernels PF_NAME(depthwise) = {lines};
