// What the SIMD sets' integer vectors have in common, on the compiler's own vector types.
// generic/integers.h says what each operation means.
#ifndef PF_ISA_WIDE_INTEGERS_H
#define PF_ISA_WIDE_INTEGERS_H

#define I16VEC_LANES ((size_t)2 * VEC_LANES)
#define U8VEC_LANES ((size_t)4 * VEC_LANES)

typedef uint32_t i32vec __attribute__((vector_size(U8VEC_LANES)));
typedef uint16_t i16vec __attribute__((vector_size(U8VEC_LANES)));
typedef uint8_t u8vec __attribute__((vector_size(U8VEC_LANES)));
typedef int32_t signed_i32vec __attribute__((vector_size(U8VEC_LANES)));

// clang-format off
PF_INLINE i32vec i32vec_splat(uint32_t x) { return (i32vec){0} + x; }
PF_INLINE u8vec u8vec_splat(uint8_t x) { return (u8vec){0} + x; }
PF_INLINE i32vec i32vec_shift_signed(i32vec x, int count) { return (i32vec)((signed_i32vec)x >> count); }
PF_INLINE i32vec i32vec_of_bits(vec x) { return (i32vec)x; }
PF_INLINE vec vec_of_bits(i32vec x) { return (vec)x; }
// clang-format on

PF_INLINE void i16vec_store_bytes(void *to, i16vec x) {
    typedef uint8_t half __attribute__((vector_size(I16VEC_LANES)));
    const half bytes = __builtin_convertvector(x, half);
    memcpy(to, &bytes, sizeof bytes);
}

#endif
