// Max pooling with indices, by whole windows. Each span of a row shares a list of taps.
#include "methods/pool/pool.h"

enum { PLACES = 2048 }; // that wait for their indices

typedef struct {
    pf_address taps[PF_POOL_TAPS];
    float places[PF_POOL_TAPS], winners[PLACES];
} scratch;

int64_t pf_indices_workspace_size(void) {
    return sizeof(scratch);
}

// Lists the taps of this output in row-major order, and returns the end of its span along the row.
static int64_t list_taps(const pf_pass *pass, const pf_call *call, const int64_t at[PF_AXES],
                         pf_argmax_job *job) {
    scratch *s = (scratch *)call->workspace;
    pf_span spans[PF_AXES];
    pf_address origin = call->input;
    size_t steps[PF_AXES];
    for (int a = 0; a < PF_AXES; a++) {
        spans[a] = *pf_axis_span_at(&pass->axes[a], at[a]);
        origin += (size_t)pf_axis_position(&pass->axes[a], at[a], 0) * pass->input.stride[a];
        steps[a] = (size_t)pass->axes[a].dilation * pass->input.stride[a];
    }
    const pf_axis *axes = pass->axes;
    job->tap_count = 0;
    for (int64_t z = spans[PF_Z].inside.begin; z < spans[PF_Z].inside.end; z++)
        for (int64_t y = spans[PF_Y].inside.begin; y < spans[PF_Y].inside.end; y++) {
            const int64_t row =
                z * axes[PF_Z].dilation * axes[PF_Y].input + y * axes[PF_Y].dilation;
            for (int64_t x = spans[PF_X].inside.begin; x < spans[PF_X].inside.end; x++) {
                s->taps[job->tap_count] = origin + (size_t)z * steps[PF_Z] +
                                          (size_t)y * steps[PF_Y] + (size_t)x * steps[PF_X];
                s->places[job->tap_count++] =
                    (float)(row * axes[PF_X].input + x * axes[PF_X].dilation);
            }
        }
    return spans[PF_X].end;
}

// Returns how many outputs from `at` on it has done.
static int64_t pool_some(const pf_pass *pass, const pf_call *call, const int64_t at[PF_AXES],
                         int64_t end, pf_range channels) {
    scratch *s = (scratch *)call->workspace;
    const pf_pool_kernels *kernels = pass->layer->kernels->pool;
    const size_t shift = (size_t)channels.begin * sizeof(float);
    const pf_steps step = pf_steps_along(pass, PF_X, 1);
    pf_argmax_job job = {.taps = s->taps,
                         .places = s->places,
                         .output = call->output + pf_view_offset(&pass->output, at) + shift,
                         .output_places = (pf_address)s->winners,
                         .channels = (size_t)(channels.end - channels.begin),
                         .input_step = step.input,
                         .output_step = step.output};
    job.places_step = job.channels * sizeof(float);
    end = pf_min(pf_min(end, list_taps(pass, call, at, &job)),
                 at[PF_X] + PLACES / (int64_t)job.channels);
    job.repeat = (size_t)(end - at[PF_X]);
    if (job.tap_count == 0) {
        const pf_pool_strip empty = {
            {at[PF_BATCH], at[PF_Z], at[PF_Y], at[PF_X]}, end, 1, channels};
        pf_pool_by_windows(pass, call, &empty);
        return end - at[PF_X];
    }
    for (size_t i = 0; i < job.tap_count; i++)
        s->taps[i] += shift;
    kernels->argmax(&job);
    kernels->index(&(pf_index_job){.places = s->winners,
                                   .pixels = job.repeat,
                                   .channels = job.channels,
                                   .first = pf_first_index(pass, at),
                                   .step = pass->axes[PF_X].stride,
                                   .indices = pf_indices_at(pass, call, at) + channels.begin,
                                   .index_pitch = (size_t)pass->channels});
    return end - at[PF_X];
}

void pf_pool_with_indices(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    int64_t at[PF_AXES];
    memcpy(at, strip->at, sizeof at);
    for (; at[PF_Y] < strip->at[PF_Y] + strip->rows; at[PF_Y]++)
        for (int64_t c = strip->channels.begin; c < strip->channels.end; c += PLACES) {
            const pf_range channels = {c, pf_min(c + PLACES, strip->channels.end)};
            for (at[PF_X] = strip->at[PF_X]; at[PF_X] < strip->end;)
                at[PF_X] += pool_some(pass, call, at, strip->end, channels);
        }
}
