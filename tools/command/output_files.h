// Saving results so that they all appear whole, or none does.
#ifndef PADFUSE_COMMAND_OUTPUT_FILES_H
#define PADFUSE_COMMAND_OUTPUT_FILES_H

#include "npy.h"
#include "outcome.h"

enum { MAX_OUTPUT_FILES = 2 };

typedef struct {
    const char *path;
    npy_type type;
    npy_shape shape;
    const void *elements;
    size_t count;
} output_file;

// Call with no other thread running: it holds back signals and reads the umask.
outcome output_files_save(const output_file *files, size_t count);

#endif
