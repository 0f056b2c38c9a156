// Loading an array that the layer needs.
#ifndef PADFUSE_COMMAND_INPUT_FILE_H
#define PADFUSE_COMMAND_INPUT_FILE_H

#include "npy.h"
#include "outcome.h"

typedef struct {
    npy_shape shape;
    const char *axes; // what the shape means, for the refusal
    npy_type type;
    bool or_one_value;
} expected_array;

typedef struct {
    void *elements; // the caller frees them, even after a failure
    size_t count;
} loaded_array;

outcome input_file_load(const char *path, const expected_array *expected, loaded_array *loaded);

#endif
