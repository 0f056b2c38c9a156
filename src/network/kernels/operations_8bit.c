// Arithmetic on 8-bit values, and their conversions. No step is fused, so the sets agree.
#include "kernels/read.h"
#include "network/kernels/contract_8bit.h"

// A job whose constants no store can alias, so that they stay in registers.
typedef struct {
    pf_address inputs[2], output;
    reader readers[2];
    vec scales[2], scale;
    const pf_epilogue *bounds;
} loaded_job;

PF_INLINE vec read_operand(const loaded_job *job, int which, size_t at, bool partial,
                           size_t count) {
    const pf_address from = job->inputs[which] + at;
    return partial && count < 4 ? read_floats(job->readers[which], from, true, false, count)
                                : read_floats(job->readers[which], from, partial, true, count);
}

PF_INLINE vec read_scaled(const loaded_job *job, int which, size_t at, bool partial, size_t count) {
    return vec_mul(read_operand(job, which, at, partial, count), job->scales[which]);
}

// A comparison is false for a NaN, which so becomes the lowest code.
PF_INLINE vec steps_of_real(const loaded_job *job, vec x) {
    const vec steps = vec_div_exactly(x, job->scale);
    const vec min = vec_broadcast(&job->bounds->min);
    return vec_select(vec_less(min, steps), steps, min);
}

PF_INLINE vec result_at(const loaded_job *job, pf_code_operation operation, size_t at, bool partial,
                        size_t count) {
    switch (operation) {
    case PF_ADD_CODES:
        return vec_add(read_scaled(job, 0, at, partial, count),
                       read_scaled(job, 1, at, partial, count));
    case PF_MULTIPLY_CODES:
        return vec_mul(vec_mul(read_operand(job, 0, at, partial, count),
                               read_operand(job, 1, at, partial, count)),
                       job->scale);
    case PF_DIVIDE_CODES:
        return steps_of_real(job, vec_div_exactly(read_scaled(job, 0, at, partial, count),
                                                  read_scaled(job, 1, at, partial, count)));
    case PF_QUANTISE:
        return steps_of_real(job, vec_load_some(floats_at(job->inputs[0]) + at, partial, count));
    default: return read_scaled(job, 0, at, partial, count);
    }
}

PF_INLINE void make_vector(const loaded_job *job, pf_code_operation operation, size_t at,
                           bool partial, size_t count) {
    const vec result = result_at(job, operation, at, partial, count);
    if (operation == PF_DEQUANTISE)
        vec_store_some(floats_at(job->output) + at, result, partial, count);
    else
        store_some_narrowed(job->output + at, codes_of(result, range_of(job->bounds)),
                            partial ? count : VEC_LANES);
}

PF_INLINE void make_four_vectors(const loaded_job *job, pf_code_operation operation, size_t at) {
    vec steps[4];
    PF_UNROLLED (v, 4)
        steps[v] = vec_at_most(result_at(job, operation, at + (size_t)v * VEC_LANES, false, 0),
                               vec_broadcast(&job->bounds->max));
    store_codes(job->bounds, steps, 4, 4, (const pf_address[4]){job->output + at});
}

PF_INLINE void run_codes(const pf_code_job *given, pf_code_operation operation) {
    const pf_code_operand *operands = given->constants->operands;
    const pf_epilogue bounds = *given->bounds;
    const loaded_job job = {{given->inputs[0], given->inputs[1]},
                            given->output,
                            {reader_for(operands[0].flip, operands[0].zero),
                             reader_for(operands[1].flip, operands[1].zero)},
                            {vec_splat(operands[0].scale), vec_splat(operands[1].scale)},
                            vec_splat(given->constants->scale),
                            &bounds};
    const size_t count = given->count;
    const size_t four = (size_t)4 * VEC_LANES;
    size_t at = 0;
    if (operation != PF_DEQUANTISE) {
        PF_ROLLED
        for (; at + four <= count; at += four)
            make_four_vectors(&job, operation, at);
    }
    PF_ROLLED
    for (; at + VEC_LANES <= count; at += VEC_LANES)
        make_vector(&job, operation, at, false, 0);
    if (at < count)
        make_vector(&job, operation, at, true, count - at);
}

// clang-format off
static void codes_add(const pf_code_job *job) { run_codes(job, PF_ADD_CODES); }
static void codes_multiply(const pf_code_job *job) { run_codes(job, PF_MULTIPLY_CODES); }
static void codes_divide(const pf_code_job *job) { run_codes(job, PF_DIVIDE_CODES); }
static void codes_quantise(const pf_code_job *job) { run_codes(job, PF_QUANTISE); }
static void codes_dequantise(const pf_code_job *job) { run_codes(job, PF_DEQUANTISE); }
// clang-format on

static void recentre(const pf_recentre_job *given) {
    const pf_recentre_job job = *given;
    const i32vec zero = i32vec_splat((uint32_t)job.zero);
    for (size_t p = 0; p < job.pixels; p++) {
        const uint32_t *from = (const uint32_t *)(job.input + p * job.input_step);
        uint32_t *to = (uint32_t *)(job.output + p * job.output_step);
        size_t c = 0;
        PF_ROLLED
        for (; c + VEC_LANES <= job.channels; c += VEC_LANES)
            i32vec_store(to + c, i32vec_load(from + c) - zero * i32vec_load(job.weight_sums + c));
        PF_ROLLED
        for (; c < job.channels; c++)
            to[c] = from[c] - (uint32_t)job.zero * (uint32_t)job.weight_sums[c];
    }
}

const pf_network_kernels_8bit PF_NAME(network) = {
    PF_ISA, {codes_add, codes_multiply, codes_divide, codes_quantise, codes_dequantise}, recentre};
