// Maxima with their places, and the indices of those.
#ifndef PF_METHODS_POOL_KERNELS_ARGMAX_H
#define PF_METHODS_POOL_KERNELS_ARGMAX_H

#include <float.h>

#include "kernels/body.h"
#include "methods/pool/contract.h"

// Each field is a constant.
typedef struct {
    int vectors;
    bool partial, has_places;
    bool quick; // it may lose a NaN, which a sum then shows
} argmax_form;

// `channels` has the offset of each vector. Returns false if it was quick and must be done again.
PF_INLINE bool try_argmax(const pf_argmax_job *job, size_t turn, const size_t *channels,
                          vec *lowest, argmax_form form) {
    vec top[2];
    vec place[2];
    vec nan_check[2];
    const size_t input = turn * job->input_step;
    PF_UNROLLED (v, form.vectors) {
        const pf_address first = job->taps[0] + input + channels[v];
        nan_check[v] = top[v] = vec_load_some(floats_at(first), form.partial, job->channels);
        place[v] = vec_broadcast(job->places);
        if (form.has_places)
            place[v] = vec_add(place[v], vec_load_some(floats_at(first + job->place_shift),
                                                       form.partial, job->channels));
    }
    PF_ROLLED
    for (size_t i = 1; i < job->tap_count; i++)
        PF_UNROLLED (v, form.vectors) {
            const pf_address tap = job->taps[i] + input + channels[v];
            const vec x =
                vec_in_register(vec_load_some(floats_at(tap), form.partial, job->channels));
            vec here = vec_broadcast(job->places + i);
            if (form.has_places)
                here = vec_add(here, vec_load_some(floats_at(tap + job->place_shift), form.partial,
                                                   job->channels));
            const vec_mask is_larger = vec_less(top[v], x);
            const vec_mask wins = form.quick ? is_larger : vec_either(is_larger, vec_is_nan(x));
            place[v] = vec_select(wins, here, place[v]);
            top[v] = form.quick ? vec_at_least(top[v], x) : vec_select(wins, x, top[v]);
            nan_check[v] = vec_add(nan_check[v], x);
        }
    if (form.quick && vec_any(vec_is_nan(vec_add(nan_check[0], nan_check[form.vectors - 1]))))
        return false;
    PF_UNROLLED (v, form.vectors) {
        vec_store_some(floats_at(job->output + turn * job->output_step + channels[v]), top[v],
                       form.partial, job->channels);
        vec_store_some(floats_at(job->output_places + turn * job->places_step + channels[v]),
                       place[v], form.partial, job->channels);
        *lowest = vec_select(vec_less(top[v], *lowest), top[v], *lowest);
    }
    return true;
}

PF_INLINE bool argmax_as(const pf_argmax_job *job, bool has_places) {
    vec lowest = vec_zero();
    const size_t size = job->channels * sizeof(float);
    for (size_t turn = 0; turn < job->repeat && size < VEC_BYTES; turn++)
        try_argmax(job, turn, (size_t[]){0}, &lowest, (argmax_form){1, true, has_places, false});
    for (size_t turn = 0; turn < job->repeat && size >= VEC_BYTES; turn++)
        for (size_t c = 0; c < size; c += 2 * VEC_BYTES) {
            // The last vectors may overlap those before.
            const size_t channels[] = {smaller(c, size - VEC_BYTES),
                                       smaller(c + VEC_BYTES, size - VEC_BYTES)};
            argmax_form form = {2, false, has_places, true};
            if (__builtin_expect(try_argmax(job, turn, channels, &lowest, form), 1))
                continue;
            form.quick = false;
            try_argmax(job, turn, channels, &lowest, form);
        }
    return vec_any(vec_less(lowest, vec_splat(-FLT_MAX)));
}

static bool argmax(const pf_argmax_job *given) {
    const pf_argmax_job job = *given;
    return job.place_shift != 0 ? argmax_as(&job, true) : argmax_as(&job, false);
}

static void index_of_place(const pf_index_job *given) {
    const pf_index_job job = *given;
    for (size_t pixel = 0; pixel < job.pixels; pixel++) {
        const float *places = job.places + pixel * job.channels;
        int64_t *indices = job.indices + pixel * job.index_pitch;
        const int64_t first = job.first + (int64_t)pixel * job.step;
        size_t c = 0;
        for (; c + VEC_LANES <= job.channels; c += VEC_LANES) {
            const vec offsets = job.offsets != NULL ? vec_load(job.offsets + c) : vec_zero();
            vec_store_indices(indices + c, vec_add(vec_load(places + c), offsets), first);
        }
        for (; c < job.channels; c++)
            indices[c] = first + (int32_t)(places[c] + (job.offsets != NULL ? job.offsets[c] : 0));
    }
}

#endif
