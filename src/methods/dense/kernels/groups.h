// Groups of two or four channels, which fill a vector between them.
#ifndef PF_METHODS_DENSE_KERNELS_GROUPS_H
#define PF_METHODS_DENSE_KERNELS_GROUPS_H

#include "methods/dense/kernels/work.h"

// X(pixels, inputs of a group, outputs of a group)
#if defined(PF_INTEGER) || VEC_LANES < 4
#define EACH_GROUP_TILE(X)
#else
#define EACH_GROUP_TILE(X) X(6, 2, 1) X(4, 2, 2) X(3, 4, 1) X(3, 4, 4)

// The lanes of a group meet only once, after all its taps.
PF_INLINE vec total_of_groups(vec *sums, int inputs, int outputs) {
    if (outputs == 1) {
        const vec pairs = vec_add_pairs(sums[0], sums[1]);
        return inputs == 2 ? pairs : vec_add_pairs(pairs, vec_add_pairs(sums[2], sums[3]));
    }
    PF_UNROLLED (turn, inputs - 1) {
        int32_t lanes[VEC_LANES];
        PF_UNROLLED (lane, VEC_LANES)
            lanes[lane] = lane / inputs * inputs + (lane + inputs - 1 - turn) % inputs;
        sums[0] = vec_add(sums[0], vec_reorder(sums[turn + 1], vec_make_order(lanes)));
    }
    return sums[0];
}

PF_INLINE void panel_of_groups(const pf_dense_job *job, panel_work *work, int pixels, int inputs,
                               int outputs) {
    vec sums[PF_TILE][4];
    PF_UNROLLED (i, pixels * inputs)
        sums[i / inputs][i % inputs] = vec_zero();
    const pf_run *const end = work->tile->runs + work->tile->run_count;
    for (const pf_run *run = work->tile->runs; run != end; run++) {
        const float *weights = work->packed + (1 + run->first_weight) * VEC_LANES;
        const size_t offset = enter_run(work, pixels, run);
        vec x[PF_TILE];
        PF_UNROLLED (v, inputs) {
            const vec w = vec_load(weights + (size_t)v * VEC_LANES);
            PF_UNROLLED (p, pixels) {
                if (v == 0 || outputs == 1)
                    x[p] = vec_load(floats_at(work->inputs[p] + offset + v * VEC_BYTES));
                sums[p][v] = vec_accumulate(sums[p][v], x[p], w);
            }
        }
    }
    vec totals[PF_TILE];
    PF_UNROLLED (p, pixels)
        totals[p] = vec_add(total_of_groups(sums[p], inputs, outputs), vec_load(work->packed));
    if (work->tile->pixels == (size_t)pixels) {
        store_tile(job->epilogue, totals, pixels, 1, work->window);
        return;
    }
    float values[PF_TILE * VEC_LANES];
    PF_UNROLLED (p, pixels)
        vec_store(values + (size_t)p * VEC_LANES, totals[p]);
    finish_from_memory(job->epilogue, values, VEC_LANES, work->window);
}

PF_INLINE void groups(const pf_dense_job *job, const pf_dense_tile *tile, int pixels, int inputs,
                      int outputs) {
    panel_work work = start_work(job, tile, pixels);
    for (size_t turn = 0; turn < tile->repeat; turn++) {
        const pf_steps moved = {turn * job->step.input, turn * job->step.output,
                                turn * job->step.residual};
        for (size_t i = 0; i < job->panel_count; i++) {
            aim_work(&work, job->panels + i, job->weights + i * job->panel_size, moved);
            panel_of_groups(job, &work, pixels, inputs, outputs);
        }
    }
}

#endif

#define DEFINE_GROUPS(pixels, inputs, outputs)                                                     \
    static void groups_##inputs##to##outputs(const pf_dense_job *job, const pf_dense_tile *tile) { \
        groups(job, tile, pixels, inputs, outputs);                                                \
    }
EACH_GROUP_TILE(DEFINE_GROUPS)

#endif
