#include "network/capacity.h"

// The capacities come from one schedule that is known to work. When the result has reached the
// share t of its H rows, each stage has made t H + lead of its own, rounded up to its grain. Taking
// turns greedily is never behind that, so it cannot get stuck.
static void pass_lead_on(const pf_stage *stage, int which, pf_lead *leads) {
    const pf_stage *input = pf_input_of(stage, which);
    const pf_reach *reach = pf_reach_into(stage, which);
    const double rows = (double)pf_rows_of(stage);
    const double ratio = (double)pf_rows_of(input) / rows;
    // Pads and crops move the windows away from the same share of the input, by up to this.
    const double drift = reach->scale * rows - (double)pf_rows_of(input);
    const double ahead = fmax(reach->last + 1 - reach->scale + fmax(drift, 0), 1);
    const double behind = fmin(reach->first - 1 + fmin(drift, 0), -1);
    const double lead = leads[stage - stage->all].lead;
    pf_lead *root = &leads[input->storage];
    leads[stage->inputs[which]].lead =
        fmax(leads[stage->inputs[which]].lead, (lead + (double)stage->grain) * ratio + ahead);
    root->lowest = fmin(root->lowest, lead * ratio + behind);
}

void pf_size_bands(pf_stage *stages, const pf_step *step, pf_lead *leads) {
    const double share = (double)step->band_rows / (double)pf_rows_of(&stages[step->last]);
    bool wraps = false;
    for (int32_t i = step->first; i <= step->last; i++) {
        leads[i] = leads[stages[i].storage] = (pf_lead){-INFINITY, -INFINITY, INFINITY};
        wraps |= pf_takes_part(&stages[i]) && stages[i].reach.wraps;
    }
    leads[step->last].lead = 0;
    for (int32_t i = step->last; i >= step->first; i--) {
        pf_stage *stage = &stages[i];
        if (!pf_takes_part(stage))
            continue;
        // Only the stages that read no band are paced. The others take all that is ready.
        stage->pace =
            pf_round_up((int64_t)ceil(share * (double)pf_rows_of(stage) - 1e-6), stage->grain);
        stage->pace = pf_max(stage->pace, stage->grain);
        for (int j = 0; j < stage->input_count; j++)
            if (pf_is_in_band(pf_input_of(stage, j))) {
                stage->pace = PF_HUGE;
                pass_lead_on(stage, j, leads);
            }
        pf_lead *root = &leads[stage->storage];
        root->highest = fmax(root->highest, leads[i].lead + (double)stage->grain);
        root->lowest = fmin(root->lowest, leads[i].lead);
    }
    for (int32_t i = step->first; i < step->last; i++) {
        if (!pf_is_in_band(&stages[i]))
            continue;
        const pf_lead *root = &leads[stages[i].storage];
        const double rows = (double)pf_rows_of(&stages[i]);
        const double capacity = ceil(share * rows + root->highest - root->lowest) + 1;
        stages[stages[i].storage].capacity = (int64_t)fmin(capacity, wraps ? 0x1p40 : rows);
    }
}
