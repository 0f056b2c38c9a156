// cmocka, with failures that explain themselves.
#ifndef PADFUSE_TESTS_CHECK_H
#define PADFUSE_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "padfuse.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : FAIL(__VA_ARGS__))
#define REQUIRE_OK(call) require_ok_at(__FILE__, __LINE__, #call, call)
// The call fails with this code, and its message has `field` as a whole word.
#define REQUIRE_REFUSED(call, code, field) require_refused_at(__FILE__, __LINE__, call, code, field)

// A test whose context is printed if it fails.
#define TEST(function) cmocka_unit_test_teardown(function, print_context)

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void require_ok_at(const char *file, int line, const char *call, padfuse_status status);
void require_refused_at(const char *file, int line, padfuse_status status, padfuse_code code,
                        const char *field);
bool has_word(const char *text, const char *word);

// What is being tested, and how it is being run. Both are printed by a teardown rather than by
// FAIL, so that a fault on a guard page is explained too. A test that passes clears them.
void set_context(const char *format, ...) __attribute__((format(printf, 1, 2)));
void set_context_detail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void clear_context(void);
int print_context(void **state);

// A whole number from the environment.
uint64_t setting(const char *name, uint64_t fallback);

// Zeroed, and never NULL.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
