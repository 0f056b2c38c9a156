// Feeds a graph's inputs through a stream, with every buffer between guard pages. Each call is
// checked against the stream's count and its plan.
#ifndef PADFUSE_TESTS_STREAM_RIG_H
#define PADFUSE_TESTS_STREAM_RIG_H

#include "network/support/network_rig.h"
#include "padfuse_stream.h"

typedef struct {
    network_rig *network;
    run_options options; // its layouts, side and staleness
    padfuse_stream_plan *plan;
    const padfuse_stream_plan_info *info;
    guarded state, workspace;
    padfuse_stream stream;
    int64_t pushed, given[MOST_ENDS];
    network_results results; // as long as the graph's, and filled as far as `given`
} stream_rig;

// The chunks of a graph whose first input has `max_frames` in each.
void chunks_of(const network_rig *network, int64_t max_frames, padfuse_shape *chunks);

void stream_open(stream_rig *rig, network_rig *network, int64_t max_frames, run_options options);
void stream_reset(stream_rig *rig);
void stream_push(stream_rig *rig, int64_t frames);
void stream_flush(stream_rig *rig);
// The rest of the signal in chunks of random lengths, 0 included, and then the flush.
void stream_finish(stream_rig *rig);
void stream_close(stream_rig *rig);

#endif
