// Both requantisations, for any channel count, of sums that are in memory.
#include "kernels/quantised.h"

PF_INLINE i32vec requantise_at(const pf_quant *quant, const int32_t *values, size_t c, size_t first,
                               output_range range, bool twice) {
    const i32vec sum = i32vec_load(values + c);
    return twice ? requantise_twice(sum, quant, first + c, range)
                 : requantise(sum, vec_load(quant->multipliers + first + c), range);
}

PF_INLINE void finish_with(const pf_epilogue *epilogue, const pf_sums *given, bool twice) {
    const pf_sums sums = *given;
    const pf_quant quant = epilogue->quant;
    const output_range range = range_of(epilogue);
    const size_t tail = sums.channels % VEC_LANES;
    const size_t whole = sums.channels - tail;
    for (size_t pixel = 0; pixel < sums.pixels; pixel++) {
        const int32_t *values = (const int32_t *)sums.values + pixel * sums.pitch;
        const pf_address output = sums.output[pixel] + sums.output_shift;
        const size_t end = fresh(whole);
        PF_ROLLED
        for (size_t c = 0; c < end; c += VEC_LANES)
            i32vec_store_bytes((void *)(output + c),
                               requantise_at(&quant, values, c, sums.channel, range, twice));
        if (tail != 0)
            store_few_narrowed(output + whole,
                               requantise_at(&quant, values, whole, sums.channel, range, twice),
                               tail);
    }
}

void PF_NAME(finish)(const pf_epilogue *epilogue, const pf_sums *sums) {
    if (epilogue->quant.twice)
        finish_with(epilogue, sums, true);
    else
        finish_with(epilogue, sums, false);
}
