#include "headroom.h"

#include "translation.h"

#include <math.h>
#include <stdlib.h>

// The most by which two codes differ.
static const double span = UINT8_MAX;

static int weight_at(const padfuse_desc *desc, const void *codes, int64_t index) {
    return desc->weight_type == PADFUSE_WEIGHT_U8 ? ((const uint8_t *)codes)[index]
                                                  : ((const int8_t *)codes)[index];
}

// How far from its bias any input can take the channel's sum.
static double reach_of(const padfuse_desc *desc, const padfuse_weights *weights, int64_t channel) {
    const int64_t inputs = desc->in_channels / desc->groups;
    const int64_t outputs = desc->out_channels / desc->groups;
    const int64_t taps = (int64_t)count_taps(desc);
    const int zero =
        weights->zero_points == NULL
            ? 0
            : weight_at(desc, weights->zero_points, weights->zero_point_count == 1 ? 0 : channel);
    int64_t sum = 0;
    for (int64_t i = 0; i < inputs; i++) {
        const int64_t filter = desc->kind == PADFUSE_DECONV
                                   ? (channel / outputs * inputs + i) * outputs + channel % outputs
                                   : channel * inputs + i;
        for (int64_t tap = 0; tap < taps; tap++)
            sum += abs(weight_at(desc, weights->data, filter * taps + tap) - zero);
    }
    return span * (double)sum;
}

// Whether lowering the bias to `limit` barely shows, or the result saturates either way.
static bool is_harmless(const padfuse_desc *desc, double weight_scale, double bias, double limit,
                        double reach) {
    if (desc->out_quant.scale == 0 || limit < 0)
        return false;
    const double steps = desc->in_quant.scale * weight_scale / desc->out_quant.scale;
    return (bias - limit) * steps <= 0.5 || (limit - reach) * steps > span;
}

bool make_headroom(const padfuse_desc *desc, padfuse_weights *weights, int32_t *spare) {
    const int32_t *given = weights->bias;
    const double depth = count_taps(desc) * (double)desc->in_channels / (double)desc->groups;
    for (int64_t c = 0; c < desc->out_channels; c++) {
        const double bias = given != NULL ? fabs((double)given[c]) : 0;
        if (bias + span * span * depth <= INT32_MAX)
            continue;
        const double reach = reach_of(desc, weights, c);
        const double limit = INT32_MAX - reach;
        if (bias <= limit)
            continue;
        const double scale = weights->scales[weights->scale_count == 1 ? 0 : c];
        if (given == NULL || !is_harmless(desc, scale, bias, limit, reach))
            return false;
        if (weights->bias != spare)
            weights->bias = memcpy(spare, given, desc->out_channels * sizeof *spare);
        spare[c] = (int32_t)copysign(limit, given[c]);
    }
    return true;
}
