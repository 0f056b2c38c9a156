// What the SIMD sets' integer vectors have in common, on the compiler's own vector types.
// generic/ivec.h says what each operation means.
#ifndef PF_KERNELS_WIDE_INTEGERS_H
#define PF_KERNELS_WIDE_INTEGERS_H

#define HVEC_LANES ((size_t)2 * VEC_LANES)
#define BVEC_LANES ((size_t)4 * VEC_LANES)

typedef uint32_t ivec __attribute__((vector_size(BVEC_LANES)));
typedef uint16_t hvec __attribute__((vector_size(BVEC_LANES)));
typedef uint8_t bvec __attribute__((vector_size(BVEC_LANES)));
typedef int32_t signed_ivec __attribute__((vector_size(BVEC_LANES)));

// clang-format off
PF_INLINE ivec ivec_splat(uint32_t x) { return (ivec){0} + x; }
PF_INLINE bvec bvec_splat(uint8_t x) { return (bvec){0} + x; }
PF_INLINE ivec ivec_shift_signed(ivec x, int count) { return (ivec)((signed_ivec)x >> count); }
PF_INLINE ivec ivec_of_bits(vec x) { return (ivec)x; }
PF_INLINE vec vec_of_bits(ivec x) { return (vec)x; }
// clang-format on

#endif
