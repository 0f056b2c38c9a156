// Walks a part's share of the boxes and their slabs.
#include "methods/depthwise/box.h"

void pf_depthwise_run(const pf_pass *pass, const pf_call *call) {
    const pf_depthwise_blocking *blocking = pass->blocking;
    pf_range levels[PF_AXES + 1] = {[PF_AXES] = {0, blocking->slabs}};
    for (int a = 0; a < PF_AXES; a++)
        levels[a].end = blocking->axes[a].boxes;
    const pf_range share = pf_share(pass->units, call->part, call->parts);
    int64_t unit[PF_AXES + 1];
    pf_position_of(share.begin, levels, PF_AXES + 1, unit);
    for (int64_t left = share.end - share.begin; left > 0;
         pf_next_position(unit, levels, PF_AXES)) {
        const int64_t end = pf_min(unit[PF_AXES] + left, blocking->slabs);
        pf_box box = {.channels = {unit[PF_AXES] * blocking->slab,
                                   end == blocking->slabs ? pass->channels : end * blocking->slab}};
        for (int a = 0; a < PF_AXES; a++) {
            const pf_box_axis *axis = &blocking->axes[a];
            box.first[a] = pf_spaced_tile_start(unit[a], axis->size, axis->spacing);
            box.count[a] =
                pf_min(axis->size, pf_ceil_div(pass->axes[a].output - box.first[a], axis->spacing));
        }
        if (blocking->fold > 1)
            pf_run_folded_box(pass, call, &box);
        else
            pf_run_plain_box(pass, call, &box);
        left -= end - unit[PF_AXES];
        unit[PF_AXES] = 0;
    }
}
