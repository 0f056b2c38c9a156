// Bounds how far each stage can be from its rate, whatever the count of frames. The windows' sizes
// and the outputs' delays follow.
#include "stream/plan.h"

// Offsets count in parts of a row, and are rounded outwards.
#define ROW (INT64_C(1) << 24)

// After F frames, a stage has made F times its rate plus an offset, or else none.
typedef struct {
    int64_t lowest, highest;
    int64_t settled; // the lowest once every window has started
    int64_t last;    // the highest if the signal then ends
} offsets;

typedef struct {
    offsets made;
    int32_t dominator; // the latest stage on every path to this one from the inputs, or PF_NONE
    // Of a root: the lowest that is read or written, and the highest that is written. `source` is
    // the latest stage that is, or dominates, each of those that do so.
    offsets held;
    int32_t source;
} lag;

static offsets widest(offsets a, offsets b) {
    return (offsets){pf_min(a.lowest, b.lowest), pf_max(a.highest, b.highest),
                     pf_min(a.settled, b.settled), pf_max(a.last, b.last)};
}

// Giving up early keeps planning linear in the stages, and only loosens a bound.
static int32_t common_dominator(const lag *lags, int32_t a, int32_t b) {
    for (int steps = 0; steps < 1024 && a != b; steps++) {
        int32_t *later = a > b ? &a : &b;
        *later = lags[*later].dominator;
    }
    return a == b ? a : PF_NONE;
}

// Whether it stays below 2^31 rows, and so far from overflow, when it is multiplied.
static bool is_modest(offsets o, int64_t factor) {
    const int64_t most = PADFUSE_MAX_SIZE * ROW / factor;
    return -o.lowest <= most && pf_max(o.highest, o.last) <= most;
}

static bool is_modest_timing(const pf_timing *t) {
    const int64_t most = 4 * PADFUSE_MAX_SIZE;
    return pf_max(pf_max(-t->lead, t->end), pf_max(t->first, -t->first)) <= most;
}

static padfuse_status too_far(void) {
    return pf_too_large("size: a stream's pads and delays must stay below 2147483647 frames");
}

static offsets through(offsets input, const pf_timing *t) {
    const int64_t rounded = t->lead - (t->down - 1);
    const int64_t waiting = pf_min(rounded, (1 - t->least) * t->up);
    return (offsets){pf_floor_div(input.lowest * t->up + waiting * ROW, t->down),
                     pf_ceil_div(input.highest * t->up + t->lead * ROW, t->down),
                     pf_floor_div(input.settled * t->up + rounded * ROW, t->down),
                     pf_ceil_div(input.last * t->up + t->end * ROW, t->down)};
}

// A join goes at the pace of its slowest input.
static padfuse_status bound_stage(const padfuse_stream_plan *plan, int32_t index, lag *lags) {
    const pf_stage *stage = &plan->stages[index];
    lag *own = &lags[index];
    bool is_first = true;
    for (int32_t i = 0; i < stage->input_count; i++) {
        const int32_t input = stage->inputs[i];
        const pf_timing timing = pf_timing_into(&plan->tracks[index], i);
        if (!pf_is_streamed(plan, input))
            continue;
        if (!is_modest(lags[input].made, timing.up) || !is_modest_timing(&timing))
            return too_far();
        const offsets made = through(lags[input].made, &timing);
        const int64_t highest = is_first ? made.highest : pf_min(own->made.highest, made.highest);
        own->made = is_first ? made : widest(own->made, made);
        own->made.highest = highest;
        own->dominator = is_first ? input : common_dominator(lags, own->dominator, input);
        is_first = false;
    }
    return is_modest(own->made, plan->tracks[index].timing.down) ? pf_ok() : too_far();
}

static bool is_held(const lag *root) {
    return root->held.lowest != INT64_MAX;
}

static void hold_rows(const padfuse_stream_plan *plan, int32_t index, lag *lags) {
    const pf_stage *stage = &plan->stages[index];
    const offsets made = lags[index].made;
    lag *root = &lags[stage->storage];
    root->source = is_held(root) ? common_dominator(lags, root->source, index) : index;
    root->held = widest(root->held, made);
    for (int32_t i = 0; i < stage->input_count; i++) {
        const pf_timing t = pf_timing_into(&plan->tracks[index], i);
        if (!pf_is_streamed(plan, stage->inputs[i]))
            continue;
        const int64_t read =
            pf_floor_div(made.lowest * t.down + (t.first - (t.up - 1)) * ROW, t.up);
        const int64_t kept = lags[stage->inputs[i]].made.lowest - t.kept * ROW;
        root = &lags[pf_input_of(stage, i)->storage];
        root->source = common_dominator(lags, root->source, index);
        root->held.lowest = pf_min(root->held.lowest, pf_min(read, kept));
    }
}

// The most rows from the lowest before a push or a flush to the highest after it.
static int64_t rows_in_call(const pf_stage *stage, offsets o) {
    return (pf_max(o.highest + stage->streamed_rows * ROW, o.last) - o.lowest) / ROW;
}

static double rate_of(const pf_track *track) {
    return (double)track->rows / (double)track->period;
}

// Whatever offset the source has at one moment, it passes on to writers and readers alike. So its
// own range adds nothing to the distance between those.
static int64_t shared_range(const padfuse_stream_plan *plan, const lag *lags, int32_t root) {
    const int32_t source = lags[root].source;
    if (source == PF_NONE)
        return 0;
    const double range = (double)(lags[source].made.highest - lags[source].made.lowest);
    return (int64_t)(range * rate_of(&plan->tracks[root]) / rate_of(&plan->tracks[source]) *
                     (1 - 0x1p-40));
}

static void size_window(const padfuse_stream_plan *plan, const lag *lags, int32_t root) {
    const offsets held = lags[root].held;
    pf_track *track = &plan->tracks[root];
    track->history = (held.highest - held.lowest - shared_range(plan, lags, root)) / ROW;
    // Copying a history in and out would then cost more than writing a push's rows.
    track->is_resident = track->history > plan->stages[root].streamed_rows;
    track->slide = track->is_resident ? track->history : 1;
    track->capacity = rows_in_call(&plan->stages[root], held) + track->slide - 1;
}

static void describe_output(const padfuse_stream_plan *plan, int32_t index, offsets made) {
    const pf_stage *stage = &plan->stages[index];
    const pf_track *track = &plan->tracks[index];
    padfuse_stream_output_info *info = &plan->outputs[stage->op->port];
    *info = (padfuse_stream_output_info){stage->shape, track->rows, track->period,
                                         pf_floor_div(-made.settled, ROW)};
    info->shape.size[0] = rows_in_call(stage, made);
}

padfuse_status pf_size_windows(padfuse_stream_plan *plan, pf_heap *scratch, int64_t *failed_node) {
    lag *lags = NULL;
    PF_TRY_TAKE(lags, scratch, plan->stage_count);
    for (int32_t i = 0; i < plan->stage_count; i++)
        lags[i] = (lag){.dominator = PF_NONE, .held = {INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN}};
    for (int32_t i = 0; i < plan->stage_count; i++) {
        if (!pf_is_streamed(plan, i))
            continue;
        *failed_node = plan->stages[i].op->node;
        PF_TRY(bound_stage(plan, i, lags));
        hold_rows(plan, i, lags);
    }
    for (int32_t i = 0; i < plan->stage_count; i++) {
        if (plan->stages[i].op->kind == &pf_output_kind)
            describe_output(plan, i, lags[i].made);
        else if (is_held(&lags[i]))
            size_window(plan, lags, i);
    }
    return pf_ok();
}
