// Files built byte by byte, so that this runs on every target. test_command.py uses NumPy's own.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "npy.h"

#define HEADER(descr, order, shape)                                                                \
    "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"

typedef struct {
    unsigned char bytes[2048];
    size_t size;
} file;

static char error[256];

static file make_file(int version, const char *header, const void *data, size_t data_size) {
    size_t prefix = version == 1 ? 10 : 12, length = strlen(header);
    file made = {{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, length & 0xFF, length >> 8},
                 prefix + length + data_size};
    memcpy(made.bytes + prefix, header, length + 1);
    memcpy(made.bytes + prefix + length, data, data_size);
    return made;
}

static bool convert_one(const char *descr, const char *bytes, npy_type type, void *element) {
    char header[128];
    snprintf(header, sizeof header, HEADER("'%s'", "False", "()"), descr);
    file made = make_file(1, header, bytes, (size_t)(descr[2] - '0'));
    npy_array array;
    assert_true(npy_parse(made.bytes, made.size, &array, error, sizeof error));
    return npy_convert(&array, type, element, error, sizeof error);
}

static void decodes_every_element_type(void **state) {
    (void)state;
    static const struct {
        const char *descr, *bytes;
        float value;
    } samples[] = {
        {"<f2", "\x00\xC1", -2.5F},
        {">f2", "\x00\x01", 0x1p-24F},
        {">f2", "\x7B\xFF", 65504},
        {">f2", "\xFC\x00", -INFINITY},
        {"<f4", "\x00\x00\xC0\x3F", 1.5F},
        {">f4", "\x3F\xC0\x00\x00", 1.5F},
        {">f8", "\x3F\xB9\x99\x99\x99\x99\x99\x9A", 0.1F},
        {"|i1", "\x80", -128},
        {"|u1", "\x80", 128},
        {"<i2", "\xFE\xFF", -2},
        {">u2", "\x01\x02", 258},
        {">i4", "\xFF\xFF\xFF\x00", -256},
        {"<u4", "\x00\x00\x00\x80", 0x1p31F},
        {">i8", "\x80\x00\x00\x00\x00\x00\x00\x00", -0x1p63F},
        {"<u8", "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 0x1p64F},
        {"|b1", "\x01", 1},
    };
    float value = 0;
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        assert_true(convert_one(samples[i].descr, samples[i].bytes, NPY_F32, &value));
        if (value != samples[i].value)
            fail_msg("sample %zu (%s) gave %g", i, samples[i].descr, value);
    }
    assert_true(convert_one(">f2", "\x7E\x00", NPY_F32, &value) && isnan(value));
}

static void refuses_values_that_the_type_cannot_hold(void **state) {
    (void)state;
    int8_t s8 = 0;
    uint8_t u8 = 0;
    int32_t s32 = 0;
    float f32 = 0;
    assert_true(convert_one(">i2", "\xFF\x80", NPY_S8, &s8) && s8 == -128);
    assert_false(convert_one(">i2", "\xFF\x7F", NPY_S8, &s8));
    assert_false(convert_one("|u1", "\x80", NPY_S8, &s8));
    assert_string_equal(error, "element 0 is 128; expected integers from -128 to 127");
    assert_true(convert_one(">f2", "\x5B\xF8", NPY_U8, &u8) && u8 == 255);
    assert_false(convert_one("|i1", "\xFF", NPY_U8, &u8));
    assert_false(convert_one(">f2", "\x38\x00", NPY_U8, &u8));
    assert_false(convert_one(">f2", "\x7E\x00", NPY_U8, &u8));
    assert_true(convert_one(">u4", "\x7F\xFF\xFF\xFF", NPY_S32, &s32) && s32 == INT32_MAX);
    assert_false(convert_one(">u4", "\x80\x00\x00\x00", NPY_S32, &s32));
    assert_false(convert_one(">f8", "\x47\xF0\x00\x00\x00\x00\x00\x00", NPY_F32, &f32));
}

