// What is worth claiming. In both functions `reads` is scratch, with an entry for each value.
#ifndef PROFIT_H
#define PROFIT_H

#include "extents.h"

// Refuses the Pads, Adds, Concats and activations at the ends of regions that would neither fuse
// nor save a conversion. Taking from the ends cannot open a path out of a region and back.
void trim_regions(network *net, int *reads);

// Returns why the region should stay with the CPU provider, or NULL.
const char *judge_region(const network *net, const extents *shapes, int region, bool claim_all,
                         int *reads);

#endif
