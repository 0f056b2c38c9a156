// An allocator for the library that guards, counts and, on request, fails its allocations.
#ifndef PADFUSE_TESTS_ALLOCATOR_H
#define PADFUSE_TESTS_ALLOCATOR_H

#include "guarded.h"
#include "padfuse.h"

typedef struct {
    guard_side side;
    size_t distance;     // from the guard, in bytes
    size_t failing_call; // counted from 1; 0 for none
    size_t calls;
    guarded blocks[512];
} test_allocator;

void allocator_attach(test_allocator *allocator, padfuse_desc *desc);
void allocator_make_read_only(const test_allocator *allocator);
size_t allocator_live_bytes(const test_allocator *allocator);

#endif
