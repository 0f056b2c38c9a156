#include "passes.h"

#include "forecast.h"
#include "layer/geometry.h"
#include "layer/phases.h"

enum { TYPICAL_LENGTH = 1024 };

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

// Moves the pass's trivial axes outwards, and returns its sublayer in the same order.
static pf_sublayer order_axes(pf_pass *pass, const pf_sublayer *layer) {
    uint8_t order[PF_AXES] = {PF_BATCH, PF_Z, PF_Y, PF_X};
    if (layer->taps != 0 && layer->joined_phases == 1) {
        pf_order_axes(pass->axes, order);
        reorder(pass, order);
    }
    return pf_reordered(layer, order);
}

// The hinted length of the first axis, or a guess, with no border. A stream plans for one image, so
// the batch is the hinted one too.
static void take_typical_length(pf_pass *pass) {
    const int64_t hint = pass->layer->desc->input_hint.size[0];
    pf_axis *axis = &pass->axes[pass->rows.axis];
    axis->output = hint != 0 ? pf_ceil_div(hint, axis->stride) : TYPICAL_LENGTH;
    axis->input = (axis->output - 1) * axis->stride + pf_axis_extent(axis);
    axis->before = axis->after = 0;
    pf_axis_find_interior(axis);
    pass->axes[PF_BATCH] = pf_plain_axis(pf_max(pass->layer->desc->input_hint.batch, 1));
}

static const pf_sublayer *fastest_form(pf_pass pass) {
    if (pf_has_fixed_order(pass.layer))
        take_typical_length(&pass);
    const pf_sublayer *fastest = pass.layer;
    const pf_sublayer first = order_axes(&pass, fastest);
    const pf_forecast forecast = pf_forecast_of_axes(&first, pass.axes);
    double fewest = first.method->cycles(&first, &forecast);
    for (const pf_sublayer *form = first.next_form; form != NULL; form = form->next_form) {
        const pf_sublayer other = pf_reordered(form, first.packed_axis);
        const double cycles = other.method->cycles(&other, &forecast);
        if (cycles < fewest) {
            fewest = cycles;
            fastest = form;
        }
    }
    return fastest;
}

void pf_choose_pass_form(pf_pass *pass, pf_sublayer *own) {
    *own = order_axes(pass, pass->layer->next_form != NULL ? fastest_form(*pass) : pass->layer);
    pass->layer = own;
}
