// Checks a stream's calls, and keeps its count of frames.
#include "stream/plan.h"

typedef struct {
    pf_address first;
    size_t size;
} extent;

static bool overlap(extent a, extent b) {
    return a.size != 0 && b.size != 0 && !pf_are_apart(a.first, a.size, b.first, b.size);
}

static extent extent_of_state(const padfuse_stream *stream) {
    return (extent){(pf_address)stream->state, stream->plan->info.state_size};
}

static extent extent_of_workspace(const padfuse_stream *stream) {
    return (extent){(pf_address)stream->workspace, stream->plan->info.workspace_size};
}

static padfuse_status read_stream(const padfuse_stream *given, padfuse_stream *stream) {
    if (given == NULL)
        return pf_invalid("stream: must not be NULL");
    *stream = padfuse_stream_init(NULL, NULL, 0, NULL, 0);
    PF_TRY(pf_read_sized(stream, sizeof *stream, given,
                         offsetof(padfuse_stream, workspace_size) + sizeof(size_t),
                         "struct_size: the stream must come from padfuse_stream_init"));
    if (stream->plan == NULL)
        return pf_invalid("plan: must not be NULL");
    if (stream->state == NULL || (uintptr_t)stream->state % _Alignof(pf_stream_header) != 0)
        return pf_invalid("state: must not be NULL, and must be aligned as an int64_t is");
    if (stream->state_size < stream->plan->info.state_size)
        return pf_invalid("state_size: must be at least the plan's");
    if (stream->workspace == NULL)
        return pf_invalid("workspace: must not be NULL");
    if (stream->workspace_size < stream->plan->info.workspace_size)
        return pf_invalid("workspace_size: must be at least the plan's");
    return overlap(extent_of_state(stream), extent_of_workspace(stream))
               ? pf_invalid("workspace: must not overlap the state")
               : pf_ok();
}

static uint64_t tag_of(const padfuse_stream_plan *plan) {
    return UINT64_C(0x7061646675736521) ^ plan->info.state_size;
}

padfuse_status padfuse_stream_reset(const padfuse_stream *stream) {
    padfuse_stream checked;
    PF_TRY(read_stream(stream, &checked));
    *(pf_stream_header *)checked.state = (pf_stream_header){.tag = tag_of(checked.plan)};
    return pf_ok();
}

static padfuse_status check_frames(const padfuse_stream *stream, int64_t frames) {
    const pf_stream_header *header = stream->state;
    const padfuse_stream_plan *plan = stream->plan;
    if (header->tag != tag_of(plan) || header->frames < 0)
        return pf_invalid("state: must have been reset, for this plan");
    if (header->has_ended)
        return pf_invalid("state: has been flushed, and must be reset");
    if (frames < 0 || frames > plan->info.max_frames)
        return pf_invalid("frames: must be from 0 to the plan's max_frames");
    return header->frames <= plan->most_frames - frames
               ? pf_ok()
               : pf_too_large("frames: a tensor of the stream would pass 2^61 of them");
}

// One push or flush, up to the point where it would run.
typedef struct {
    padfuse_stream stream;
    pf_push push;
    int64_t failed_node;
} call;

static padfuse_status start_call(const padfuse_stream *given, int64_t frames, bool ends,
                                 const int64_t *output_frames, call *c) {
    c->failed_node = PADFUSE_NO_NODE;
    PF_TRY(read_stream(given, &c->stream));
    if (output_frames == NULL)
        return pf_invalid("output_frames: must not be NULL");
    PF_TRY(check_frames(&c->stream, frames));
    const padfuse_stream_plan *plan = c->stream.plan;
    const int64_t so_far = ((const pf_stream_header *)c->stream.state)->frames;
    char *workspace = pf_align(c->stream.workspace);
    pf_progress *before = (pf_progress *)workspace;
    pf_progress *after = before + plan->stage_count;
    c->push = (pf_push){plan, before, after, .state = c->stream.state, .workspace = workspace};
    PF_TRY(pf_find_progress(plan, so_far, false, before, &c->failed_node));
    PF_TRY(pf_find_progress(plan, so_far + frames, ends, after, &c->failed_node));
    c->failed_node = PADFUSE_NO_NODE;
    return pf_ok();
}

