// The caller's weights, read through strides whatever their layout.
#ifndef PF_WEIGHTS_H
#define PF_WEIGHTS_H

#include "axis.h"

typedef struct {
    const void *data, *bias;
    const float *scales;
    size_t scale_count;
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

static inline float pf_weights_bias(const pf_weights *weights, int64_t output) {
    return weights->bias != NULL ? ((const float *)weights->bias)[output] : 0;
}

#endif
