// One instruction set's table, for floats or for 8 bits. A set that needs its own version of a
// kernel gives it the same name and builds it in place of the shared body.
#include "kernels/body.h"

const pf_kernels PF_NAME(kernels) = {
    .lanes = VEC_LANES,
    .memory = {PF_MEMORY},
    .dense = PF_NAME(dense),
    .slide = PF_SHARED(slide),
    .pool = &PF_SHARED(pool),
    .finish = PF_SHARED(finish),
#ifndef PF_DOT_PRODUCT // which is faster than Winograd's algorithm in 16 bits
    .product = PF_NAME(product),
    .transform = &PF_NAME(transform),
#endif
#ifdef PF_INTEGER
    .word_elements = WORD_ELEMENTS,
    .words_are_split = WORDS_ARE_SPLIT,
#ifdef WORDS_ARE_UNSIGNED
    .words_are_unsigned = true,
#endif
    .transform_lanes = HVEC_LANES,
    .stage = PF_NAME(stage),
#else
    .word_elements = 1,
    .transform_lanes = VEC_LANES,
    .transpose = PF_NAME(transpose),
#endif
};
