// Families of random layers, each aimed at one of the library's paths.
#ifndef PADFUSE_TESTS_FAMILIES_H
#define PADFUSE_TESTS_FAMILIES_H

#include "layer.h"

// A family chooses the kind, channels, window and input size; random_layer.c adds the rest, and
// shrinks the input until the layer is within the budget.
typedef struct {
    padfuse_desc desc;
    padfuse_shape input;
    double budget;     // in multiply-adds
    bool keeps_width;  // shrink the innermost axis last
    bool gapless_rows; // the path needs pixels without gaps between them
} layer_draft;

typedef layer_draft (*layer_family)(rng *random);

layer_draft dense_wide_outputs(rng *random);
layer_draft dense_few_outputs(rng *random);
layer_draft dense_small_groups(rng *random);
layer_draft dense_tiny_groups(rng *random);
layer_draft dense_thin_images(rng *random);
layer_draft dense_long_filters(rng *random);
layer_draft dense_many_phases(rng *random);
layer_draft dense_stems(rng *random);
layer_draft dense_pointwise(rng *random);
layer_draft dense_long_rows(rng *random);
layer_draft dense_fast_algorithms(rng *random);

layer_draft depthwise_common(rng *random);
layer_draft depthwise_many_channels(rng *random);
layer_draft depthwise_crowded_channels(rng *random);
layer_draft depthwise_any_window(rng *random);
layer_draft depthwise_long_kernels(rng *random);
layer_draft depthwise_long_rows(rng *random);
layer_draft depthwise_few_channels(rng *random);

layer_draft pool_small_windows(rng *random);
layer_draft pool_sliding_windows(rng *random);
layer_draft pool_global(rng *random);
layer_draft pool_adaptive(rng *random);
layer_draft pool_huge_windows(rng *random);
layer_draft pool_long_rows(rng *random);
layer_draft pool_long_windows(rng *random);
layer_draft pool_few_channels(rng *random);

#endif
