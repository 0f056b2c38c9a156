// Output sizes and pads: every framework's rules, resolved for one input shape.
#ifndef PF_LAYER_GEOMETRY_H
#define PF_LAYER_GEOMETRY_H

#include "layer/axis.h"

// These take a checked descriptor.
padfuse_status pf_resolve(const padfuse_desc *desc, const padfuse_shape *input,
                          padfuse_geometry *geometry);
void pf_resolve_pads(const padfuse_desc *desc, int axis, int64_t size, int64_t *before,
                     int64_t *after);
// It may be below 1, or too large.
int64_t pf_output_size(const padfuse_desc *desc, int axis, int64_t size, int64_t before,
                       int64_t after);

// An axis on which each output reads the input at its own index.
pf_axis pf_plain_axis(int64_t size);

// The layer's axes. Those of a transposed convolution describe the equal convolution over an input
// with zeros inserted, and those of an adaptive pool its windows only if they are all alike.
void pf_make_axes(const padfuse_desc *desc, const padfuse_shape *input,
                  const padfuse_geometry *geometry, pf_axis axes[PF_AXES]);

#endif