static int64_t frames_at_port(const pf_push *push, size_t port) {
    const int32_t index = push->plan->ports[port];
    return push->plan->tracks[index].is_timeless
               ? push->inputs != NULL
               : push->after[index].done - push->before[index].done;
}

static extent extent_of_port(const pf_push *push, size_t port) {
    const pf_stage *stage = &push->plan->stages[push->plan->ports[port]];
    const size_t inputs = push->plan->info.input_count;
    const int64_t frames = frames_at_port(push, port);
    if (frames == 0)
        return (extent){0, 0};
    return (extent){(pf_address)(port < inputs ? push->inputs[port] : push->outputs[port - inputs]),
                    (size_t)(frames * stage->size[PF_BATCH]) * pf_port_row_size(stage)};
}

static padfuse_status check_ports(const call *c) {
    const padfuse_stream_plan *plan = c->push.plan;
    const size_t inputs = plan->info.input_count;
    if (c->push.outputs == NULL)
        return pf_invalid("outputs: must not be NULL");
    for (size_t port = 0; port < inputs + plan->info.output_count; port++) {
        const extent own = extent_of_port(&c->push, port);
        const size_t element = pf_port_element_size(&plan->stages[plan->ports[port]]);
        if (own.size != 0 && (own.first == 0 || own.first % element != 0))
            return pf_invalid(
                port < inputs
                    ? "inputs: each must not be NULL, and must be aligned to its element"
                    : "outputs: each must not be NULL, and must be aligned to its element");
        if (overlap(own, extent_of_state(&c->stream)))
            return pf_invalid("state: must not overlap an input or an output");
        if (overlap(own, extent_of_workspace(&c->stream)))
            return pf_invalid("workspace: must not overlap an input or an output");
        for (size_t other = 0; other < port && port >= inputs; other++)
            if (overlap(own, extent_of_port(&c->push, other)))
                return pf_invalid("outputs: must not overlap an input or each other");
    }
    return pf_ok();
}

static void store_counts(const pf_push *push, int64_t *output_frames) {
    for (size_t i = 0; i < push->plan->info.output_count; i++)
        output_frames[i] = frames_at_port(push, push->plan->info.input_count + i);
}

padfuse_status padfuse_stream_count(const padfuse_stream *stream, int64_t frames,
                                    int64_t *output_frames) {
    const bool ends = frames == PADFUSE_FLUSH;
    call c;
    PF_TRY(start_call(stream, ends ? 0 : frames, ends, output_frames, &c));
    store_counts(&c.push, output_frames);
    return pf_ok();
}

padfuse_status padfuse_stream_push(const padfuse_stream *stream, const void *const *inputs,
                                   int64_t frames, void *const *outputs, int64_t *output_frames) {
    call c;
    PF_TRY(start_call(stream, frames, false, output_frames, &c));
    if (inputs == NULL)
        return pf_invalid("inputs: must not be NULL");
    c.push.inputs = frames > 0 ? inputs : NULL;
    c.push.outputs = outputs;
    PF_TRY(check_ports(&c));
    if (frames > 0)
        pf_advance(&c.push);
    ((pf_stream_header *)c.stream.state)->frames += frames;
    store_counts(&c.push, output_frames);
    return pf_ok();
}

padfuse_status padfuse_stream_flush(const padfuse_stream *stream, void *const *outputs,
                                    int64_t *output_frames, int64_t *failed_node) {
    call c;
    padfuse_status status = start_call(stream, 0, true, output_frames, &c);
    c.push.outputs = outputs;
    if (status.code == PADFUSE_OK)
        status = check_ports(&c);
    if (status.code != PADFUSE_OK) {
        if (failed_node != NULL)
            *failed_node = c.failed_node;
        return status;
    }
    pf_advance(&c.push);
    ((pf_stream_header *)c.stream.state)->has_ended = true;
    store_counts(&c.push, output_frames);
    return pf_ok();
}
