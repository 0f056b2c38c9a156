// Reading and judging the caller's descriptor.
#ifndef PF_LAYER_DESCRIPTOR_H
#define PF_LAYER_DESCRIPTOR_H

#include <math.h>

#include "layer/types.h"

static const float pf_default_slope = 0.01F;

// Copies a struct that starts with struct_size over `copy`, which holds the defaults. Fails with
// `malformed` if it is shorter than `least`, and also if it sets a field of a later release.
padfuse_status pf_read_sized(void *copy, size_t size, const void *given, size_t least,
                             const char *malformed);

// A full-size copy of `given`, of which only the size, kind, rank and type are checked.
padfuse_status pf_desc_copy(const padfuse_desc *given, padfuse_desc *desc);
// The same, checked whole.
padfuse_status pf_desc_read(const padfuse_desc *given, padfuse_desc *desc);

padfuse_status pf_check_tensor_kind(padfuse_type type, int rank);
padfuse_status pf_check_window(const padfuse_desc *desc, int axis);
padfuse_status pf_check_padding(const padfuse_desc *desc);
padfuse_status pf_check_activation(const padfuse_desc *desc);

static inline bool pf_is_pool(const padfuse_desc *desc) {
    return desc->kind != PADFUSE_CONV && desc->kind != PADFUSE_DECONV;
}

static inline bool pf_is_adaptive(const padfuse_desc *desc) {
    return desc->adaptive_size[0] != PADFUSE_UNSET;
}

static inline int64_t pf_dilated_kernel(const padfuse_desc *desc, int axis) {
    return (desc->kernel[axis] - 1) * desc->dilation[axis] + 1;
}

// Whether its activation has an upper bound.
static inline bool pf_caps_outputs(const padfuse_desc *desc) {
    return desc->activation == PADFUSE_ACT_RELU6 || desc->activation == PADFUSE_ACT_SIGMOID ||
           desc->activation == PADFUSE_ACT_TANH ||
           (desc->activation == PADFUSE_ACT_CLAMP && desc->clamp_max < INFINITY);
}

static inline bool pf_is_quantised(const padfuse_desc *desc) {
    return pf_traits_of(desc->type)->is_quantised;
}

static inline int64_t pf_element_size(padfuse_type type) {
    return pf_traits_of(type)->size;
}

// The input's zero point as the kernels read it: signed.
static inline int32_t pf_signed_zero(const padfuse_desc *desc) {
    return desc->in_quant.zero_point - pf_traits_of(desc->type)->sign_flip;
}

// Writes `count` elements that stand for `value`: in 8 bits, an offset from the zero point.
void pf_fill_elements(const padfuse_desc *desc, float value, void *elements, size_t count);

#endif
