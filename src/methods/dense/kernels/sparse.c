// 1x1 layers whose inputs are often 0, as after a ReLU: one pixel at a time, by many channels.
#include "kernels/store.h"
#include "methods/dense/contract.h"

// The last inputs of a pixel, which are fewer than a block.
PF_INLINE uint64_t mask_of_tail(const float *input, size_t count) {
    uint64_t mask = 0;
    size_t k = 0;
    PF_ROLLED
    for (; k + VEC_LANES <= count; k += VEC_LANES)
        mask |= vec_nonzero_bits(vec_load(input + k)) << k;
    // The last vector overlaps the one before.
    return mask | vec_nonzero_bits(vec_load(input + count - VEC_LANES)) >> (k + VEC_LANES - count)
                                                                               << k;
}

static void find_nonzeros(const pf_address *inputs, size_t pixels, size_t depth, uint64_t *masks) {
    const size_t blocks = depth / PF_SPARSE_DEPTH;
    for (size_t p = 0; p < pixels; p++) {
        const float *input = floats_at(inputs[p]);
        PF_ROLLED
        for (size_t block = 0; block < blocks; block++, input += PF_SPARSE_DEPTH) {
            uint64_t mask = 0;
            PF_UNROLLED (v, PF_SPARSE_DEPTH / VEC_LANES)
                mask |= vec_nonzero_bits(vec_load(input + (size_t)v * VEC_LANES)) << v * VEC_LANES;
            masks[block * pixels + p] = mask;
        }
        if (depth % PF_SPARSE_DEPTH != 0)
            masks[blocks * pixels + p] = mask_of_tail(input, depth % PF_SPARSE_DEPTH);
    }
}

// Each multiply-add loads its weights, so this gains only while those stay in the first cache.
PF_INLINE void add_nonzeros(vec *sums, const float *input, uint64_t mask, const char *const *rows,
                            int vectors, int panels) {
    PF_ROLLED
    for (; mask != 0; mask &= mask - 1) {
        const size_t k = (unsigned)__builtin_ctzll(mask);
        const vec x = vec_broadcast(input + k);
        const size_t row = opaque(k * vectors * VEC_BYTES);
        PF_UNROLLED (i, panels * vectors)
            sums[i] = vec_fma(x,
                              vec_load((const float *)(rows[i / vectors] + row) +
                                       (size_t)(i % vectors) * VEC_LANES),
                              sums[i]);
    }
}

PF_INLINE void sparse(const pf_sparse_job *given, int vectors, int panels) {
    const pf_sparse_job job = *given;
    const size_t width = (size_t)vectors * VEC_LANES;
    const char *rows[PF_MOST_SPARSE_PANELS];
    PF_UNROLLED (i, panels)
        rows[i] = (const char *)opaque((pf_address)job.weights + i * job.panel_size +
                                       (1 + job.first) * width * sizeof(float));
    pf_address fetch = job.fetch;
    for (size_t p = 0; p < job.pixels; p++) {
        for (size_t line = 0; line < job.fetch_lines; line++, fetch += 64)
            PF_UNROLLED (i, panels)
                __builtin_prefetch(floats_at(fetch + i * job.panel_size), 0, 2);
        // Pixels are too far apart for the hardware to fetch the next one.
        PF_UNROLLED (line, PF_SPARSE_DEPTH / 16)
            __builtin_prefetch(floats_at(job.inputs[smaller(p + 1, job.pixels - 1)] +
                                         job.first * sizeof(float) + (size_t)line * 64));
        float *carried = job.sums + p * panels * width;
        const pf_address from = job.first == 0 ? (pf_address)job.weights : (pf_address)carried;
        const size_t panel_step = job.first == 0 ? job.panel_size : width * sizeof(float);
        vec sums[MAX_SUMS];
        PF_UNROLLED (i, panels * vectors)
            sums[i] = vec_load(floats_at(from + i / vectors * panel_step) +
                               (size_t)(i % vectors) * VEC_LANES);
        add_nonzeros(sums, floats_at(job.inputs[p]) + job.first, job.masks[p], rows, vectors,
                     panels);
        if (job.epilogue == NULL) {
            PF_UNROLLED (i, panels * vectors)
                vec_store(carried + (size_t)i * VEC_LANES, sums[i]);
            continue;
        }
        pf_targets to;
        to.output[0] = job.outputs[p];
        to.residual[0] = job.residuals[p];
        const size_t shift = job.channel * sizeof(float);
        store_tile(job.epilogue, sums, 1, panels * vectors,
                   (store_window){&to, shift, shift, 1, job.channel, panels * width});
    }
}

#define DEFINE_SPARSE(vectors, panels)                                                             \
    static void sparse_##panels##x##vectors(const pf_sparse_job *job) {                            \
        sparse(job, vectors, panels);                                                              \
    }
#define LIST_SPARSE(vectors, panels) {(vectors)*VEC_LANES, panels, sparse_##panels##x##vectors},
PF_SPARSE_TILES(DEFINE_SPARSE)
static const pf_sparse_kernel tiles[] = {PF_SPARSE_TILES(LIST_SPARSE){0}};

const pf_sparse_kernels PF_NAME(sparse) = {tiles, find_nonzeros};
