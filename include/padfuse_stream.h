/* padfuse's streams: a network whose first spatial axis is time, fed a few frames at a time.
 *
 * A frame is one index of that axis. Each window's left padding is the frames that came before, so
 * the outputs, joined, are those of the whole signal:
 *
 *     padfuse_stream_plan_create(network, &longest_chunk, NULL, &plan, &failed_node);
 *     const padfuse_stream_plan_info *info = padfuse_stream_plan_get_info(plan);
 *     padfuse_stream stream = padfuse_stream_init(plan, malloc(info->state_size), info->state_size,
 *                                         malloc(info->workspace_size), info->workspace_size);
 *     padfuse_stream_reset(&stream);
 *     while (read_chunk(input, &frames))
 *         padfuse_stream_push(&stream, &input, frames, &output, &output_frames);
 *     padfuse_stream_flush(&stream, &output, &output_frames, &failed_node);
 *
 * With direct_only, and in 8 bits, they have the very bits of a run of the same network.
 *
 * Reset, count, push and flush make no allocation, lock or system call, and one that fails changes
 * nothing. All that padfuse_network.h says of statuses and `failed_node` holds here too. */
#ifndef PADFUSE_STREAM_H
#define PADFUSE_STREAM_H

#include "padfuse_network.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Plan a network for chunks ---- */

/* As an input's length: it has one frame, which holds for all time, as a speaker's embedding does.
 * Each push of some frames reads it again. */
#define PADFUSE_TIMELESS INT64_C(-1)

typedef struct padfuse_stream_plan_options {
    size_t struct_size;
    /* Each is optional, and copied; default channels-last. A channels-first chunk has no gaps, so
     * its planes are as long as the frames of that call. */
    const padfuse_layout *input_layouts;
    const padfuse_layout *output_layouts;
} padfuse_stream_plan_options;

static inline padfuse_stream_plan_options padfuse_stream_plan_options_init(void) {
    padfuse_stream_plan_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    return options;
}

/* Any number of streams may share one, on any threads. */
typedef struct padfuse_stream_plan padfuse_stream_plan;

/* `chunks` has a shape for each input, whose size[0] is the most frames that a push will give it,
 * or PADFUSE_TIMELESS. Each length must be a multiple of the shortest: a push counts the frames of
 * that input, and the others get theirs in proportion. The images of a batch advance together.
 *
 * A node that needs the whole signal is refused. The plan borrows the network. `options` may be
 * NULL. */
PADFUSE_API padfuse_status padfuse_stream_plan_create(const padfuse_network *network,
                                                      const padfuse_shape *chunks,
                                                      const padfuse_stream_plan_options *options,
                                                      padfuse_stream_plan **plan,
                                                      int64_t *failed_node);
PADFUSE_API void padfuse_stream_plan_destroy(padfuse_stream_plan *plan);

typedef struct padfuse_stream_plan_info {
    size_t input_count, output_count;
    int64_t max_frames;                /* of a push */
    size_t state_size, workspace_size; /* neither is 0 */
} padfuse_stream_plan_info;

/* Owned by the plan, so later releases may add fields. NULL for a NULL plan. */
PADFUSE_API const padfuse_stream_plan_info *
padfuse_stream_plan_get_info(const padfuse_stream_plan *plan);

typedef struct padfuse_stream_output_info {
    padfuse_shape shape; /* no push or flush gives more frames than its size[0] */
    /* In the long run it gives `frames` for each `period` frames that are pushed. */
    int64_t frames, period;
    /* In its own frames. Once n have been pushed, it has given at least
     * floor(n frames / period) - delay. Only at the start can it be further behind: a mirrored
     * border waits for the frames that it mirrors. */
    int64_t delay;
} padfuse_stream_output_info;

/* Owned by the plan, so later releases may add fields. NULL if there is no such output. */
PADFUSE_API const padfuse_stream_output_info *
padfuse_stream_plan_get_output(const padfuse_stream_plan *plan, size_t output);

/* ---- Run a stream ---- */

/* One thread at a time may use a stream's state, and the same goes for its workspace. */
typedef struct padfuse_stream {
    size_t struct_size;
    const padfuse_stream_plan *plan;
    /* Aligned as an int64_t is. It holds no pointers, so a copy of it forks the stream. It is not a
     * stored format: it suits only its own plan. */
    void *state;
    size_t state_size;
    void *workspace; /* any alignment and contents, so streams that take turns may share it */
    size_t workspace_size;
} padfuse_stream;

static inline padfuse_stream padfuse_stream_init(const padfuse_stream_plan *plan, void *state,
                                                 size_t state_size, void *workspace,
                                                 size_t workspace_size) {
    padfuse_stream stream;
    memset(&stream, 0, sizeof stream);
    stream.struct_size = sizeof stream;
    stream.plan = plan;
    stream.state = state;
    stream.state_size = state_size;
    stream.workspace = workspace;
    stream.workspace_size = workspace_size;
    return stream;
}

/* Starts a signal. Call it before the first push, and at any time to start again. */
PADFUSE_API padfuse_status padfuse_stream_reset(const padfuse_stream *stream);

/* Gives every output frame that these frames complete, and stores how many that is for each output.
 * `frames` may be 0. Inputs and outputs are as in a network's run, and have no gaps. */
PADFUSE_API padfuse_status padfuse_stream_push(const padfuse_stream *stream,
                                               const void *const *inputs, int64_t frames,
                                               void *const *outputs, int64_t *output_frames);

/* Ends the signal: applies the padding of its end, and gives the frames that are left. A node whose
 * input is empty, or too short for one window, has none. It fails, as the whole signal's plan
 * would, if this length gives the branches of a join different lengths. */
PADFUSE_API padfuse_status padfuse_stream_flush(const padfuse_stream *stream, void *const *outputs,
                                                int64_t *output_frames, int64_t *failed_node);

#define PADFUSE_FLUSH INT64_C(-1)

/* The counts that a push of these frames would store, or with PADFUSE_FLUSH those of a flush. */
PADFUSE_API padfuse_status padfuse_stream_count(const padfuse_stream *stream, int64_t frames,
                                                int64_t *output_frames);

#ifdef __cplusplus
}
#endif

#endif
