// The portable integer vectors of one lane, and what each operation means for every set. C's
// operators work on all three types, and wrap.
#ifndef PF_GENERIC_IVEC_H
#define PF_GENERIC_IVEC_H

// The dot products take 32-bit words of this many elements of the depth.
#define WORD_ELEMENTS 2
#define WORDS_ARE_SPLIT 0 // if 1, a vector of weights holds every lane's first element, then second
// A set defines WORDS_ARE_UNSIGNED if its dot product takes the inputs so, and IVEC_HAS_MASKS if it
// has its own ivec_load_few_bytes and ivec_store_few_bytes (see kernels/codes.h).

typedef uint32_t ivec; // VEC_LANES 32-bit lanes
typedef uint32_t hvec; // HVEC_LANES 16-bit lanes
typedef uint8_t bvec;  // BVEC_LANES bytes
#define HVEC_LANES 1
#define BVEC_LANES 1

// clang-format off
PF_INLINE ivec ivec_splat(uint32_t x) { return x; }
PF_INLINE ivec ivec_load(const void *from) { ivec x; memcpy(&x, from, sizeof x); return x; }
PF_INLINE ivec ivec_broadcast(const void *from) { return ivec_load(from); }
PF_INLINE void ivec_store(void *to, ivec x) { memcpy(to, &x, sizeof x); }
PF_INLINE uint32_t ivec_sum(ivec x) { return x; }

// One byte for each lane, zero-extended: from memory, or from the low end of an integer.
PF_INLINE ivec ivec_load_bytes(const void *from) { return *(const uint8_t *)from; }
PF_INLINE ivec ivec_of_bytes(uint64_t bytes) { return (uint8_t)bytes; }
// The low byte of each lane.
PF_INLINE void ivec_store_bytes(void *to, ivec x) { *(uint8_t *)to = (uint8_t)x; }

// These take their lanes as signed.
PF_INLINE vec ivec_to_float(ivec x) { return (float)(int32_t)x; }
PF_INLINE ivec ivec_truncate(vec x) { return (ivec)(int32_t)x; }
PF_INLINE ivec ivec_min(ivec a, ivec b) { return (int32_t)a < (int32_t)b ? a : b; }
PF_INLINE ivec ivec_max(ivec a, ivec b) { return (int32_t)a > (int32_t)b ? a : b; }
PF_INLINE ivec ivec_shift_signed(ivec x, int count) { return (ivec)((int32_t)x >> count); }

PF_INLINE ivec ivec_of_bits(vec x) { return ivec_load(&x); }
PF_INLINE vec vec_of_bits(ivec x) { vec y; memcpy(&y, &x, sizeof y); return y; }

PF_INLINE hvec hvec_load(const void *from) { uint16_t x; memcpy(&x, from, sizeof x); return x; }
PF_INLINE void hvec_store(void *to, hvec x) { const uint16_t y = (uint16_t)x; memcpy(to, &y, sizeof y); }
// The first HVEC_LANES bytes, sign-extended.
PF_INLINE hvec hvec_of_bytes(bvec x) { return (hvec)(int8_t)x; }

// `size` is a constant power of two, up to BVEC_LANES.
PF_INLINE bvec bvec_load(const void *from, size_t size) { (void)size; return *(const bvec *)from; }
PF_INLINE void bvec_store(void *to, bvec x, size_t size) { (void)size; *(bvec *)to = x; }
// The first 16 bytes, as they would lie in memory on a little-endian machine.
PF_INLINE bvec bvec_of_halves(uint64_t low, uint64_t high) { (void)high; return (bvec)low; }
PF_INLINE bvec bvec_splat(uint8_t x) { return x; }
PF_INLINE bvec bvec_min(bvec a, bvec b) { return a < b ? a : b; }
PF_INLINE bvec bvec_max(bvec a, bvec b) { return a > b ? a : b; }
// clang-format on

// floor((a * b + 2^30) / 2^31), for signed lanes that are not both the lowest.
PF_INLINE ivec ivec_mul_high(ivec a, ivec b) {
    return (ivec)((uint64_t)((int64_t)(int32_t)a * (int32_t)b + (1 << 30)) >> 31);
}

// Adds to each lane the dot product of a word of inputs and the lane's word of weights.
PF_INLINE ivec ivec_dot(ivec sum, ivec inputs, ivec weights) {
    int16_t x[2];
    int16_t w[2];
    memcpy(x, &inputs, sizeof x);
    memcpy(w, &weights, sizeof w);
    return sum + (ivec)(x[0] * w[0]) + (ivec)(x[1] * w[1]);
}

#endif
