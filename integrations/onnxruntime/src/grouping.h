// Chooses the regions that the provider claims.
#ifndef GROUPING_H
#define GROUPING_H

#include "layers.h"
#include "options.h"

// Gives each layer a region or refuses it. No path leaves a region and comes back, even once the
// other regions have become single nodes: ONNX Runtime would drop every claim.
OrtStatus *group_into_regions(network *net, const provider_options *options);

#endif
