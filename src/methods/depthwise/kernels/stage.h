// Copies the inputs of depthwise tiles to the workspace, as floats.
#ifndef PF_METHODS_DEPTHWISE_KERNELS_STAGE_H
#define PF_METHODS_DEPTHWISE_KERNELS_STAGE_H

#include "kernels/read.h"
#include "methods/depthwise/contract.h"

PF_INLINE void copy_vectors(reader with, pf_address from, pf_address to, size_t channel,
                            int vectors) {
    PF_UNROLLED (v, vectors) {
        const size_t c = channel + (size_t)v * VEC_LANES;
        vec_store(floats_at(to) + c, read_floats(with, from + c * ELEMENT_SIZE, false, false, 0));
    }
}

// `vectors` is a constant, or 0 for any count.
PF_INLINE void stage_whole_vectors(const pf_depthwise_stage_job *job, reader with, int vectors) {
    const size_t whole = job->channels - job->channels % VEC_LANES;
    const size_t four = (size_t)4 * VEC_LANES;
    const size_t fours = whole - whole % four;
    for (size_t row = 0; row < job->rows; row++) {
        pf_address from = job->from + row * job->from_row_step + job->first_channel * ELEMENT_SIZE;
        pf_address to = job->to + row * job->to_row_step;
        PF_ROLLED
        for (size_t left = job->pixels; left != 0;
             left--, from += job->from_step, to += job->to_step) {
            copy_vectors(with, from, to, 0, vectors);
            if (vectors != 0)
                continue;
            PF_ROLLED
            for (size_t c = 0; c < fours; c = opaque(c + four))
                copy_vectors(with, from, to, c, 4);
            PF_ROLLED
            for (size_t c = fours; c < whole; c = opaque(c + VEC_LANES))
                copy_vectors(with, from, to, c, 1);
        }
    }
}

// One vector of every pixel, whose lanes are `count` inputs in this order.
PF_INLINE void stage_lanes(const pf_depthwise_stage_job *job, reader with, size_t channel,
                           size_t count, bool four, vec_order order) {
    const size_t input = (job->first_channel + channel) / job->multiplier * ELEMENT_SIZE;
    for (size_t row = 0; row < job->rows; row++) {
        pf_address from = job->from + row * job->from_row_step + input;
        pf_address to = job->to + row * job->to_row_step + channel * sizeof(float);
        PF_ROLLED
        for (size_t left = job->pixels; left != 0;
             left--, from += job->from_step, to += job->to_step)
            vec_store(floats_at(to),
                      vec_reorder(read_floats(with, from, true, four, count), order));
    }
}

static void stage(const pf_depthwise_stage_job *given) {
    const pf_depthwise_stage_job job = *given;
    const reader with = reader_of(job.quant);
    const size_t vectors = job.multiplier == 1 ? job.channels / VEC_LANES : 0;
    // The tail goes first, since a folded pixel's runs into the next pixel's whole vectors.
    for (size_t c = vectors * VEC_LANES; c < job.channels; c += VEC_LANES) {
        const size_t phase = (job.first_channel + c) % job.multiplier;
        const size_t lanes = smaller(job.channels - c, VEC_LANES);
        int32_t order[VEC_LANES] = {0};
        for (size_t lane = 1, next = job.multiplier - phase; lane < lanes; lane++) {
            order[lane] = order[lane - 1] + (lane == next);
            next += lane == next ? job.multiplier : 0;
        }
        const size_t count = (size_t)order[lanes - 1] + 1;
        if (ELEMENT_SIZE == 1 && count >= 4)
            stage_lanes(&job, with, c, count, true, vec_make_order(order));
        else
            stage_lanes(&job, with, c, count, false, vec_make_order(order));
    }
    if (vectors == 2)
        stage_whole_vectors(&job, with, 2);
    else if (vectors == 4)
        stage_whole_vectors(&job, with, 4);
    else if (vectors != 0)
        stage_whole_vectors(&job, with, 0);
}

#endif
