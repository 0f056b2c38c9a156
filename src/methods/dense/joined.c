// A tile stores all the joined phases of a pixel together. Where some are cropped away, or they
// have gaps, it stores them in a buffer instead.
#include "methods/dense/dense.h"

// Copies some channels of the box's pixels from a tensor to the buffer, or back.
static void copy_box(const pf_pass *pass, const pf_call *call, const pf_range box[PF_AXES],
                     pf_range channels, bool is_residual) {
    const int64_t element = pass->layer->output_size;
    const int64_t each = pass->layer->desc->out_channels;
    const size_t phase_step = is_residual ? pass->phase_step.residual : pass->phase_step.output;
    char *buffer = call->workspace + pf_dense_blocking_of(pass)->buffer;
    int64_t at[PF_AXES];
    pf_position_of(0, box, PF_AXES, at);
    do {
        const pf_address pixel = is_residual ? call->residual + pf_view_offset(&pass->residual, at)
                                             : call->output + pf_view_offset(&pass->output, at);
        const bool is_last = at[PF_X] == pass->axes[PF_X].output - 1;
        const int64_t end = is_last ? pf_min(channels.end, pass->kept.end) : channels.end;
        int64_t c = at[PF_X] == 0 ? pf_max(channels.begin, pass->kept.begin) : channels.begin;
        for (int64_t phase = c / each; c < end; c = ++phase * each) {
            char *own = (char *)(pixel + (size_t)phase * phase_step +
                                 (size_t)((c - phase * each) * element));
            char *buffered = buffer + c * element;
            memcpy(is_residual ? buffered : own, is_residual ? own : buffered,
                   (size_t)((pf_min((phase + 1) * each, end) - c) * element));
        }
        buffer += pass->channels * element;
    } while (pf_next_position(at, box, PF_AXES));
}

static void run_buffered(const pf_pass *pass, const pf_call *call, const pf_range box[PF_AXES],
                         pf_range panels) {
    pf_pass buffered = *pass;
    pf_call into_buffer = *call;
    char *buffer = call->workspace + pf_dense_blocking_of(pass)->buffer;
    into_buffer.output = (pf_address)buffer;
    size_t size = (size_t)(pass->channels * pass->layer->output_size);
    for (int a = PF_X; a >= 0; a--) {
        buffered.output.stride[a] = buffered.residual.stride[a] = size;
        into_buffer.output -= (size_t)box[a].begin * size;
        size *= (size_t)(box[a].end - box[a].begin);
    }
    into_buffer.residual = into_buffer.output;
    const int64_t width = pf_dense_kernel_of(pass->layer)->width;
    const pf_range channels = {panels.begin * width, pf_min(panels.end * width, pass->channels)};
    if (call->epilogue.residual) {
        memset(buffer, 0, size);
        copy_box(pass, call, box, channels, true);
    }
    pf_dense_run_box(&buffered, &into_buffer, box, panels);
    copy_box(pass, call, box, channels, false);
}

void pf_dense_run_joined_box(const pf_pass *pass, const pf_call *call, const pf_range box[PF_AXES],
                             pf_range panels) {
    if (pf_phases_have_gaps(pass)) {
        run_buffered(pass, call, box, panels);
        return;
    }
    const pf_range x = box[PF_X];
    const int64_t whole_end = pass->axes[PF_X].output - (pass->kept.end < pass->channels);
    const int64_t begin = pf_clamp(pass->kept.begin > 0, x.begin, x.end);
    const int64_t cuts[] = {x.begin, begin, pf_clamp(whole_end, begin, x.end), x.end};
    for (int i = 0; i < 3; i++) {
        const pf_range part[] = {box[PF_BATCH], box[PF_Z], box[PF_Y], {cuts[i], cuts[i + 1]}};
        if (cuts[i] < cuts[i + 1])
            (i == 1 ? pf_dense_run_box : run_buffered)(pass, call, part, panels);
    }
}
