// One instruction set's table. A set that needs its own version of a kernel gives it the same name
// and builds it in place of the shared body.
#include "kernels/body.h"

const pf_kernels PF_NAME(kernels) = {
    .isa = PF_ISA,
    .lanes = VEC_LANES,
    .dense = PF_NAME(dense),
    .slide = PF_NAME(slide),
    .product = PF_NAME(product),
    .transform = &PF_NAME(transform),
    .pool = &PF_NAME(pool),
    .finish = PF_NAME(finish),
    .transpose = PF_NAME(transpose),
};
