// Works out, from the count of frames, the rows that each stage has made and each root must hold.
#include "stream/plan.h"

static padfuse_status find_end(const padfuse_stream_plan *plan, int32_t index,
                               pf_progress *progress) {
    const pf_stage *stage = &plan->stages[index];
    const pf_op *op = stage->op;
    bool is_first = true;
    for (int32_t i = 0; i < stage->input_count; i++) {
        if (!pf_is_streamed(plan, stage->inputs[i]))
            continue;
        pf_axis end = {.output = progress[stage->inputs[i]].done};
        if (i == 0) {
            const bool is_apart = op->kind == &pf_layer_kind && op->layer->axes_padded_apart > 0;
            const int32_t input = (is_apart ? pf_input_of(stage, 0) : stage)->inputs[0];
            PF_TRY(pf_end_of_stage(stage, &plan->tracks[index].timing, progress[input].done, &end));
            progress[index].after = end.after;
        }
        if (!is_first && end.output != progress[index].done)
            return pf_invalid("inputs: the signal's length gives them different lengths");
        progress[index].done = end.output;
        is_first = false;
    }
    return pf_ok();
}

static int64_t count_complete(const padfuse_stream_plan *plan, int32_t index,
                              const pf_progress *progress) {
    const pf_stage *stage = &plan->stages[index];
    int64_t rows = INT64_MAX;
    for (int32_t i = 0; i < stage->input_count; i++) {
        const int64_t inputs = progress[stage->inputs[i]].done;
        if (pf_is_streamed(plan, stage->inputs[i]))
            rows = pf_min(rows,
                          i == 0 ? pf_complete_rows(&plan->tracks[index].timing, inputs) : inputs);
    }
    return rows;
}

static void hold_rows(const padfuse_stream_plan *plan, int32_t index, pf_progress *progress) {
    const pf_stage *stage = &plan->stages[index];
    const int64_t done = progress[index].done;
    pf_range *own = &progress[stage->storage].held;
    *own = (pf_range){pf_min(own->begin, done), pf_max(own->end, done)};
    for (int32_t i = 0; i < stage->input_count; i++) {
        const int64_t inputs = progress[stage->inputs[i]].done;
        pf_range *held = &progress[pf_input_of(stage, i)->storage].held;
        held->begin = pf_min(
            held->begin, i == 0 ? pf_first_input(&plan->tracks[index].timing, done, inputs) : done);
    }
}

padfuse_status pf_find_progress(const padfuse_stream_plan *plan, int64_t frames, bool has_ended,
                                pf_progress *progress, int64_t *failed_node) {
    for (int32_t i = 0; i < plan->stage_count; i++)
        progress[i] = (pf_progress){.held = {INT64_MAX, 0}};
    for (int32_t i = 0; i < plan->stage_count; i++) {
        const pf_stage *stage = &plan->stages[i];
        if (plan->tracks[i].is_timeless)
            continue;
        *failed_node = stage->network->ops[i].node;
        if (stage->op->kind == &pf_input_kind)
            progress[i].done = frames * plan->tracks[i].rows;
        else if (stage->is_live && has_ended)
            PF_TRY(find_end(plan, i, progress));
        else if (stage->is_live)
            progress[i].done = count_complete(plan, i, progress);
        if (stage->is_live)
            hold_rows(plan, i, progress);
    }
    return pf_ok();
}
