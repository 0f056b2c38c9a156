// Picks the kernel for a list of taps.
#include "methods/pool/pool.h"

// NULL unless the job is a plain maximum or sum of a few taps.
static pf_few_taps_fn few_taps_kernel(const pf_sublayer *layer, const pf_reduce_job *job) {
    const pf_reduction reduction = pf_reduction_of(layer->desc);
    if (reduction > PF_SUM || job->tap_count == 0 || job->tap_count > PF_FEW_TAPS ||
        job->channels < (size_t)layer->kernels->lanes ||
        job->initial[0] != (reduction == PF_MAX ? -INFINITY : 0))
        return NULL;
    return layer->kernels->pool->few_taps[reduction][job->tap_count - 1];
}

static void reduce_rows(const pf_pass *pass, const pf_reduce_job *job, int64_t windows,
                        int64_t rows) {
    const pf_sublayer *layer = pass->layer;
    const pf_steps down = pf_steps_along(pass, PF_Y, 1);
    const pf_few_taps_fn few_taps = windows == 1 ? few_taps_kernel(layer, job) : NULL;
    if (few_taps != NULL &&
        few_taps(&(pf_few_taps_job){job->taps, job->output[0], job->scale[0], job->channels,
                                    job->repeat, (size_t)rows, job->input_step, job->output_step,
                                    down.input, down.output}))
        return;
    const pf_reduce_fn reduce =
        layer->kernels->pool->reduce[pf_reduction_of(layer->desc)][windows - 1];
    reduce(job);
    if (rows == 1)
        return;
    pf_address taps[PF_POOL_TAPS];
    pf_reduce_job moved = *job;
    moved.taps = taps;
    for (size_t row = 1; row < (size_t)rows; row++) {
        for (size_t i = 0; i < job->tap_count; i++)
            taps[i] = job->taps[i] + row * down.input;
        moved.output[0] += down.output;
        reduce(&moved);
    }
}

void pf_pool_reduce(const pf_pass *pass, pf_reduce_job *job, int64_t windows, int64_t rows) {
    const size_t channels = job->channels;
    const size_t repeat = job->repeat;
    // Pixels without gaps are one long pixel, whose vectors lie along the row.
    const size_t pixel = channels * (size_t)pass->layer->type->size;
    if (job->input_step == pixel && job->output_step == pixel) {
        job->channels *= repeat;
        job->repeat = 1;
    }
    reduce_rows(pass, job, windows, rows);
    job->channels = channels;
    job->repeat = repeat;
}
