// What every kernel body includes. The files here are compiled once for each instruction set, over
// that set's vec.h and tiles.h, and most of them again with PF_INTEGER, for 8 bits. The build gives
// each copy a PF_PREFIX for its names, and a PF_SHARED_PREFIX for those it takes from another.
#ifndef PF_KERNELS_BODY_H
#define PF_KERNELS_BODY_H

#include "kernels/contracts.h"

// A compact build runs the same logic without a copy of each body for each tile size. It is slow
// to run and quick to compile, which suits debuggers and sanitizers.
#if !defined(PF_COMPACT) && !defined(__OPTIMIZE__)
#define PF_COMPACT
#endif

#ifdef PF_COMPACT
#define PF_INLINE static inline
#else
#define PF_INLINE static inline __attribute__((always_inline))
#endif
#define PF_NOINLINE static __attribute__((noinline))

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared
// A loop over registers, whose count is a constant once its function is inlined.
#if defined(PF_COMPACT)
#define PF_UNROLLED(i, count) for (int i = 0; i < (count); i++)
#define PF_ROLLED
#elif defined(__clang__)
#define PF_UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (int i = 0; i < (count); i++)
#define PF_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define PF_UNROLLED(i, count) _Pragma("GCC unroll 32") for (int i = 0; i < (count); i++)
#define PF_ROLLED _Pragma("GCC unroll 1")
#endif
// NOLINTEND(bugprone-macro-parentheses)

#include "tiles.h"
#include "vec.h"

#ifdef PF_INTEGER
#include "ivec.h"
#define ELEMENT_SIZE ((size_t)1) // in the tensors
#else
#define ELEMENT_SIZE sizeof(float)
#endif

#define PF_PASTE(prefix, name) prefix##_##name
#define PF_JOIN(prefix, name) PF_PASTE(prefix, name)
#define PF_NAME(name) PF_JOIN(PF_PREFIX, name)
#define PF_SHARED(name) PF_JOIN(PF_SHARED_PREFIX, name)

#define VEC_BYTES (VEC_LANES * sizeof(float))

extern const pf_dense_kernel PF_NAME(dense)[];
extern const pf_slide_kernel PF_SHARED(slide)[];
extern const pf_product_fn PF_NAME(product)[][PF_TILE];
extern const pf_transform_kernels PF_NAME(transform);
extern const pf_pool_kernels PF_SHARED(pool);
void PF_NAME(stage)(const pf_stage_job *given, const pf_dense_tile *tile);
void PF_SHARED(finish)(const pf_epilogue *epilogue, const pf_sums *sums);
void PF_NAME(transpose)(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                        size_t rows, size_t columns);

// A constant added to the result stays in the addressing mode, which after a plain cast it may not.
PF_INLINE float *floats_at(pf_address address) {
    return (float *)address;
}

// Hides a value from the optimiser, which would otherwise derive from a loop's one index more
// pointers than there are registers.
PF_INLINE size_t opaque(size_t value) {
    __asm__("" : "+r"(value));
    return value;
}

// opaque(), afresh at each use: nothing that follows from it is hoisted out of a loop or shared.
PF_INLINE size_t fresh(size_t value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

PF_INLINE size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

PF_INLINE vec vec_zero(void) {
    return vec_splat(0);
}

// `partial` is a constant: whether only the first `count` lanes exist in memory.
PF_INLINE vec vec_load_some(const float *from, bool partial, size_t count) {
    return partial ? vec_load_partial(from, count) : vec_load(from);
}

PF_INLINE void vec_store_some(float *to, vec value, bool partial, size_t count) {
    if (partial)
        vec_store_partial(to, value, count);
    else
        vec_store(to, value);
}

#endif
