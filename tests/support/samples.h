// Small layers that between them have every operator, type and kernel. Each has work for at least
// two parts.
#ifndef PADFUSE_TESTS_SAMPLES_H
#define PADFUSE_TESTS_SAMPLES_H

#include "rig.h"

// Opens each sample in each type on each instruction set, without gaps. A float convolution has a
// residual. every_kernel_ran shows that the samples are complete.
void for_each_sample(void (*check)(test_rig *rig));
// The same layers, for a test that runs them in its own way.
void for_each_sample_layer(void (*check)(const test_layer *layer, void *context), void *context);

#endif
