// Lines of Python, held back until a spelling is known to work.
#ifndef PADFUSE_COMMAND_SCRIPT_H
#define PADFUSE_COMMAND_SCRIPT_H

#include <stdint.h>

typedef struct {
    char text[4096];
} script;

// Returned by value, so that it can be an argument of script_add.
typedef struct {
    char text[256];
} phrase;

__attribute__((format(printf, 2, 3))) void script_add(script *s, const char *format, ...);
__attribute__((format(printf, 1, 2))) phrase phrase_of(const char *format, ...);

// "1, 2"
phrase python_items(const int64_t *values, int count);
// "(1, 2)", or "1" where all are equal.
phrase python_sizes(const int64_t *values, int count);
// Adds ", name=(1, 2)" unless every value is the default.
void script_add_sizes(script *s, const char *name, const int64_t *values, int count,
                      int64_t default_value);
phrase python_float(float value);

#endif
