#include "outcome.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void complain(const char *format, ...) {
    char line[8192]; // room for the longest path and a message
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    // A file name or an argument may hold a line break.
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stderr, "padfuse: %s\n", line);
}
