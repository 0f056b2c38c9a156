// Reads the elements of a tensor as floats, less their zero point.
#ifndef PF_KERNELS_READ_H
#define PF_KERNELS_READ_H

#include "kernels/body.h"
#ifdef PF_INTEGER
#include "kernels/quantised.h"
#endif

#ifdef PF_INTEGER

// A byte in the low bits of 2^23 is a float already.
typedef struct {
    i32vec to_float;
    vec zero;
} reader;

PF_INLINE reader reader_for(uint8_t flip, int32_t signed_zero) {
    return (reader){i32vec_of_bits(vec_splat(0x1p23F)) | (flip ^ 0x80U),
                    vec_splat(0x1p23F + 128 + (float)signed_zero)};
}

PF_INLINE reader reader_of(const pf_quant *quant) {
    return reader_for(quant->flip, quant->input_zero);
}

// `partial` and `four` are constants; the second says whether `count` is at least 4.
PF_INLINE vec read_floats(reader with, pf_address from, bool partial, bool four, size_t count) {
    const i32vec bytes =
        partial ? load_few_widened(from, count, four) : i32vec_load_bytes((const void *)from);
    return vec_sub(vec_of_bits(bytes ^ with.to_float), with.zero);
}

// Adds the residual to a sum that is in steps. `partial` is a constant.
PF_INLINE vec with_residual(const pf_quant_residual *how, reader with, vec sum, pf_address from,
                            bool partial, size_t count) {
    const vec rounder = vec_broadcast(&how->rounder);
    const vec clamped =
        vec_at_most(vec_at_least(sum, vec_broadcast(&how->min)), vec_broadcast(&how->max));
    const vec other = partial && count < 4 ? read_floats(with, from, true, false, count)
                                           : read_floats(with, from, partial, true, count);
    return vec_add(vec_mul(vec_sub(vec_add(clamped, rounder), rounder), vec_broadcast(&how->scale)),
                   vec_mul(other, vec_broadcast(&how->residual_scale)));
}

#else

typedef const pf_quant *reader; // floats need none

PF_INLINE reader reader_of(const pf_quant *quant) {
    return quant;
}

PF_INLINE vec read_floats(reader with, pf_address from, bool partial, bool four, size_t count) {
    (void)with;
    (void)four;
    return vec_load_some(floats_at(from), partial, count);
}

#endif

#endif
