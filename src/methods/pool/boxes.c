// Sizes the boxes of a staged pool, and models what they cost.
#include "methods/pool/levels.h"

// In floats. The most keeps the workspace below 4 MiB.
enum { CACHED_BOX = 8 * 1024, MOST_BOX = 140 * 1024, LONG_ROW = 512, SLAB = 32 };

static int64_t box_size(const pf_pass *pass, const pf_pool_boxes *boxes) {
    int64_t size = boxes->channels;
    for (int a = 0; a < PF_AXES; a++)
        size = pf_size_mul(size, pf_line_length(&pass->axes[a], boxes->outputs[a]));
    return size;
}

// How many times over the boxes stage the inputs along an axis. A short row counts for more.
static double overlap(const pf_pass *pass, const pf_pool_boxes *boxes, int a) {
    const pf_axis *axis = &pass->axes[a];
    const double length = (double)pf_line_length(axis, boxes->outputs[a]);
    const double call = a == PF_X ? (double)LONG_ROW / (double)boxes->channels : 0.25;
    return (length + call) / fmin(length, (double)(boxes->outputs[a] * axis->stride));
}

// Doubles the axis that overlaps most. It passes CACHED_BOX only where that saves much.
static void grow(const pf_pass *pass, pf_pool_boxes *boxes) {
    for (;;) {
        int worst = PF_BATCH;
        double most = 0;
        for (int a = PF_Z; a < PF_AXES; a++)
            if (boxes->outputs[a] < pass->axes[a].output && overlap(pass, boxes, a) > most) {
                most = overlap(pass, boxes, a);
                worst = a;
            }
        if (worst == PF_BATCH)
            return;
        pf_pool_boxes larger = *boxes;
        larger.outputs[worst] = pf_min(2 * boxes->outputs[worst], pass->axes[worst].output);
        if (box_size(pass, &larger) > (most > 1.6 ? MOST_BOX : CACHED_BOX))
            return;
        *boxes = larger;
    }
}

pf_pool_boxes pf_size_pool_boxes(const pf_pass *pass) {
    pf_pool_boxes boxes = {{1, 1, 1, 1}, pf_even_piece(pass->channels, SLAB, 8), 0};
    boxes.channels = pf_min(boxes.channels, pass->channels);
    // Large windows need boxes of several, which leave room for fewer channels.
    pf_pool_boxes roomy = boxes;
    for (int a = PF_Z; a < PF_AXES; a++)
        roomy.outputs[a] =
            pf_min(pf_axis_extent(&pass->axes[a]) / pass->axes[a].stride + 1, pass->axes[a].output);
    while (roomy.channels > 1 && box_size(pass, &roomy) > MOST_BOX)
        boxes.channels = roomy.channels = pf_ceil_div(roomy.channels, 2);
    if (box_size(pass, &boxes) > MOST_BOX)
        return boxes;
    grow(pass, &boxes);
    for (int a = PF_Z; a < PF_AXES; a++)
        boxes.outputs[a] = pf_even_piece(pass->axes[a].output, boxes.outputs[a], 1);
    boxes.size = pf_round_up(box_size(pass, &boxes) + PF_MAX_LANES, PF_MAX_LANES);
    return boxes;
}

// Three buffers and a row of counts. The buffers' places follow.
int64_t pf_staged_pool_workspace_size(const pf_pool_boxes *boxes, bool has_indices) {
    return (has_indices ? 7 : 4) * boxes->size * (int64_t)sizeof(float);
}

int64_t pf_count_pool_boxes(const pf_pass *pass, pf_range levels[PF_AXES + 1]) {
    const pf_pool_boxes *boxes = &((const pf_pool_blocking *)pass->blocking)->boxes;
    levels[PF_AXES] = (pf_range){0, pf_ceil_div(pass->channels, boxes->channels)};
    int64_t count = levels[PF_AXES].end;
    for (int a = 0; a < PF_AXES; a++) {
        levels[a] = (pf_range){0, pf_ceil_div(pass->axes[a].output, boxes->outputs[a])};
        count *= levels[a].end;
    }
    return count;
}

double pf_staged_pool_cycles(const pf_pass *pass, const pf_pool_boxes *boxes) {
    if (boxes->size == 0)
        return INFINITY;
    const double lanes = pass->layer->kernels->lanes;
    const bool is_slow =
        boxes->channels < pass->layer->kernels->lanes &&
        pass->input.stride[PF_X] != (size_t)(boxes->channels * pass->layer->type->size);
    const double row =
        (double)(pf_line_length(&pass->axes[PF_X], boxes->outputs[PF_X]) * boxes->channels);
    double floats = (double)box_size(pass, boxes);
    double cycles = 300 + floats * ((is_slow ? 1.5 : 2 / lanes) + 70 / row);
    for (int a = PF_Z; a < PF_AXES; a++) {
        const pf_axis *axis = &pass->axes[a];
        int64_t window = axis->kernel;
        for (; window > PF_FEW_TAPS; window = pf_shorter_window(PF_SUM, window))
            cycles += floats / lanes * 5;
        const double kept =
            (double)boxes->outputs[a] / (double)pf_line_length(axis, boxes->outputs[a]);
        const bool decimates = a == PF_X && axis->stride > 1 && (double)boxes->channels < lanes;
        if (axis->kernel > 1 || axis->stride > 1)
            cycles += floats / lanes * (0.7 * (double)window + 1.5) * (decimates ? 1 : kept);
        floats *= kept;
        cycles += decimates ? floats : 0;
    }
    cycles += floats *
              ((is_slow ? 1.5 : 5 / lanes) + 90 / (double)(boxes->outputs[PF_X] * boxes->channels));
    pf_range levels[PF_AXES + 1];
    return cycles * (double)pf_count_pool_boxes(pass, levels);
}
