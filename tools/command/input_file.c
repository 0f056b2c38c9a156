#include "input_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_READ = 1 << 16 };

typedef struct {
    unsigned char *bytes;
    size_t size;
} contents;

// Grows as it reads, since a pipe has no size, but stops early on what is not a .npy file.
static outcome read_stream(FILE *stream, const char *path, contents *file) {
    for (size_t capacity = FIRST_READ; capacity > 0; capacity *= 2) {
        unsigned char *grown = realloc(file->bytes, capacity);
        if (!grown)
            break;
        file->bytes = grown;
        file->size += fread(grown + file->size, 1, capacity - file->size, stream);
        if (ferror(stream))
            return REFUSE("%s: cannot read: %s", path, strerror(errno));
        if (file->size < capacity || !npy_has_magic(grown, file->size))
            return SUCCEEDED;
    }
    return out_of_memory(path);
}

static bool has_shape(const npy_array *array, const expected_array *expected) {
    const npy_shape *shape = &expected->shape;
    if (expected->or_one_value && array->count == 1)
        return true;
    return array->shape.rank == shape->rank &&
           memcmp(array->shape.size, shape->size, (size_t)shape->rank * sizeof *shape->size) == 0;
}

static outcome decode(const contents *file, const char *path, const expected_array *expected,
                      loaded_array *loaded) {
    char error[MESSAGE_SIZE];
    npy_array array;
    if (!npy_parse(file->bytes, file->size, &array, error, sizeof error))
        return REFUSE("%s: %s", path, error);
    if (!has_shape(&array, expected)) {
        char wanted[NPY_SHAPE_TEXT_SIZE], found[NPY_SHAPE_TEXT_SIZE];
        npy_format_shape(&expected->shape, wanted);
        npy_format_shape(&array.shape, found);
        return REFUSE("%s: has shape %s; expected %s: %s", path, found, wanted, expected->axes);
    }
    loaded->count = array.count;
    loaded->elements = calloc(array.count ? array.count : 1, npy_type_size(expected->type));
    if (!loaded->elements)
        return out_of_memory(path);
    if (!npy_convert(&array, expected->type, loaded->elements, error, sizeof error))
        return REFUSE("%s: %s", path, error);
    return SUCCEEDED;
}

outcome input_file_load(const char *path, const expected_array *expected, loaded_array *loaded) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return REFUSE("%s: cannot open: %s", path, strerror(errno));
    contents file = {0};
    outcome result = read_stream(stream, path, &file);
    fclose(stream);
    if (result == SUCCEEDED)
        result = decode(&file, path, expected, loaded);
    free(file.bytes);
    return result;
}
