// Copies evenly spaced pixels of a tensor to adjacent floats.
#include "kernels/read.h"

PF_INLINE vec read_vector(reader with, pf_address from) {
    return read_floats(with, from, false, false, 0);
}

// At least a vector of them. The last may overlap the one before.
PF_INLINE void copy_adjacent(reader with, pf_address from, float *to, size_t count) {
    const size_t last = count - VEC_LANES;
    for (size_t i = 0; i < last; i += VEC_LANES)
        vec_store(to + i, read_vector(with, from + i * ELEMENT_SIZE));
    vec_store(to + last, read_vector(with, from + last * ELEMENT_SIZE));
}

// `channels` is a constant where that matters.
PF_INLINE void copy_singly(const pf_gather_job *job, size_t channels) {
#ifdef PF_INTEGER
    const pf_quant quant = *job->quant;
#endif
    for (size_t pixel = 0; pixel < job->pixels; pixel++)
        for (size_t c = 0; c < channels; c++) {
            const pf_address from = job->from + pixel * job->step + c * ELEMENT_SIZE;
#ifdef PF_INTEGER
            const int8_t value = (int8_t)(*(const uint8_t *)from ^ quant.flip);
            job->to[pixel * channels + c] = (float)(value - quant.input_zero);
#else
            job->to[pixel * channels + c] = *floats_at(from);
#endif
        }
}

// At least a vector of them. The second load starts one early, so as to end on a pixel.
PF_INLINE void copy_every_other(const pf_gather_job *job, reader with) {
    const size_t last = job->pixels - VEC_LANES;
    for (size_t next = 0; next < job->pixels; next += VEC_LANES) {
        const size_t pixel = smaller(next, last);
        const pf_address from = job->from + 2 * pixel * ELEMENT_SIZE;
        vec_store(job->to + pixel,
                  vec_evens_then_odds(read_vector(with, from),
                                      read_vector(with, from + (VEC_LANES - 1) * ELEMENT_SIZE)));
    }
}

void PF_NAME(gather)(const pf_gather_job *given) {
    const pf_gather_job job = *given;
    const reader with = reader_of(job.quant);
    if (job.step == job.channels * ELEMENT_SIZE && job.pixels * job.channels >= VEC_LANES)
        copy_adjacent(with, job.from, job.to, job.pixels * job.channels);
    else if (job.channels >= VEC_LANES)
        for (size_t pixel = 0; pixel < job.pixels; pixel++)
            copy_adjacent(with, job.from + pixel * job.step, job.to + pixel * job.channels,
                          job.channels);
    else if (job.channels == 1 && job.step == 2 * ELEMENT_SIZE && job.may_read_between &&
             job.pixels >= VEC_LANES)
        copy_every_other(&job, with);
    else if (job.channels == 1)
        copy_singly(&job, 1);
    else if (job.channels == 2)
        copy_singly(&job, 2);
    else if (job.channels == 3)
        copy_singly(&job, 3);
    else
        copy_singly(&job, job.channels);
}
