// Times and shapes the stages of a stream, and finds the rate of each.
#include "network/shapes.h"
#include "stream/plan.h"

static padfuse_status check_length(int64_t length) {
    if (length < 1 && length != PADFUSE_TIMELESS)
        return pf_invalid("size: a chunk's length must be at least 1, or PADFUSE_TIMELESS");
    return length <= PADFUSE_MAX_SIZE ? pf_ok() : pf_too_large("size: must be at most 2147483647");
}

static padfuse_status find_max_frames(const padfuse_shape *chunks, padfuse_stream_plan *plan,
                                      int64_t *failed_node) {
    plan->info.max_frames = PF_HUGE;
    for (const pf_stage *stage = plan->stages; stage != plan->stages + plan->stage_count; stage++) {
        if (stage->op->kind != &pf_input_kind)
            continue;
        const int64_t length = chunks[stage->op->port].size[0];
        *failed_node = stage->op->node;
        PF_TRY(check_length(length));
        if (length != PADFUSE_TIMELESS)
            plan->info.max_frames = pf_min(plan->info.max_frames, length);
    }
    return pf_ok();
}

static padfuse_status rate_input(const padfuse_stream_plan *plan, int64_t length, pf_track *track) {
    track->timing = pf_row_for_row();
    track->is_timeless = length == PADFUSE_TIMELESS;
    track->rows = length / plan->info.max_frames;
    track->period = 1;
    return track->is_timeless || length % plan->info.max_frames == 0
               ? pf_ok()
               : pf_invalid("size: each chunk's length must be a multiple of the shortest");
}

// Sets its rate to that of the inputs that have one.
static padfuse_status join_rates(const padfuse_stream_plan *plan, const pf_stage *stage,
                                 pf_track *track) {
    bool has_many_fixed_rows = false;
    track->is_timeless = true;
    for (int32_t i = 0; i < stage->input_count; i++) {
        const pf_track *input = &plan->tracks[stage->inputs[i]];
        if (input->is_timeless) {
            has_many_fixed_rows |= pf_rows_of(pf_input_of(stage, i)) != 1;
            continue;
        }
        if (!track->is_timeless && (input->rows != track->rows || input->period != track->period))
            return pf_invalid("inputs: in a stream, they must have the same rate of frames");
        *track = (pf_track){.rows = input->rows, .period = input->period};
    }
    return has_many_fixed_rows && !track->is_timeless
               ? pf_invalid("inputs: one that is timeless must have one frame")
               : pf_ok();
}

static padfuse_status rate_operation(const padfuse_stream_plan *plan, const pf_stage *stage,
                                     pf_track *track) {
    PF_TRY(join_rates(plan, stage, track));
    if (track->is_timeless)
        return stage->op->kind == &pf_output_kind
                   ? pf_invalid("input: a stream's output must depend on an input that has time")
                   : pf_ok();
    PF_TRY(pf_time_stage(stage, &track->timing));
    const int64_t rows = track->rows * track->timing.up;
    const int64_t period = track->period * track->timing.down;
    track->rows = pf_floor_div(rows, pf_gcd(rows, period));
    track->period = pf_floor_div(period, pf_gcd(rows, period));
    if (track->period > PADFUSE_MAX_SIZE)
        return pf_too_large("stride: a stream's strides must repeat within 2147483647 frames");
    return pf_floor_div(pf_size_mul(track->rows, plan->info.max_frames), track->period) <=
                       PADFUSE_MAX_SIZE &&
                   track->rows <= PADFUSE_MAX_SIZE
               ? pf_ok()
               : pf_too_large("size: the tensor's would pass 2147483647");
}

static padfuse_status shape_stage(padfuse_stream_plan *plan, const padfuse_shape *chunks,
                                  int32_t index) {
    pf_stage *stage = &plan->stages[index];
    pf_track *track = &plan->tracks[index];
    padfuse_shape frame = {0};
    if (stage->op->kind == &pf_input_kind) {
        frame = chunks[stage->op->port];
        PF_TRY(rate_input(plan, frame.size[0], track));
        frame.size[0] = 1;
    } else {
        PF_TRY(rate_operation(plan, stage, track));
    }
    if (!track->is_timeless) {
        stage->streamed_rows = pf_ceil_div(track->rows * plan->info.max_frames, track->period);
        plan->most_frames = pf_min(plan->most_frames, (INT64_C(1) << 61) / track->rows);
    }
    PF_TRY(pf_shape_stage(stage, &frame));
    return pf_is_empty(stage) ? pf_invalid("size: a stream's frames must not be empty") : pf_ok();
}

padfuse_status pf_shape_stream(const padfuse_network *network, const padfuse_shape *chunks,
                               padfuse_stream_plan *plan, int64_t *failed_node) {
    pf_start_stages(network, plan->stages);
    PF_TRY(find_max_frames(chunks, plan, failed_node));
    plan->most_frames = INT64_MAX;
    for (int32_t i = 0; i < plan->stage_count; i++) {
        *failed_node = network->ops[i].node;
        PF_TRY(shape_stage(plan, chunks, i));
    }
    pf_link_stages(network, plan->stages);
    pf_find_uses(plan->stages, plan->stage_count);
    // A convolution that adds a residual runs in the add's stage.
    for (int32_t i = 0; i < plan->stage_count; i++) {
        const pf_op *op = &network->ops[i];
        if (plan->stages[i].op != op)
            plan->tracks[i].timing = plan->tracks[op->inputs[op->convolution]].timing;
    }
    return pf_ok();
}
