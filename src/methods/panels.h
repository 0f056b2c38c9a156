// Output channels cut into panels of one kernel's width, group by group.
#ifndef PF_METHODS_PANELS_H
#define PF_METHODS_PANELS_H

#include "methods/method.h"

static inline int64_t pf_panel_count(const pf_sublayer *layer, int64_t width) {
    return layer->desc->groups * pf_ceil_div(layer->group_outputs, width);
}

// Packed weights start with the table of their panels.
static inline int64_t pf_panel_table_size(const pf_sublayer *layer, int64_t width) {
    return pf_round_up(pf_panel_count(layer, width) * (int64_t)sizeof(pf_panel), PF_CACHE_LINE);
}

static inline const pf_panel *pf_panels(const pf_sublayer *layer) {
    return (const pf_panel *)layer->packed;
}

// `group_size` is the bytes from one group's input to the next.
static inline void pf_list_panels(const pf_sublayer *layer, int64_t width, int64_t group_size) {
    pf_panel *panel = (pf_panel *)layer->packed;
    for (int64_t group = 0; group < layer->desc->groups; group++)
        for (int64_t first = 0; first < layer->group_outputs; first += width)
            *panel++ = (pf_panel){(size_t)(group * group_size),
                                  (size_t)(group * layer->group_outputs + first),
                                  (size_t)pf_min(width, layer->group_outputs - first)};
}

// Where a lane's element of a word is, in a panel's row of words.
static inline int64_t pf_place_in_row(const pf_kernels *kernels, int64_t lane, int64_t element) {
    if (!kernels->words_are_split)
        return lane * kernels->word_elements + element;
    const int64_t in_vector = lane & (kernels->lanes - 1);
    return (lane - in_vector) * kernels->word_elements + element * kernels->lanes + in_vector;
}

// The input's zero point as the dot products see it.
static inline int32_t pf_staged_zero(const pf_sublayer *layer) {
    return pf_signed_zero(layer->desc) + (layer->kernels->words_are_unsigned ? 128 : 0);
}

// A word of those.
static inline uint32_t pf_staged_zeros(const pf_sublayer *layer) {
    const int32_t value = pf_staged_zero(layer);
    return layer->kernels->word_elements == 2 ? (uint16_t)value * 0x00010001U
                                              : (uint8_t)value * 0x01010101U;
}

// What gives an input byte the sign that they want.
static inline uint8_t pf_staged_flip(const pf_sublayer *layer) {
    return layer->type->sign_flip ^ (layer->kernels->words_are_unsigned ? 0x80 : 0);
}

// The kernels multiply quantised values, not their distance from the zero point; the bias makes up
// for that.
static inline void pf_store_dense_bias(const pf_sublayer *layer, const pf_weights *weights,
                                       int64_t output, void *to) {
    pf_weight_sums sums = {0, 0};
    if (weights->integer)
        sums = pf_weights_add_up(weights, layer->kernel, layer->group_inputs, output);
    pf_store_bias(weights, output, (sums.negative - sums.positive) * pf_staged_zero(layer), to);
}

#endif
