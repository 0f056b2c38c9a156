// Gathers claimed nodes into regions.
#ifndef GROUPING_H
#define GROUPING_H

#include "translation.h"

// Gives each claimed step a region, or refuses it. No path leaves a region and comes back, even
// once the other regions have become single nodes: ONNX Runtime would drop every claim.
// `leaves` has an entry for each value, and is set for those needed outside their regions.
OrtStatus *group_into_regions(translation *t, bool *leaves);

#endif
