// Both requantisations, for any channel count, of sums that are in memory.
#include "kernels/codes.h"

PF_INLINE ivec requantise_twice(ivec sum, const pf_quant *quant, size_t channel, code_range range) {
    const ivec limit = ivec_load(quant->limits + channel);
    const ivec left = ivec_load(quant->left_shifts + channel);
    const ivec right = ivec_load(quant->right_shifts + channel);
    const ivec negated = ivec_max(ivec_min(-sum, limit), -limit) << left;
    const ivec high = ivec_mul_high(negated, ivec_load(quant->negated_fractions + channel));
    const ivec sign = ivec_shift_signed(high, 31);
    const ivec magnitude = (((high ^ sign) - sign) + (ivec_splat(1) << right >> 1)) >> right;
    const ivec rounded = (magnitude ^ sign) - sign;
    return ivec_min(ivec_max(rounded, ivec_truncate(range.min)), ivec_truncate(range.max)) +
           range.zero_point;
}

PF_INLINE ivec codes_at(const pf_quant *quant, const int32_t *values, size_t c, size_t first,
                        code_range range, bool twice) {
    const ivec sum = ivec_load(values + c);
    return twice ? requantise_twice(sum, quant, first + c, range)
                 : requantise(sum, vec_load(quant->multipliers + first + c), range);
}

PF_INLINE void finish_with(const pf_epilogue *epilogue, const pf_sums *given, bool twice) {
    const pf_sums sums = *given;
    const pf_quant quant = epilogue->quant;
    const code_range range = range_of(epilogue);
    const size_t tail = sums.channels % VEC_LANES;
    const size_t whole = sums.channels - tail;
    for (size_t pixel = 0; pixel < sums.pixels; pixel++) {
        const int32_t *values = (const int32_t *)sums.values + pixel * sums.pitch;
        const pf_address output = sums.output[pixel] + sums.output_shift;
        const size_t end = fresh(whole);
        PF_ROLLED
        for (size_t c = 0; c < end; c += VEC_LANES)
            ivec_store_bytes((void *)(output + c),
                             codes_at(&quant, values, c, sums.channel, range, twice));
        if (tail != 0)
            store_few_codes(output + whole,
                            codes_at(&quant, values, whole, sums.channel, range, twice), tail);
    }
}

void PF_NAME(finish)(const pf_epilogue *epilogue, const pf_sums *sums) {
    if (epilogue->quant.twice)
        finish_with(epilogue, sums, true);
    else
        finish_with(epilogue, sums, false);
}