static void reorders_fortran_arrays_in_every_version(void **state) {
    (void)state;
    const uint8_t stored[] = {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
    for (int version = 1; version <= 3; version++) {
        file made = make_file(version, HEADER("'|u1'", "True", "(2, 3, 2)"), stored, sizeof stored);
        npy_array array;
        uint8_t elements[sizeof stored];
        assert_true(npy_parse(made.bytes, made.size, &array, error, sizeof error));
        assert_int_equal(array.count, sizeof stored);
        assert_true(npy_convert(&array, NPY_U8, elements, error, sizeof error));
        for (size_t i = 0; i < sizeof stored; i++)
            assert_int_equal(elements[i], i);
    }
}

static void reads_headers_of_other_writers(void **state) {
    (void)state;
    file made =
        make_file(1, "{\"shape\":(2L,1L),\"fortran_order\":False,\"descr\":\"u1\"}", "ab", 2);
    npy_array array;
    assert_true(npy_parse(made.bytes, made.size, &array, error, sizeof error));
    assert_true(array.shape.rank == 2 && array.shape.size[0] == 2 && array.shape.size[1] == 1);
}

static void names_what_is_wrong(void **state) {
    (void)state;
    static const char *const refusals[][2] = {
        {HEADER("'<c8'", "False", "()"), "complex"},
        {HEADER("'|O'", "False", "()"), "objects"},
        {HEADER("'<U1'", "False", "()"), "strings"},
        {HEADER("[('a', '<f4')]", "False", "()"), "structured"},
        {HEADER("''", "False", "()"), "damaged"},
        {HEADER("'<f4'", "0", "()"), "damaged"},
        {HEADER("'<f4'", "False", "(-1,)"), "damaged"},
        {HEADER("'<f4'", "False", "(1 1)"), "damaged"},
        {HEADER("'<f4'", "False", "(9223372036854775808,)"), "damaged"},
        {HEADER("'<f4'", "False", "()") "x", "damaged"},
        {"{'descr': '<f4', 'shape': ()}", "damaged"},
        {"{'descr': '<f4', 'shape': (), 'shape': ()}", "damaged"},
        {HEADER("'<f4'", "False", "(4294967296, 4294967296)"), "too large"},
        {HEADER("'<f4'", "False", "(4611686018427387905,)"), "too large"},
        {HEADER("'<f4'", "False", "(2,)"), "cut off"},
        {HEADER("'<f2'", "False", "()"), "after the array"},
        {HEADER("'<f4'", "False", "(4294967296, 0)"), "after the array"},
    };
    npy_array array;
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        file made = make_file(1, refusals[i][0], "1234", 4);
        if (npy_parse(made.bytes, made.size, &array, error, sizeof error) ||
            !strstr(error, refusals[i][1]))
            fail_msg("%s gave '%s'", refusals[i][0], error);
    }
    file future = make_file(4, HEADER("'<f4'", "False", "()"), "1234", 4);
    assert_false(npy_parse(future.bytes, future.size, &array, error, sizeof error));
    assert_non_null(strstr(error, "version 4.0"));
}

// Each prefix gets a block of its own size, so that a sanitizer sees any read past it.
static void refuses_a_file_cut_at_any_byte(void **state) {
    (void)state;
    file whole = make_file(2, HEADER("'<i2'", "False", "(1, 2)"), "1234", 4);
    for (size_t size = 1; size < whole.size; size++) {
        void *prefix = malloc(size);
        memcpy(prefix, whole.bytes, size);
        npy_array array;
        bool parsed = npy_parse(prefix, size, &array, error, sizeof error);
        free(prefix);
        assert_false(parsed);
        assert_non_null(strstr(error, "cut off"));
    }
}

static void reads_back_the_longest_header_it_writes(void **state) {
    (void)state;
    npy_shape shape = {.rank = NPY_MAX_RANK};
    for (int axis = 1; axis < NPY_MAX_RANK; axis++)
        shape.size[axis] = INT64_MAX;
    char header[NPY_MAX_HEADER_SIZE];
    size_t size = npy_format_header(NPY_S64, &shape, header);
    assert_int_equal(size % 64, 0);
    npy_array array;
    assert_true(npy_parse(header, size, &array, error, sizeof error));
    assert_true(array.kind == 'i' && array.item_size == 8 && array.count == 0);
    assert_memory_equal(array.shape.size, shape.size, sizeof shape.size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_every_element_type),
        cmocka_unit_test(refuses_values_that_the_type_cannot_hold),
        cmocka_unit_test(reorders_fortran_arrays_in_every_version),
        cmocka_unit_test(reads_headers_of_other_writers),
        cmocka_unit_test(names_what_is_wrong),
        cmocka_unit_test(refuses_a_file_cut_at_any_byte),
        cmocka_unit_test(reads_back_the_longest_header_it_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
