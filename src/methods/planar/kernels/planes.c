// Convolution over planes: a few output channels by some vectors of adjacent pixels.
#include "kernels/body.h"
#include "methods/planar/contract.h"

#define MAX_SUMS 12

// Of the weights and the inputs, whichever are fewer stay in registers.
PF_INLINE void add_tap(vec *sums, pf_address input, const float *weights, int outputs,
                       int vectors) {
    const bool holds_weights = outputs < vectors;
    const int fewer = holds_weights ? outputs : vectors;
    const int more = outputs + vectors - fewer;
    vec held[PF_PLANAR_OUTPUTS];
    PF_UNROLLED (i, fewer)
        held[i] = holds_weights ? vec_broadcast(weights + i)
                                : vec_load(floats_at(input) + (size_t)i * VEC_LANES);
    PF_UNROLLED (j, more) {
        const vec other = holds_weights ? vec_load(floats_at(input) + (size_t)j * VEC_LANES)
                                        : vec_broadcast(weights + j);
        PF_UNROLLED (i, fewer) {
            vec *sum = &sums[holds_weights ? i * vectors + j : j * vectors + i];
            *sum = vec_accumulate(*sum, held[i], other);
        }
    }
}

PF_INLINE void add_taps(vec *sums, const pf_planar_job *job, size_t shift, size_t first, size_t end,
                        int outputs, int vectors) {
    const float *weights = job->packed + (1 + first) * (size_t)outputs;
    PF_ROLLED
    for (size_t k = first; k < end; k++, weights += outputs)
        add_tap(sums, opaque(job->input + shift + job->offsets[k]), weights, outputs, vectors);
}

PF_INLINE float *sum_at(const pf_planar_job *job, size_t shift, int i, int vectors) {
    return floats_at(job->sums + shift + (size_t)(i / vectors) * job->sums_pitch) +
           (size_t)(i % vectors) * VEC_LANES;
}

#ifdef PF_INTEGER

// This many products stay below 2^24, even if both sides have zero points, so a float holds their
// sum exactly.
#define EXACT_DEPTH 256

PF_INLINE void convolve_tile(const pf_planar_job *job, size_t shift, int outputs, int vectors) {
    PF_UNROLLED (i, outputs * vectors)
        i32vec_store(sum_at(job, shift, i, vectors), i32vec_broadcast(job->packed + i / vectors));
    for (size_t first = 0; first < job->depth; first += EXACT_DEPTH) {
        vec sums[MAX_SUMS];
        PF_UNROLLED (i, outputs * vectors)
            sums[i] = vec_zero();
        add_taps(sums, job, shift, first, smaller(first + EXACT_DEPTH, job->depth), outputs,
                 vectors);
        shift = fresh(shift);
        PF_UNROLLED (i, outputs * vectors) {
            float *total = sum_at(job, shift, i, vectors);
            i32vec_store(total, i32vec_load(total) + i32vec_truncate(sums[i]));
        }
    }
}

#else

PF_INLINE void convolve_tile(const pf_planar_job *job, size_t shift, int outputs, int vectors) {
    vec sums[MAX_SUMS];
    PF_UNROLLED (i, outputs * vectors)
        sums[i] = vec_broadcast(job->packed + i / vectors);
    add_taps(sums, job, shift, 0, job->depth, outputs, vectors);
    PF_UNROLLED (i, outputs * vectors)
        vec_store(sum_at(job, shift, i, vectors), sums[i]);
}

#endif

// X(output channels, vectors)
#define EACH_TILE(X) X(1, 8) X(2, 6) X(3, 4) X(4, 3)

#define DEFINE_TILE(outputs, vectors)                                                              \
    static void planes_##outputs##x##vectors(const pf_planar_job *given) {                         \
        const pf_planar_job job = *given;                                                          \
        for (size_t shift = 0; shift < job.length * sizeof(float); shift += (vectors)*VEC_BYTES)   \
            convolve_tile(&job, shift, outputs, vectors);                                          \
    }
EACH_TILE(DEFINE_TILE)

#define LIST_VECTORS(outputs, vectors) vectors,
#define LIST_TILE(outputs, vectors) planes_##outputs##x##vectors,
const pf_planar_kernels PF_NAME(planar) = {{EACH_TILE(LIST_VECTORS)}, {EACH_TILE(LIST_TILE)}};
