// The caller's weights, read through strides whatever their layout.
#ifndef PF_LAYER_WEIGHTS_H
#define PF_LAYER_WEIGHTS_H

#include "layer/axis.h"

typedef struct {
    const void *data, *bias;
    const float *scales;
    size_t scale_count;
    bool integer;
    int64_t group_outputs;
    int64_t origin, group_stride, out_stride, in_stride, tap_stride[PF_AXES]; // in elements
} pf_weights;

padfuse_status pf_weights_read(const padfuse_desc *desc, const padfuse_weights *given,
                               pf_weights *weights);

// Where an output channel's first weight is.
static inline int64_t pf_weights_of_output(const pf_weights *weights, int64_t output) {
    return weights->origin + output / weights->group_outputs * weights->group_stride +
           output % weights->group_outputs * weights->out_stride;
}

// From there to a tap, which is counted in row-major order over `kernel`.
static inline int64_t pf_weights_to_tap(const pf_weights *weights, const int64_t kernel[PF_AXES],
                                        int64_t tap) {
    int64_t offset = 0;
    for (int a = PF_X; a > PF_BATCH; a--) {
        offset += tap % kernel[a] * weights->tap_stride[a];
        tap /= kernel[a];
    }
    return offset;
}

// Exact for both types.
static inline float pf_weight_at(const pf_weights *weights, int64_t offset) {
    if (weights->integer)
        return ((const int8_t *)weights->data)[offset];
    return ((const float *)weights->data)[offset];
}

// Stores a channel's bias, a float or an int32_t, plus `correction` in 8 bits. That may wrap.
static inline void pf_store_bias(const pf_weights *weights, int64_t output, int64_t correction,
                                 void *to) {
    uint32_t bits = 0;
    if (weights->bias != NULL)
        memcpy(&bits, (const char *)weights->bias + output * (int64_t)sizeof bits, sizeof bits);
    bits += weights->integer ? (uint32_t)correction : 0;
    memcpy(to, &bits, sizeof bits);
}

// Of one output channel's 8-bit weights.
typedef struct {
    int64_t positive, negative; // both are magnitudes
} pf_weight_sums;

pf_weight_sums pf_weights_add_up(const pf_weights *weights, const int64_t kernel[PF_AXES],
                                 int64_t group_inputs, int64_t output);

#endif
