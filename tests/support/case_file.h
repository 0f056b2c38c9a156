// The recorded answers in tests/cases, run as one cmocka test each.
#ifndef PADFUSE_TESTS_CASE_FILE_H
#define PADFUSE_TESTS_CASE_FILE_H

#include "check.h"
#include "layer.h"

// The text after each key, or NULL.
typedef struct {
    const char *name, *layer, *from, *error, *shape;
    const char *input, *weights, *bias, *residual, *scales, *zero_points, *output, *indices;
} recorded_case;

test_layer case_layer(const recorded_case *recorded);
layer_result case_answer(const recorded_case *recorded, const padfuse_desc *desc);

// Runs `test` with each case of the files as its state, and then `last` if it is not NULL.
// Returns an exit status.
int run_case_files(const char *const *files, size_t file_count, CMUnitTestFunction test,
                   const struct CMUnitTest *last);

#endif
