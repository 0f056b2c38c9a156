#include "passes.h"

#include "forecast.h"
#include "layer/phases.h"

// A phase is a convolution into every stride-th output.
static void narrow_to_phase(const padfuse_plan *plan, int given, pf_pass *pass) {
    const padfuse_desc *desc = &plan->op->desc;
    const int a = pf_axis_of(desc->rank, given);
    const int64_t joined = pf_joined_along(pass->layer, a);
    const pf_phase phase = pf_phase_of(desc, given, pass->layer->first_tap[a], joined,
                                       plan->input.size[a], &plan->info.geometry);
    if (joined > 1) {
        pass->kept = pf_kept_channels(desc, &phase, pass->output.size[a]);
        pass->phase_step = (pf_steps){0, pass->output.stride[a], pass->residual.stride[a]};
        pass->channels *= joined;
    }
    if (given == 0) {
        pass->rows.first = phase.first_output;
        pass->rows.step = desc->stride[given];
        // A band would cut the pixels of joined phases.
        pass->rows.grain = joined > 1 ? PADFUSE_MAX_SIZE : 1;
    }
    pass->axes[a] = phase.axis;
    pass->origin.output += (size_t)phase.first_output * pass->output.stride[a];
    pass->origin.residual += (size_t)phase.first_output * pass->residual.stride[a];
    pass->output.size[a] = pass->residual.size[a] = phase.axis.output;
    pass->output.stride[a] *= (size_t)desc->stride[given];
    pass->residual.stride[a] *= (size_t)desc->stride[given];
}

pf_pass pf_pass_outline(const padfuse_plan *plan, int64_t index) {
    const padfuse_operator *op = plan->op;
    pf_pass pass = {.layer = &op->sublayers[index],
                    .channels = plan->info.geometry.output.channels,
                    .input = plan->input,
                    .output = plan->output,
                    .residual = plan->residual,
                    .rows = {.axis = pf_axis_of(plan->rank, 0),
                             .step = 1,
                             .pixels = 1,
                             .grain = 1,
                             .are_streamed = plan->is_streamed}};
    memcpy(pass.axes, plan->axes, sizeof pass.axes);
    const bool is_phase = op->desc.kind == PADFUSE_DECONV && pass.layer->taps != 0;
    for (int given = 0; given < op->desc.rank && is_phase; given++)
        narrow_to_phase(plan, given, &pass);
    return pass;
}

static void reorder(pf_pass *pass, const uint8_t order[PF_AXES]) {
    const pf_pass was = *pass;
    const pf_view *const from[] = {&was.input, &was.output, &was.residual};
    pf_view *const to[] = {&pass->input, &pass->output, &pass->residual};
    for (int a = 0; a < PF_AXES; a++) {
        pass->axes[a] = was.axes[order[a]];
        if (order[a] == was.rows.axis)
            pass->rows.axis = a;
        for (size_t i = 0; i < PF_COUNT_OF(to); i++) {
            to[i]->size[a] = from[i]->size[order[a]];
            to[i]->stride[a] = from[i]->stride[order[a]];
        }
    }
}

void pf_choose_pass_form(pf_pass *pass, pf_sublayer *own) {
    const pf_sublayer *first = pass->layer;
    uint8_t order[PF_AXES] = {PF_BATCH, PF_Z, PF_Y, PF_X};
    if (first->taps != 0 && first->joined_phases == 1) {
        pf_order_axes(pass->axes, order);
        reorder(pass, order);
    }
    *own = pf_reordered(first, order);
    pass->layer = own;
    if (first->next_form == NULL)
        return;
    const pf_forecast forecast = pf_forecast_of_axes(own, pass->axes);
    double fewest = own->method->cycles(own, &forecast);
    for (const pf_sublayer *form = first->next_form; form != NULL; form = form->next_form) {
        const pf_sublayer other = pf_reordered(form, order);
        const double cycles = other.method->cycles(&other, &forecast);
        if (cycles < fewest) {
            fewest = cycles;
            *own = other;
        }
    }
}
