// Integer vectors on AVX2; generic/ivec.h says what each operation means.
#ifndef PF_AVX2_IVEC_H
#define PF_AVX2_IVEC_H

#include "kernels/wide_integers.h"

// Products are of 16-bit elements: the instruction for bytes saturates on full-range data.
#define WORD_ELEMENTS 2
#define WORDS_ARE_SPLIT 0

// clang-format off
PF_INLINE ivec ivec_load(const void *from) { return (ivec)_mm256_loadu_si256(from); }
PF_INLINE void ivec_store(void *to, ivec x) { _mm256_storeu_si256(to, (__m256i)x); }

PF_INLINE ivec ivec_load_bytes(const void *from) { return (ivec)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from)); }
PF_INLINE ivec ivec_of_bytes(uint64_t bytes) { return ivec_load_bytes(&bytes); }

PF_INLINE vec ivec_to_float(ivec x) { return _mm256_cvtepi32_ps((__m256i)x); }
PF_INLINE ivec ivec_truncate(vec x) { return (ivec)_mm256_cvttps_epi32(x); }
PF_INLINE ivec ivec_min(ivec a, ivec b) { return (ivec)_mm256_min_epi32((__m256i)a, (__m256i)b); }
PF_INLINE ivec ivec_max(ivec a, ivec b) { return (ivec)_mm256_max_epi32((__m256i)a, (__m256i)b); }

PF_INLINE hvec hvec_load(const void *from) { return (hvec)ivec_load(from); }
PF_INLINE void hvec_store(void *to, hvec x) { ivec_store(to, (ivec)x); }
PF_INLINE hvec hvec_of_bytes(bvec x) { return (hvec)_mm256_cvtepi8_epi16(_mm256_castsi256_si128((__m256i)x)); }

PF_INLINE bvec bvec_of_halves(uint64_t low, uint64_t high) { return (bvec)_mm256_castsi128_si256(_mm_set_epi64x((int64_t)high, (int64_t)low)); }
PF_INLINE bvec bvec_min(bvec a, bvec b) { return (bvec)_mm256_min_epu8((__m256i)a, (__m256i)b); }
PF_INLINE bvec bvec_max(bvec a, bvec b) { return (bvec)_mm256_max_epu8((__m256i)a, (__m256i)b); }
// clang-format on

// As a float: on Zen the integer broadcast takes a vector pipe, and this one does not.
PF_INLINE ivec ivec_broadcast(const void *from) {
    typedef float any_float __attribute__((may_alias, aligned(1)));
    return (ivec)vec_splat(*(const any_float *)from);
}

PF_INLINE uint32_t ivec_sum(ivec x) {
    const __m128i four =
        _mm_add_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
    const __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}

PF_INLINE void ivec_store_bytes(void *to, ivec x) {
    const __m256i halves = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(halves),
                                            _mm256_extracti128_si256(halves, 1)));
}

PF_INLINE bvec bvec_load(const void *from, size_t size) {
    if (size == 32)
        return (bvec)ivec_load(from);
    int64_t few = 0;
    memcpy(&few, from, size < sizeof few ? size : sizeof few);
    return (bvec)_mm256_castsi128_si256(size == 16 ? _mm_loadu_si128(from)
                                                   : _mm_cvtsi64_si128(few));
}

PF_INLINE void bvec_store(void *to, bvec x, size_t size) {
    const __m128i low = _mm256_castsi256_si128((__m256i)x);
    const int64_t few = _mm_cvtsi128_si64(low);
    if (size == 32)
        ivec_store(to, (ivec)x);
    else if (size == 16)
        _mm_storeu_si128(to, low);
    else
        memcpy(to, &few, size < sizeof few ? size : sizeof few);
}

PF_INLINE ivec ivec_mul_high(ivec a, ivec b) {
    const __m256i half = _mm256_set1_epi64x(1 << 30);
    const __m256i even = _mm256_add_epi64(_mm256_mul_epi32((__m256i)a, (__m256i)b), half);
    const __m256i odd = _mm256_add_epi64(
        _mm256_mul_epi32(_mm256_srli_epi64((__m256i)a, 32), _mm256_srli_epi64((__m256i)b, 32)),
        half);
    return (ivec)_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_slli_epi64(odd, 1), 0xaa);
}

// In assembly for the reason that vec_accumulate is.
PF_INLINE ivec ivec_dot(ivec sum, ivec inputs, ivec weights) {
    ivec product;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(product)
                     : "x"(inputs), "x"(weights));
    return sum;
}

#endif
