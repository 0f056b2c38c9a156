// The emulated intrinsics keep those of the hardware's rules that the kernels rely on.
#define _DEFAULT_SOURCE // for MAP_ANONYMOUS
#include <immintrin.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

// Hides a value, so that the compiler cannot work out the result by rules of its own.
static float unknown(float x) {
    volatile float hidden = x;
    return hidden;
}

static uint32_t bits_of(float x) {
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static void check_lanes(const void *vector, size_t size, uint32_t expected, int line) {
    for (size_t offset = 0; offset < size; offset += sizeof expected) {
        uint32_t lane = 0;
        memcpy(&lane, (const char *)vector + offset, sizeof lane);
        if (lane != expected)
            fail_msg("line %d: a lane is %#x, not %#x", line, lane, expected);
    }
}

#define CHECK_LANES(vector, expected)                                                              \
    do {                                                                                           \
        const __typeof__(vector) result = (vector);                                                \
        check_lanes(&result, sizeof result, (uint32_t)(expected), __LINE__);                       \
    } while (0)

#define FLOATS_256(x) _mm256_set1_ps(unknown(x))
#define FLOATS_512(x) _mm512_set1_ps(unknown(x))

static void multiply_adds_round_once(void **state) {
    (void)state;
    // The square's last term, 2^-24, does not fit in a float.
    const float x = 1 + 0x1p-12F;
    const float rounded = 1 + 0x1p-11F;
    CHECK_LANES(_mm256_fmadd_ps(FLOATS_256(x), FLOATS_256(x), FLOATS_256(-rounded)),
                bits_of(0x1p-24F));
    CHECK_LANES(_mm512_fmadd_ps(FLOATS_512(x), FLOATS_512(x), FLOATS_512(-rounded)),
                bits_of(0x1p-24F));
    CHECK_LANES(_mm512_fmsub_ps(FLOATS_512(x), FLOATS_512(x), FLOATS_512(rounded)),
                bits_of(0x1p-24F));
    CHECK_LANES(_mm512_fnmadd_ps(FLOATS_512(x), FLOATS_512(x), FLOATS_512(rounded)),
                bits_of(-0x1p-24F));
}

static void unordered_or_equal_extremes_are_the_second_operand(void **state) {
    (void)state;
    static const float pairs[][2] = {{NAN, 1}, {1, NAN}, {NAN, -NAN}, {0.0F, -0.0F}, {-0.0F, 0.0F}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        const float a = pairs[i][0];
        const float b = pairs[i][1];
        CHECK_LANES(_mm256_min_ps(FLOATS_256(a), FLOATS_256(b)), bits_of(b));
        CHECK_LANES(_mm256_max_ps(FLOATS_256(a), FLOATS_256(b)), bits_of(b));
        CHECK_LANES(_mm512_min_ps(FLOATS_512(a), FLOATS_512(b)), bits_of(b));
        CHECK_LANES(_mm512_max_ps(FLOATS_512(a), FLOATS_512(b)), bits_of(b));
        CHECK_LANES(_mm512_mask_max_ps(FLOATS_512(2), 0xffff, FLOATS_512(a), FLOATS_512(b)),
                    bits_of(b));
    }
}

static void comparisons_know_nan(void **state) {
    (void)state;
    CHECK_LANES(_mm256_cmp_ps(FLOATS_256(NAN), FLOATS_256(1), _CMP_LT_OQ), 0);
    CHECK_LANES(_mm256_cmp_ps(FLOATS_256(NAN), FLOATS_256(1), _CMP_UNORD_Q), UINT32_MAX);
    assert_int_equal(_mm512_cmp_ps_mask(FLOATS_512(NAN), FLOATS_512(1), _CMP_LT_OQ), 0);
    assert_int_equal(_mm512_cmp_ps_mask(FLOATS_512(NAN), FLOATS_512(1), _CMP_ORD_Q), 0);
    assert_int_equal(_mm512_cmp_ps_mask(FLOATS_512(NAN), FLOATS_512(1), _CMP_UNORD_Q), 0xffff);
}

static void absolute_values_have_no_sign(void **state) {
    (void)state;
    CHECK_LANES(_mm512_abs_ps(FLOATS_512(-0.0F)), 0);
    CHECK_LANES(_mm512_abs_ps(FLOATS_512(-NAN)), bits_of(NAN));
}

static void dot_products_wrap(void **state) {
    (void)state;
    const __m512i inputs = _mm512_set1_epi8(-1);
    CHECK_LANES(_mm512_dpbusd_epi32(_mm512_set1_epi32(INT32_MAX), inputs, _mm512_set1_epi8(127)),
                (uint32_t)INT32_MAX + 4 * 255 * 127);
    CHECK_LANES(_mm512_dpbusd_epi32(_mm512_set1_epi32(INT32_MIN), inputs, _mm512_set1_epi8(-128)),
                (uint32_t)INT32_MIN - 4 * 255 * 128);
    CHECK_LANES(_mm512_dpbusd_epi32(_mm512_setzero_si512(), _mm512_set1_epi32(0x01020380),
                                    _mm512_set1_epi32(0x05f907ff)),
                1 * 5 - 2 * 7 + 3 * 7 - 128);
    assert_int_equal(_mm512_reduce_add_epi32(_mm512_set1_epi32(INT32_MAX)), -16);
}

static void floats_out_of_range_become_the_least_integer(void **state) {
    (void)state;
    static const struct {
        float x;
        int32_t truncated, rounded;
    } cases[] = {
        {2.5F, 2, 2},
        {3.5F, 3, 4},
        {-1.75F, -1, -2},
        {0x1p31F, INT32_MIN, INT32_MIN},
        {-INFINITY, INT32_MIN, INT32_MIN},
        {NAN, INT32_MIN, INT32_MIN},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK_LANES(_mm256_cvttps_epi32(FLOATS_256(cases[i].x)), cases[i].truncated);
        CHECK_LANES(_mm512_cvttps_epi32(FLOATS_512(cases[i].x)), cases[i].truncated);
        CHECK_LANES(_mm256_cvtps_epi32(FLOATS_256(cases[i].x)), cases[i].rounded);
        CHECK_LANES(_mm512_cvtps_epi32(FLOATS_512(cases[i].x)), cases[i].rounded);
    }
}

static void integers_round_to_even_floats_and_narrow_by_truncation(void **state) {
    (void)state;
    enum { EXACT = 1 << 24 };
    CHECK_LANES(_mm256_cvtepi32_ps(_mm256_set1_epi32(EXACT + 1)), bits_of(EXACT));
    CHECK_LANES(_mm256_cvtepi32_ps(_mm256_set1_epi32(-EXACT - 3)), bits_of(-EXACT - 4));
    CHECK_LANES(_mm512_cvtepi32_ps(_mm512_set1_epi32(EXACT + 1)), bits_of(EXACT));
    CHECK_LANES(_mm512_cvtepi32_ps(_mm512_set1_epi32(-EXACT - 3)), bits_of(-EXACT - 4));
    CHECK_LANES(_mm512_cvtepi32_epi8(_mm512_set1_epi32(0x1234)), 0x34343434);
    CHECK_LANES(_mm512_cvtepu8_epi32(_mm_set1_epi8(-1)), 255);
}

// Each access selects the last lane before a forbidden page, or the first lane after one.
static void masks_keep_accesses_off_the_other_lanes(void **state) {
    (void)state;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, page, PROT_READ | PROT_WRITE), 0);
    float *first = (float *)(pages + page);
    float *last = (float *)(pages + 2 * page) - 1;

    _mm512_mask_storeu_ps(first - 15, 0x8000, FLOATS_512(3));
    _mm512_mask_storeu_ps(last, 1, FLOATS_512(5));
    const __m512 merged = _mm512_mask_loadu_ps(FLOATS_512(7), 0x8000, first - 15);
    assert_true(merged[14] == 7 && merged[15] == 3);
    const __m512 zeroed = _mm512_maskz_loadu_ps(1, last);
    assert_true(zeroed[0] == 5 && zeroed[1] == 0);
    const __m256 by_signs =
        _mm256_maskload_ps(last, _mm256_setr_epi32(INT32_MIN, INT32_MAX, 0, 0, 0, 0, 0, 0));
    assert_true(by_signs[0] == 5 && by_signs[1] == 0);

    char *last_byte = pages + 2 * page - 1;
    _mm_mask_storeu_epi8(last_byte, 1, _mm_set1_epi8(9));
    assert_int_equal(_mm_cvtsi128_si64(_mm_maskz_loadu_epi8(1, last_byte)), 9);
    assert_int_equal(munmap(pages, 3 * page), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiply_adds_round_once),
        cmocka_unit_test(unordered_or_equal_extremes_are_the_second_operand),
        cmocka_unit_test(comparisons_know_nan),
        cmocka_unit_test(absolute_values_have_no_sign),
        cmocka_unit_test(dot_products_wrap),
        cmocka_unit_test(floats_out_of_range_become_the_least_integer),
        cmocka_unit_test(integers_round_to_even_floats_and_narrow_by_truncation),
        cmocka_unit_test(masks_keep_accesses_off_the_other_lanes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
