// Direct dense convolution: a few pixels by a panel of output channels, over a list of runs.
#include "kernels/multiply.h"
#include "kernels/store.h"

PF_INLINE void point_at_run(const float **inputs, int pixels, const pf_dense_tile *tile,
                            const pf_run *run, size_t shift) {
    PF_UNROLLED (p, pixels)
        inputs[p] = floats_at(tile->input[p] + run->offset[p] + shift);
}

PF_INLINE store_window window_of(const pf_dense_job *job, const pf_dense_tile *tile,
                                 const pf_panel *panel, size_t turn) {
    const size_t channel = panel->first_output * sizeof(float);
    return (store_window){&tile->to, turn * job->step.output + channel,
                          turn * job->step.residual + channel, tile->pixels, panel->width};
}

PF_INLINE void panel_across(const pf_dense_job *job, const pf_dense_tile *tile,
                            const pf_panel *panel, const float *packed, size_t turn, int pixels,
                            int vectors) {
    const size_t width = (size_t)vectors * VEC_LANES;
    const size_t shift = turn * job->step.input + panel->first_input * sizeof(float);
    vec sums[MAX_SUMS];
    PF_UNROLLED (i, pixels * vectors)
        sums[i] = vec_load(packed + (size_t)(i % vectors) * VEC_LANES);
    for (const pf_run *run = tile->runs; run != tile->runs + tile->run_count; run++) {
        const float *inputs[PF_TILE];
        point_at_run(inputs, pixels, tile, run, shift);
        multiply(sums, pixels, vectors, inputs, packed + (1 + run->first_weight) * width,
                 run->length);
    }
    store_tile(job->epilogue, sums, pixels, vectors, window_of(job, tile, panel, turn));
}

PF_INLINE void dot_step(vec *sums, int pixels, int width, const float *const *inputs,
                        const float *weights, size_t depth, size_t k, bool partial, size_t count) {
    vec w[MAX_VECTORS];
    PF_UNROLLED (o, width)
        w[o] = vec_load_some(weights + o * depth + k, partial, count);
    PF_UNROLLED (p, pixels) {
        const vec x = vec_in_register(vec_load_some(inputs[p] + k, partial, count));
        PF_UNROLLED (o, width)
            sums[p * width + o] = vec_fma(x, w[o], sums[p * width + o]);
    }
}

// With too few output channels to fill a vector, the vectors lie along the depth instead.
PF_INLINE void panel_along(const pf_dense_job *job, const pf_dense_tile *tile,
                           const pf_panel *panel, const float *packed, size_t turn, int pixels,
                           int width) {
    const size_t shift = turn * job->step.input + panel->first_input * sizeof(float);
    vec sums[MAX_SUMS];
    PF_UNROLLED (i, pixels * width)
        sums[i] = vec_zero();
    for (const pf_run *run = tile->runs; run != tile->runs + tile->run_count; run++) {
        const float *inputs[PF_TILE];
        point_at_run(inputs, pixels, tile, run, shift);
        const float *weights = packed + width + run->first_weight;
        const size_t tail = run->length % VEC_LANES;
        const size_t whole = run->length - tail;
        PF_ROLLED
        for (size_t k = 0; k < whole; k += VEC_LANES)
            dot_step(sums, pixels, width, inputs, weights, job->depth, k, false, 0);
        if (tail != 0)
            dot_step(sums, pixels, width, inputs, weights, job->depth, whole, true, tail);
    }
    float values[MAX_SUMS];
    PF_UNROLLED (i, pixels * width)
        values[i] = packed[i % width] + vec_sum(sums[i]);
    finish_from_memory(job->epilogue, values, (size_t)width, window_of(job, tile, panel, turn));
}

// `size` is the vectors across a panel, or with `dot` its channels.
PF_INLINE void dense(const pf_dense_job *job, const pf_dense_tile *tile, int pixels, int size,
                     bool dot) {
    for (size_t turn = 0; turn < tile->repeat; turn++)
        for (size_t i = 0; i < job->panel_count; i++) {
            const float *packed = (const float *)(job->weights + i * job->panel_size);
            if (dot)
                panel_along(job, tile, &job->panels[i], packed, turn, pixels, size);
            else
                panel_across(job, tile, &job->panels[i], packed, turn, pixels, size);
        }
}

#define DEFINE_SHORT(pixels, vectors, count)                                                       \
    static void dense_##count##x##vectors(const pf_dense_job *job, const pf_dense_tile *tile) {    \
        if ((count) <= (pixels))                                                                   \
            dense(job, tile, count, vectors, false);                                               \
    }
#define DEFINE_ACROSS(pixels, vectors, cycles) PF_EACH_TILE_SIZE(DEFINE_SHORT, pixels, vectors)
#define DEFINE_DOT(pixels, width, cycles)                                                          \
    static void dot_##pixels##x##width(const pf_dense_job *job, const pf_dense_tile *tile) {       \
        dense(job, tile, pixels, width, true);                                                     \
    }
PF_DENSE_TILES(DEFINE_ACROSS)
PF_DOT_TILES(DEFINE_DOT)

#define NAME_SHORT(pixels, vectors, count) dense_##count##x##vectors,
#define NAME_DOT(pixels, width, count) dot_##pixels##x##width,
#define LIST_ACROSS(pixels, vectors, cycles)                                                       \
    {pixels, (vectors)*VEC_LANES, false, cycles, {PF_EACH_TILE_SIZE(NAME_SHORT, pixels, vectors)}},
#define LIST_DOT(pixels, width, cycles)                                                            \
    {pixels, width, true, cycles, {PF_EACH_TILE_SIZE(NAME_DOT, pixels, width)}},
const pf_dense_kernel PF_NAME(dense)[] = {PF_DENSE_TILES(LIST_ACROSS) PF_DOT_TILES(LIST_DOT){0}};
