// The register-tiled product at the heart of every dense kernel.
#ifndef PF_KERNELS_MULTIPLY_H
#define PF_KERNELS_MULTIPLY_H

#include "kernels/body.h"

#define MAX_VECTORS 4
#define DEPTH_STEP 4

// A kernel exists for each count of pixels, so that a short tile wastes nothing.
#define PF_EACH_TILE_SIZE(X, a, b)                                                                 \
    X(a, b, 1) X(a, b, 2) X(a, b, 3) X(a, b, 4) X(a, b, 5) X(a, b, 6) X(a, b, 7) X(a, b, 8)

PF_INLINE void multiply_once(vec *sums, int pixels, int vectors, const float *const *inputs,
                             size_t k, const float *weights) {
    vec w[MAX_VECTORS];
    PF_UNROLLED (v, vectors)
        w[v] = vec_load(weights + (size_t)v * VEC_LANES);
    PF_UNROLLED (p, pixels) {
        const vec x = vec_broadcast(inputs[p] + k);
        PF_UNROLLED (v, vectors)
            sums[p * vectors + v] = vec_fma(x, w[v], sums[p * vectors + v]);
    }
}

// DEPTH_STEP elements of the depth.
PF_INLINE void multiply_step(vec *sums, int pixels, int vectors, const float *const *inputs,
                             size_t k, const float *weights) {
    const size_t width = (size_t)vectors * VEC_LANES;
#ifdef VEC_HAS_LANE_FMA
    vec x[PF_TILE];
    PF_UNROLLED (p, pixels)
        x[p] = vec_load(inputs[p] + k);
    PF_UNROLLED (lane, DEPTH_STEP)
        PF_UNROLLED (v, vectors) {
            const vec w = vec_load(weights + lane * width + (size_t)v * VEC_LANES);
            PF_UNROLLED (p, pixels)
                sums[p * vectors + v] = vec_fma_lane(w, x[p], lane, sums[p * vectors + v]);
        }
#else
    PF_UNROLLED (i, DEPTH_STEP)
        multiply_once(sums, pixels, vectors, inputs, k + i, weights + i * width);
#endif
}

// sums[p][v] += inputs[p][k] * weights[k][v] for each k below `length`.
PF_INLINE void multiply(vec *sums, int pixels, int vectors, const float *const *inputs,
                        const float *weights, size_t length) {
    const size_t width = (size_t)vectors * VEC_LANES;
    const size_t stepped = length - length % DEPTH_STEP;
    size_t k = 0;
    PF_ROLLED
    for (; k < stepped; k += DEPTH_STEP, weights += DEPTH_STEP * width)
        multiply_step(sums, pixels, vectors, inputs, k, weights);
    PF_ROLLED
    for (; k < length; k++, weights += width)
        multiply_once(sums, pixels, vectors, inputs, k, weights);
}

#endif
