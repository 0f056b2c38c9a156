// The header of a .npy file: a magic string, a version, a length and a Python dictionary.
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "npy.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, LENGTH_OFFSET = 8, VERSION_1_PREFIX = 10, DATA_ALIGNMENT = 64 };

typedef struct {
    const unsigned char *next, *end;
    char *error;
    size_t error_size;
} reader;

__attribute__((format(printf, 2, 3))) static void report(reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(r->error, r->error_size, format, arguments);
    va_end(arguments);
}

static bool damaged(reader *r, const char *expectation) {
    report(r, "damaged header: expected %s", expectation);
    return false;
}

static bool machine_is_big_endian(void) {
    const uint16_t one = 1;
    return *(const unsigned char *)&one == 0;
}

static void skip_spaces(reader *r) {
    while (r->next < r->end && isspace(*r->next))
        r->next++;
}

static bool take(reader *r, const char *token) {
    skip_spaces(r);
    size_t length = strlen(token);
    if ((size_t)(r->end - r->next) < length || memcmp(r->next, token, length) != 0)
        return false;
    r->next += length;
    return true;
}

static bool read_string(reader *r, char *text, size_t capacity) {
    if (!take(r, "'") && !take(r, "\""))
        return false;
    unsigned char quote = r->next[-1];
    for (size_t length = 0; length < capacity && r->next < r->end && isprint(*r->next); length++) {
        if (*r->next++ == quote) {
            text[length] = '\0';
            return true;
        }
        text[length] = (char)r->next[-1];
    }
    return false;
}

static bool is_supported(const char *code) {
    static const char *const codes[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        if (strcmp(code, codes[i]) == 0)
            return true;
    return false;
}

static const char *describe_unsupported(char kind) {
    switch (kind) {
    case 'c': return "complex numbers";
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "strings";
    case 'f': return "long doubles";
    default: return "elements of another type";
    }
}

static bool read_element_type(reader *r, npy_array *array) {
    static const char wanted[] = "expected float16, float32, float64, integers or booleans";
    char descr[32] = "";
    if (take(r, "[")) {
        report(r, "holds a structured array; %s", wanted);
        return false;
    }
    if (!read_string(r, descr, sizeof descr) || !descr[0])
        return damaged(r, "a type such as '<f4'");
    const char *code = strchr("<>|=", descr[0]) ? descr + 1 : descr;
    if (!is_supported(code)) {
        report(r, "holds %s ('%s'); %s", describe_unsupported(code[0]), descr, wanted);
        return false;
    }
    array->kind = code[0];
    array->item_size = (size_t)(code[1] - '0');
    array->big_endian = descr[0] == '>' || (descr[0] != '<' && machine_is_big_endian());
    return true;
}

static bool read_order(reader *r, npy_array *array) {
    array->fortran_order = take(r, "True");
    return array->fortran_order || take(r, "False") || damaged(r, "True or False");
}

static bool read_size(reader *r, int64_t *size) {
    skip_spaces(r);
    const unsigned char *first = r->next;
    for (*size = 0; r->next < r->end && isdigit(*r->next); r->next++) {
        int digit = *r->next - '0';
        if (*size > (INT64_MAX - digit) / 10)
            return false;
        *size = *size * 10 + digit;
    }
    if (r->next == first)
        return false;
    (void)take(r, "L"); // Python 2's long integers
    return true;
}

static bool read_shape(reader *r, npy_array *array) {
    npy_shape *shape = &array->shape;
    if (!take(r, "("))
        return damaged(r, "a shape such as (2, 3)");
    while (!take(r, ")")) {
        if (shape->rank == NPY_MAX_RANK)
            return damaged(r, "at most 64 dimensions");
        if (!read_size(r, &shape->size[shape->rank++]))
            return damaged(r, "sizes from 0 to 2^63 - 1 in the shape");
        if (!take(r, ","))
            return take(r, ")") || damaged(r, "a shape such as (2, 3)");
    }
    return true;
}

static bool read_dictionary(reader *r, npy_array *array) {
    static const char contents[] = "a dictionary of descr, fortran_order and shape";
    static const struct {
        const char *key;
        bool (*read)(reader *, npy_array *);
    } entries[] = {
        {"descr", read_element_type}, {"fortran_order", read_order}, {"shape", read_shape}};
    enum { ENTRY_COUNT = sizeof entries / sizeof *entries };
    bool seen[ENTRY_COUNT] = {false};
    if (!take(r, "{"))
        return damaged(r, contents);
    for (int remaining = ENTRY_COUNT; remaining > 0; remaining--) {
        char key[16] = "";
        if (!read_string(r, key, sizeof key) || !take(r, ":"))
            return damaged(r, contents);
        int entry = 0;
        while (entry < ENTRY_COUNT && strcmp(key, entries[entry].key) != 0)
            entry++;
        if (entry == ENTRY_COUNT || seen[entry])
            return damaged(r, contents);
        seen[entry] = true;
        if (!entries[entry].read(r, array))
            return false;
        if (!take(r, ",") && remaining > 1)
            return damaged(r, contents);
    }
    if (!take(r, "}"))
        return damaged(r, contents);
    skip_spaces(r);
    return r->next == r->end || damaged(r, "only spaces after the dictionary");
}

// Narrows the reader from the whole file to the dictionary.
static bool read_prefix(reader *r) {
    const unsigned char *file = r->next;
    size_t size = (size_t)(r->end - file);
    if (!npy_has_magic(file, size)) {
        report(r, size >= 2 && memcmp(file, "PK", 2) == 0
                      ? "is a zip archive, such as .npz; expected one array from numpy.save"
                      : "is not a .npy file; expected an array from numpy.save");
        return false;
    }
    int version = size >= LENGTH_OFFSET ? file[MAGIC_SIZE] : 1;
    int minor = size >= LENGTH_OFFSET ? file[MAGIC_SIZE + 1] : 0;
    if (version < 1 || version > 3 || minor != 0) {
        report(r, "has format version %d.%d; expected 1.0, 2.0 or 3.0", version, minor);
        return false;
    }
    size_t prefix = version == 1 ? VERSION_1_PREFIX : LENGTH_OFFSET + 4, length = 0;
    for (size_t i = prefix; size >= prefix && i > LENGTH_OFFSET; i--)
        length = length << 8 | file[i - 1];
    if (size < prefix || size - prefix < length) {
        report(r, "is cut off: expected a whole header, found %zu bytes", size);
        return false;
    }
    r->next = file + prefix;
    r->end = r->next + length;
    return true;
}

static bool count_elements(npy_array *array) {
    const npy_shape *shape = &array->shape;
    array->count = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->size[axis] == 0)
            return true;
    // Bounded for the widest type, so that the caller's size for npy_convert cannot overflow.
    const size_t most = SIZE_MAX / sizeof(int64_t);
    array->count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if ((uint64_t)shape->size[axis] > most / array->count)
            return false;
        array->count *= (size_t)shape->size[axis];
    }
    return true;
}

