// Decides which regions of a graph the provider takes, and tells ONNX Runtime.
#ifndef CLAIMING_H
#define CLAIMING_H

#include "blueprint.h"

// Appends a blueprint for each to `claimed`, even if it then fails. Together they pack no more
// than `budget` bytes.
OrtStatus *claim_regions(translation *t, size_t budget, const OrtLogger *logger,
                         OrtEpGraphSupportInfo *support, blueprint **claimed);

#endif
