// Where a reader puts the one line that says why it refused its input.
#ifndef PADFUSE_TOOLS_ERROR_LINE_H
#define PADFUSE_TOOLS_ERROR_LINE_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char *text;
    size_t size;
} error_line;

// Prints into the line, and gives false. A macro, so that static analysis sees the result.
#define REJECT(error, ...) ((void)snprintf((error).text, (error).size, __VA_ARGS__), false)

#endif
