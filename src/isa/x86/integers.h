// What the integer vectors of x86's sets have in common.
#ifndef PF_ISA_X86_INTEGERS_H
#define PF_ISA_X86_INTEGERS_H

#include "isa/wide_integers.h"

// As a float: on Zen the integer broadcast takes a vector pipe, and this one does not.
PF_INLINE i32vec i32vec_broadcast(const void *from) {
    typedef float any_float __attribute__((may_alias, aligned(1)));
    return (i32vec)vec_splat(*(const any_float *)from);
}

#endif