bool npy_has_magic(const void *bytes, size_t size) {
    return memcmp(bytes, MAGIC, size < MAGIC_SIZE ? size : MAGIC_SIZE) == 0;
}

bool npy_parse(const void *bytes, size_t size, npy_array *array, char *error, size_t error_size) {
    if (size == 0) {
        snprintf(error, error_size, "is empty; expected an array from numpy.save");
        return false;
    }
    const unsigned char *file = bytes;
    reader r = {file, file + size, error, error_size};
    npy_array parsed = {0};
    if (!read_prefix(&r) || !read_dictionary(&r, &parsed))
        return false;
    if (!count_elements(&parsed)) {
        report(&r, "has a shape too large for this machine's memory");
        return false;
    }
    parsed.data = r.end;
    size_t needed = parsed.count * parsed.item_size, found = (size_t)(file + size - r.end);
    if (found != needed) {
        report(&r, "%s: expected %zu bytes of data, found %zu",
               found < needed ? "is cut off" : "has bytes after the array", needed, found);
        return false;
    }
    *array = parsed;
    return true;
}

void npy_format_shape(const npy_shape *shape, char text[NPY_SHAPE_TEXT_SIZE]) {
    size_t used = 0;
    text[used++] = '(';
    for (int axis = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(text + used, NPY_SHAPE_TEXT_SIZE - used, "%s%" PRId64,
                                 axis ? ", " : "", shape->size[axis]);
    snprintf(text + used, NPY_SHAPE_TEXT_SIZE - used, "%s)", shape->rank == 1 ? "," : "");
}

size_t npy_format_header(npy_type type, const npy_shape *shape, char header[NPY_MAX_HEADER_SIZE]) {
    static const char *const codes[] = {
        [NPY_F32] = "f4", [NPY_S8] = "i1", [NPY_U8] = "u1", [NPY_S32] = "i4", [NPY_S64] = "i8"};
    const char *order = machine_is_big_endian() ? ">" : "<";
    char sizes[NPY_SHAPE_TEXT_SIZE];
    npy_format_shape(shape, sizes);
    size_t size = VERSION_1_PREFIX;
    size += (size_t)snprintf(header + size, NPY_MAX_HEADER_SIZE - size,
                             "{'descr': '%s%s', 'fortran_order': False, 'shape': %s, }",
                             npy_type_size(type) == 1 ? "|" : order, codes[type], sizes);
    do
        header[size++] = ' ';
    while (size % DATA_ALIGNMENT != 0);
    header[size - 1] = '\n';
    size_t length = size - VERSION_1_PREFIX;
    const unsigned char version_and_length[] = {1, 0, length & 0xFF, length >> 8};
    memcpy(header, MAGIC, sizeof MAGIC);
    memcpy(header + MAGIC_SIZE, version_and_length, sizeof version_and_length);
    return size;
}
