#include "forecast.h"

#include "layer/geometry.h"
#include "layer/phases.h"

static bool is_trivial(const pf_axis *axis) {
    return axis->input == 1 && axis->output == 1 && axis->kernel == 1 && axis->before == 0 &&
           axis->after >= 0;
}

void pf_order_axes(const pf_axis axes[PF_AXES], uint8_t order[PF_AXES]) {
    int count = 0;
    order[count++] = PF_BATCH;
    for (int turn = 0; turn < 2; turn++)
        for (int a = PF_Z; a < PF_AXES; a++)
            if (is_trivial(&axes[a]) == (turn == 0))
                order[count++] = (uint8_t)a;
}

pf_sublayer pf_reordered(const pf_sublayer *layer, const uint8_t order[PF_AXES]) {
    pf_sublayer moved = *layer;
    for (int a = 0; a < PF_AXES; a++) {
        moved.packed_axis[a] = order[a];
        moved.kernel[a] = layer->kernel[order[a]];
        moved.stride[a] = layer->stride[order[a]];
        moved.dilation[a] = layer->dilation[order[a]];
    }
    return moved;
}

static const pf_forecast one_pixel = {
    {1, 1, 1, 1}, {true, true, true, true}, 1, 1, 1, {PF_BATCH, PF_Z, PF_Y, PF_X}};

static void count_borders(const pf_axis *axis, pf_forecast *forecast) {
    const int64_t inside = axis->interior.end - axis->interior.begin;
    const double share = (double)inside / (double)pf_max(axis->output, 1);
    forecast->interior *= share;
    forecast->corners *= inside >= PF_TILE / 2 ? 1 - share : 1;
}

// Takes one axis of a forecast from a real one.
static void measure(const pf_sublayer *layer, const pf_axis *axis, int a, pf_forecast *forecast) {
    forecast->outputs[a] = pf_max(axis->output, 1);
    forecast->is_hinted[a] = true;
    count_borders(axis, forecast);
    // Bytes skip only taps of whole words, and counting a huge kernel's takes too long for what it
    // changes.
    const bool skips = layer->group_inputs * layer->type->size % PF_WORD_SIZE == 0 &&
                       axis->kernel < 64 && axis->output > 0 &&
                       axis->interior.end - axis->interior.begin < axis->output;
    forecast->pixels *=
        skips ? pf_axis_live_taps(axis) / (double)axis->kernel : (double)forecast->outputs[a];
}

pf_forecast pf_forecast_of_axes(const pf_sublayer *layer, const pf_axis axes[PF_AXES]) {
    pf_forecast forecast = one_pixel;
    for (int a = 0; a < PF_AXES; a++)
        measure(layer, &axes[a], a, &forecast);
    return forecast;
}

// An axis that the hint leaves out has `guess` outputs, and so has each if the hint has none.
static pf_forecast forecast_of_hint(const pf_sublayer *layer, const padfuse_shape *hint,
                                    int64_t guess) {
    const padfuse_desc *desc = layer->desc;
    padfuse_shape input = {.batch = pf_max(hint->batch, 1), .channels = desc->in_channels};
    for (int given = 0; given < desc->rank; given++) {
        const int a = pf_axis_of(desc->rank, given);
        const int64_t roomy =
            guess * layer->stride[a] + (layer->kernel[a] - 1) * layer->dilation[a];
        input.size[given] =
            hint->size[given] != 0 ? hint->size[given] : pf_min(roomy, PADFUSE_MAX_SIZE);
    }
    padfuse_geometry geometry;
    pf_axis axes[PF_AXES];
    const bool is_valid = pf_resolve(desc, &input, &geometry).code == PADFUSE_OK;
    pf_forecast forecast = one_pixel;
    forecast.pixels = (double)(forecast.outputs[PF_BATCH] = input.batch);
    if (is_valid) {
        pf_make_axes(desc, &input, &geometry, axes);
        for (int given = 0; given < desc->rank && desc->kind == PADFUSE_DECONV; given++) {
            const int a = pf_axis_of(desc->rank, given);
            axes[a] = pf_phase_of(desc, given, layer->first_tap[a], pf_joined_along(layer, a),
                                  input.size[given], &geometry)
                          .axis;
        }
        if (layer->joined_phases == 1)
            pf_order_axes(axes, forecast.order);
    }
    for (int a = PF_Z; a < PF_AXES; a++) {
        const int given = forecast.order[a] - pf_axis_of(desc->rank, 0);
        if (given >= 0 && is_valid && hint->size[given] != 0) {
            measure(layer, &axes[forecast.order[a]], a, &forecast);
        } else if (given >= 0) {
            forecast.outputs[a] = guess;
            forecast.is_hinted[a] = false;
            if (is_valid)
                count_borders(&axes[forecast.order[a]], &forecast);
            forecast.pixels *= (double)guess;
        }
    }
    return forecast;
}

pf_forecast pf_expected_forecast(const pf_sublayer *layer) {
    // The other sublayers have one method each, which needs none.
    if (pf_is_pool(layer->desc) || layer->taps == 0)
        return one_pixel;
    // Networks tend to have fewer pixels where they have more channels.
    const int64_t side = pf_clamp(4096 / pf_max(layer->group_inputs, layer->group_outputs), 16, 96);
    const int64_t guess[] = {side * side, side, side / 2};
    return forecast_of_hint(layer, &layer->desc->input_hint, guess[layer->desc->rank - 1]);
}

// The size of an input that gives this many outputs.
static int64_t input_for(const pf_sublayer *layer, int given, int64_t outputs) {
    const int a = pf_axis_of(layer->desc->rank, given);
    if (layer->desc->kind == PADFUSE_DECONV)
        return outputs;
    int64_t before = 0;
    int64_t after = 0;
    pf_resolve_pads(layer->desc, given, outputs * layer->stride[a], &before, &after);
    const int64_t padded =
        (outputs - 1) * layer->stride[a] + (layer->kernel[a] - 1) * layer->dilation[a] + 1;
    return pf_clamp(padded - before - after, 1, PADFUSE_MAX_SIZE);
}

pf_forecast pf_forecast_of_pixels(const pf_sublayer *layer, int64_t pixels, bool only_along_taps) {
    const int rank = layer->desc->rank;
    bool is_long[PADFUSE_MAX_RANK];
    int count = 0;
    for (int given = 0; given < rank; given++) {
        is_long[given] = !only_along_taps || layer->kernel[pf_axis_of(rank, given)] > 1;
        count += is_long[given];
    }
    int64_t side = count <= 1 ? pixels : 1;
    while (count > 1 && (side + 1) * (side + 1) * (count == 3 ? side + 1 : 1) <= pixels)
        side++;
    padfuse_shape hint = {.batch = 1};
    for (int given = 0; given < rank; given++)
        hint.size[given] = input_for(layer, given, is_long[given] ? side : 1);
    return forecast_of_hint(layer, &hint, side);
}
