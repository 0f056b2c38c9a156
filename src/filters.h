// The filters that make up a layer: one, or for a transposed convolution one for each phase with
// taps and one for the outputs that have none.
#ifndef PF_FILTERS_H
#define PF_FILTERS_H

#include "methods/method.h"

int64_t pf_filter_count(const padfuse_desc *desc);

// Everything but the choice of method and the memory. That of the outputs with no taps comes with
// its method.
pf_filter pf_filter_outline(const padfuse_desc *desc, int64_t index);

// The filter's own weights among the layer's.
pf_weights pf_filter_weights(const pf_filter *filter, const pf_weights *layer);

#endif
