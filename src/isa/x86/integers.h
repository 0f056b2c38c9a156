// What the integer vectors of x86's sets have in common.
#ifndef PF_ISA_X86_INTEGERS_H
#define PF_ISA_X86_INTEGERS_H

#include "isa/wide_integers.h"

// Without VNNI, products are of 16-bit elements: the instruction for bytes saturates on full-range
// data.
#ifdef PF_DOT_PRODUCT
#define WORD_ELEMENTS 4
#define WORDS_ARE_UNSIGNED
#else
#define WORD_ELEMENTS 2
#endif
#define WORDS_ARE_SPLIT 0
#define I32VEC_HAS_PACKS
#define U8VEC_HAS_LOOK_UP

// Not by intrinsics: their casts to 64-bit lanes make GCC keep each sum in two registers.
PF_INLINE i32vec i32vec_load(const void *from) {
    typedef i32vec any_i32vec __attribute__((may_alias, aligned(1)));
    return *(const any_i32vec *)from;
}

PF_INLINE void i32vec_store(void *to, i32vec x) {
    typedef i32vec any_i32vec __attribute__((may_alias, aligned(1)));
    *(any_i32vec *)to = x;
}

PF_INLINE vec i32vec_to_float(i32vec x) {
    return __builtin_convertvector((signed_i32vec)x, vec);
}

// As a float: on Zen the integer broadcast takes a vector pipe, and this one does not.
PF_INLINE i32vec i32vec_broadcast(const void *from) {
    typedef float any_float __attribute__((may_alias, aligned(1)));
    return (i32vec)vec_splat(*(const any_float *)from);
}

#endif
