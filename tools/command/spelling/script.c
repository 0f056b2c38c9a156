#include "script.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void script_add(script *s, const char *format, ...) {
    size_t used = strlen(s->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->text + used, sizeof s->text - used, format, arguments);
    va_end(arguments);
}

phrase phrase_of(const char *format, ...) {
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static bool all_equal(const int64_t *values, int count, int64_t value) {
    for (int i = 0; i < count; i++)
        if (values[i] != value)
            return false;
    return true;
}

phrase python_items(const int64_t *values, int count) {
    phrase items = {""};
    for (int i = 0; i < count; i++)
        items = phrase_of("%s%s%" PRId64, items.text, i ? ", " : "", values[i]);
    return items;
}

phrase python_sizes(const int64_t *values, int count) {
    if (all_equal(values, count, values[0]))
        return python_items(values, 1);
    return phrase_of("(%s)", python_items(values, count).text);
}

void script_add_sizes(script *s, const char *name, const int64_t *values, int count,
                      int64_t default_value) {
    if (!all_equal(values, count, default_value))
        script_add(s, ", %s=%s", name, python_sizes(values, count).text);
}

phrase python_float(float value) {
    if (!isfinite(value))
        return phrase_of("float(\"%g\")", value);
    phrase brief = phrase_of("%g", value);
    return strtof(brief.text, NULL) == value ? brief : phrase_of("%.*g", FLT_DECIMAL_DIG, value);
}
