// Long filters by overlap-save. Along the innermost axis that has taps, the outputs are cut into
// blocks. The filter is real, so a lane transforms two neighbouring blocks as one complex sequence.
// A group's channels, the taps of the outer axes and the pieces of a very long filter are all
// *terms*, which are transformed apart and added up as spectra.
//
// The packed form is the twiddles, the biases, and then the spectra as [group][term][output].
#ifndef PF_METHODS_FFT_FFT_H
#define PF_METHODS_FFT_FFT_H

#include "methods/fft/contract.h"
#include "methods/method.h"

typedef struct {
    int64_t size;   // of a transform
    int64_t pieces; // of the filter
} pf_fft_variant;

typedef struct {
    int axis;
    int64_t size, pieces;
    int64_t taps;  // in a piece
    int64_t block; // outputs
    int64_t terms;
} pf_fft_shape;

static inline int pf_fft_axis(const pf_sublayer *layer) {
    return layer->kernel[PF_X] > 1 ? PF_X : layer->kernel[PF_Y] > 1 ? PF_Y : PF_Z;
}

static inline pf_fft_shape pf_fft_shape_of(const pf_sublayer *layer) {
    pf_fft_variant variant;
    memcpy(&variant, &layer->variant, sizeof variant);
    const int axis = pf_fft_axis(layer);
    const int64_t taps = pf_ceil_div(layer->kernel[axis], variant.pieces);
    const int64_t lines = pf_size_mul(layer->taps / layer->kernel[axis], layer->group_inputs);
    return (pf_fft_shape){axis,
                          variant.size,
                          variant.pieces,
                          taps,
                          (variant.size - taps) / layer->stride[axis] + 1,
                          pf_size_mul(lines, variant.pieces)};
}

static inline float *pf_fft_twiddles(const pf_sublayer *layer) {
    return (float *)layer->packed;
}

static inline float *pf_fft_biases(const pf_sublayer *layer, const pf_fft_shape *shape) {
    return pf_fft_twiddles(layer) + 2 * shape->size;
}

static inline float *pf_fft_spectrum(const pf_sublayer *layer, const pf_fft_shape *shape,
                                     int64_t group, int64_t term, int64_t output) {
    return pf_fft_biases(layer, shape) + layer->desc->out_channels +
           ((group * shape->terms + term) * layer->group_outputs + output) * 2 * shape->size;
}

// The ranges of a term's taps on the outer axes, its piece in place of the inner tap, and then its
// channel.
static inline void pf_list_terms(const pf_sublayer *layer, const pf_fft_shape *shape,
                                 pf_range terms[PF_AXES + 1]) {
    for (int a = 0; a < PF_AXES; a++)
        terms[a] = (pf_range){0, a == shape->axis ? shape->pieces : layer->kernel[a]};
    terms[PF_AXES] = (pf_range){0, layer->group_inputs};
}

void pf_fft_plan(pf_pass *pass);
void pf_fft_run(const pf_pass *pass, const pf_call *call);

#endif
