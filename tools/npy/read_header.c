// Reads the header of a .npy file, and checks it against the file's size.
#include <ctype.h>
#include <string.h>

#include "error_line.h"
#include "format.h"
#include "npy.h"

typedef struct {
    const unsigned char *next, *end;
    error_line error;
} reader;

static bool damaged(reader *r, const char *expectation) {
    return REJECT(r->error, "damaged header: expected %s", expectation);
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
    if (take(r, "["))
        return REJECT(r->error, "holds a structured array; %s", wanted);
    if (!read_string(r, descr, sizeof descr) || !descr[0])
        return damaged(r, "a type such as '<f4'");
    const char *code = strchr("<>|=", descr[0]) ? descr + 1 : descr;
    if (!is_supported(code))
        return REJECT(r->error, "holds %s ('%s'); %s", describe_unsupported(code[0]), descr,
                      wanted);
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
    if (!npy_has_magic(file, size))
        return REJECT(r->error,
                      size >= 2 && memcmp(file, "PK", 2) == 0
                          ? "is a zip archive, such as .npz; expected one array from numpy.save"
                          : "is not a .npy file; expected an array from numpy.save");
    int version = size >= LENGTH_OFFSET ? file[MAGIC_SIZE] : 1;
    int minor = size >= LENGTH_OFFSET ? file[MAGIC_SIZE + 1] : 0;
    if (version < 1 || version > 3 || minor != 0)
        return REJECT(r->error, "has format version %d.%d; expected 1.0, 2.0 or 3.0", version,
                      minor);
    size_t prefix = version == 1 ? VERSION_1_PREFIX : LENGTH_OFFSET + 4, length = 0;
    for (size_t i = prefix; size >= prefix && i > LENGTH_OFFSET; i--)
        length = length << 8 | file[i - 1];
    if (size < prefix || size - prefix < length)
        return REJECT(r->error, "is cut off: expected a whole header, found %zu bytes", size);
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
    reader r = {file, file + size, {error, error_size}};
    npy_array parsed = {0};
    if (!read_prefix(&r) || !read_dictionary(&r, &parsed))
        return false;
    if (!count_elements(&parsed))
        return REJECT(r.error, "has a shape too large for this machine's memory");
    parsed.data = r.end;
    size_t needed = parsed.count * parsed.item_size, found = (size_t)(file + size - r.end);
    if (found != needed)
        return REJECT(r.error, "%s: expected %zu bytes of data, found %zu",
                      found < needed ? "is cut off" : "has bytes after the array", needed, found);
    *array = parsed;
    return true;
}
