#include "allocator.h"

#include "check.h"

static void *allocate_block(void *context, size_t size) {
    test_allocator *allocator = context;
    REQUIRE(size > 0, "an allocation of no bytes");
    if (++allocator->calls == allocator->failing_call)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(allocator->blocks); i++)
        if (!allocator->blocks[i].data) {
            allocator->blocks[i] = guarded_new(size, allocator->side, allocator->distance);
            return allocator->blocks[i].data;
        }
    FAIL("too many live allocations");
}

static void release_block(void *context, void *memory) {
    test_allocator *allocator = context;
    for (size_t i = 0; i < COUNT_OF(allocator->blocks); i++)
        if (memory && allocator->blocks[i].data == memory) {
            guarded_free(&allocator->blocks[i], "library's own allocation");
            return;
        }
    FAIL("released %p, which is not a live allocation", memory);
}

void allocator_attach(test_allocator *allocator, padfuse_desc *desc) {
    desc->allocate = allocate_block;
    desc->release = release_block;
    desc->allocator_context = allocator;
}

void allocator_make_read_only(const test_allocator *allocator) {
    for (size_t i = 0; i < COUNT_OF(allocator->blocks); i++)
        if (allocator->blocks[i].data)
            guarded_make_read_only(&allocator->blocks[i]);
}

size_t allocator_live_bytes(const test_allocator *allocator) {
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(allocator->blocks); i++)
        bytes += allocator->blocks[i].size;
    return bytes;
}
