// How a depthwise kernel reads a vector of channels and stores a line of sums, in each type.
#ifndef PF_METHODS_DEPTHWISE_KERNELS_LANES_H
#define PF_METHODS_DEPTHWISE_KERNELS_LANES_H

#include "kernels/store.h"

#ifdef PF_INTEGER
// 8-bit values are multiplied as floats, which is exact while sums stay below 2^24. A byte in the
// low bits of 2^23 is a float already.
typedef struct {
    i32vec to_float;
    vec zero;
} byte_reader;

PF_INLINE byte_reader reader_of(const pf_epilogue *epilogue) {
    return (byte_reader){i32vec_of_bits(vec_splat(0x1p23F)) | (epilogue->quant.flip ^ 0x80U),
                         vec_splat(0x1p23F + 128 + (float)epilogue->quant.input_zero)};
}
#else
typedef const pf_epilogue *byte_reader; // floats need none

PF_INLINE byte_reader reader_of(const pf_epilogue *epilogue) {
    return epilogue;
}
#endif

// How the lanes of a vector find their input channels.
typedef enum { WHOLE, PARTIAL, SPREAD } lane_mode;

typedef struct {
    vec_order order;
    size_t shift; // added to each input address
    size_t step;  // between evenly spaced inputs
    size_t count; // input channels to read, unless WHOLE
    const byte_reader *reader;
    bool four; // 8 bits: `count` is at least 4; a constant
} lane_source;

#ifdef PF_INTEGER

PF_INLINE vec load_lanes(pf_address input, lane_mode mode, const lane_source *source) {
    const i32vec bytes = mode == WHOLE ? i32vec_load_bytes((const void *)input)
                                       : load_few_widened(input, source->count, source->four);
    return vec_sub(vec_of_bits(bytes ^ source->reader->to_float), source->reader->zero);
}

PF_INLINE vec first_sum(const char *packed) {
    (void)packed;
    return vec_zero();
}

PF_INLINE void store_line(const pf_epilogue *epilogue, const vec *sums, const char *packed,
                          int pixels, store_window window) {
    i32vec totals[PF_TILE];
    PF_UNROLLED (p, pixels)
        totals[p] = i32vec_truncate(sums[p]) + i32vec_load(packed);
    store_tile(epilogue, totals, pixels, 1, window);
}

#else

PF_INLINE vec load_lanes(pf_address input, lane_mode mode, const lane_source *source) {
    return vec_load_some(floats_at(input), mode != WHOLE, source->count);
}

PF_INLINE vec first_sum(const char *packed) {
    return vec_load((const float *)packed);
}

PF_INLINE void store_line(const pf_epilogue *epilogue, vec *sums, const char *packed, int pixels,
                          store_window window) {
    (void)packed;
    store_tile(epilogue, sums, pixels, 1, window);
}

#endif

#endif
