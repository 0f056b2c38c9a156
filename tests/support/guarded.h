// Memory between two inaccessible pages. What the pages cannot cover holds a canary, and under ASan
// may not even be read.
#ifndef PADFUSE_TESTS_GUARDED_H
#define PADFUSE_TESTS_GUARDED_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { AGAINST_FRONT, AGAINST_BACK } guard_side;

typedef struct {
    unsigned char *data;
    size_t size;
    unsigned char *pages; // the accessible ones
    size_t pages_size;
} guarded;

// `size` bytes that lie `distance` bytes from the guard on one side. They start as canaries, which
// read as signalling NaNs, so that even arithmetic written back over one changes it.
guarded guarded_new(size_t size, guard_side side, size_t distance);
void guarded_make_read_only(const guarded *memory);
void guarded_make_writable(const guarded *memory);
// These do nothing without ASan, which cannot forbid the bytes before an allowed one in a word.
void forbid_access(const unsigned char *begin, size_t size);
void allow_access(const unsigned char *begin, size_t size);
void write_canaries(unsigned char *begin, size_t size);
bool holds_canaries(const unsigned char *begin, size_t size);
// Fails if a byte on either side was written. Does nothing to a zeroed struct.
void guarded_free(guarded *memory, const char *name);

#endif
