#include "check.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static char context[1024];
static char context_detail[512];

void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error("%s:%d: ", file, line);
    vprint_error(format, arguments);
    print_error("\n");
    va_end(arguments);
    fail();
    abort();
}

void require_ok_at(const char *file, int line, const char *call, padfuse_status status) {
    if (status.code != PADFUSE_OK)
        fail_at(file, line, "%s was refused: %s", call, status.message);
    if (!status.message)
        fail_at(file, line, "%s gave a NULL message", call);
}

void require_refused_at(const char *file, int line, padfuse_status status, padfuse_code code,
                        const char *field) {
    if (status.code != code || !has_word(status.message, field))
        fail_at(file, line, "expected code %d naming \"%s\", got code %d, \"%s\"", (int)code, field,
                (int)status.code, status.message);
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

bool has_word(const char *text, const char *word) {
    for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
            return true;
    return false;
}

void set_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    context_detail[0] = '\0';
}

void set_context_detail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context_detail, sizeof context_detail, format, arguments);
    va_end(arguments);
}

void clear_context(void) {
    context[0] = context_detail[0] = '\0';
}

int print_context(void **state) {
    (void)state;
    if (context[0])
        print_error("  %s\n  %s\n", context, context_detail);
    clear_context();
    return 0;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    REQUIRE(memory, "out of memory for %zu items of %zu bytes", count, size);
    return memory;
}

uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    if (!text)
        return fallback;
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    REQUIRE(end != text && !*end, "%s must be a whole number", name);
    return value;
}
