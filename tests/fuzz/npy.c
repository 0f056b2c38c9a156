// Any bytes, through the .npy reader, and what it accepts back through the writer.
#include "npy.h"
#include "fuzz.h"

static void check_extent(const npy_array *array, const uint8_t *file, size_t size) {
    HOLDS(array->shape.rank >= 0 && array->shape.rank <= NPY_MAX_RANK);
    bool empty = false, overflows = false;
    size_t count = 1;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        HOLDS(array->shape.size[axis] >= 0);
        empty |= array->shape.size[axis] == 0;
        overflows |= __builtin_mul_overflow(count, array->shape.size[axis], &count);
    }
    HOLDS(array->count == count && (empty || !overflows) && count <= size);
    HOLDS(array->data > file && array->data + count * array->item_size == file + size);
}

static void check_round_trip(const npy_array *array, npy_type type, const void *elements) {
    char header[NPY_MAX_HEADER_SIZE], error[ERROR_SIZE];
    const size_t header_size = npy_format_header(type, &array->shape, header);
    const size_t bytes = array->count * npy_type_size(type);
    char *file = malloc(header_size + bytes), *again = malloc(bytes + 1);
    HOLDS(file && again);
    memcpy(file, header, header_size);
    memcpy(file + header_size, elements, bytes);
    npy_array written;
    HOLDS(npy_parse(file, header_size + bytes, &written, error, sizeof error));
    HOLDS(written.shape.rank == array->shape.rank);
    HOLDS(memcmp(written.shape.size, array->shape.size, sizeof written.shape.size) == 0);
    HOLDS(npy_convert(&written, type, again, error, sizeof error));
    HOLDS(memcmp(again, elements, bytes) == 0);
    free(again);
    free(file);
}

// Two conversions over different fills agree only if every element is stored.
static void check_conversion(const npy_array *array, npy_type type) {
    const size_t bytes = array->count * npy_type_size(type), room = bytes ? bytes : 1;
    char *over_zeros = calloc(room, 1), *over_ones = malloc(room), error[ERROR_SIZE];
    HOLDS(over_zeros && over_ones);
    memset(over_ones, 0xFF, room);
    if (npy_convert(array, type, over_zeros, error, sizeof error)) {
        HOLDS(npy_convert(array, type, over_ones, error, sizeof error));
        HOLDS(memcmp(over_zeros, over_ones, bytes) == 0);
        check_round_trip(array, type, over_zeros);
    } else {
        HOLDS(is_one_whole_line(error));
        HOLDS(type != NPY_F32 || (array->kind == 'f' && array->item_size == sizeof(double)));
    }
    free(over_ones);
    free(over_zeros);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    npy_array array;
    char error[ERROR_SIZE];
    memset(error, 0x7F, sizeof error);
    if (!npy_parse(data, size, &array, error, sizeof error)) {
        HOLDS(is_one_whole_line(error));
        return 0;
    }
    HOLDS(npy_has_magic(data, size));
    check_extent(&array, data, size);
    for (npy_type type = NPY_F32; type <= NPY_S64; type++)
        check_conversion(&array, type);
    HOLDS(!npy_parse(data, size - 1, &array, error, sizeof error));
    return 0;
}
