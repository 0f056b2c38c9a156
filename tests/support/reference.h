// What a layer should compute: naive loops over an explicitly padded tensor, in float64, with
// 8-bit layers in exact integers. It calls nothing in the library.
#ifndef PADFUSE_TESTS_REFERENCE_H
#define PADFUSE_TESTS_REFERENCE_H

#include "layer.h"

// False if the layer has no output.
bool reference_geometry(const padfuse_desc *desc, const padfuse_shape *input,
                        padfuse_geometry *geometry);

enum { SOURCE_FILL = -1, SOURCE_SKIPPED = -2 };

// The input position that `position` of a padded axis holds, or one of the two above.
int64_t reference_source(padfuse_border border, int64_t size, int64_t position);

// The outputs before their activation or requantisation, and the function that applies it. An
// 8-bit layer's residual is left to the second.
layer_result reference_sums(const test_layer *layer);
void reference_finish(const test_layer *layer, layer_result *result);
layer_result reference_run(const test_layer *layer);

// Whether an 8-bit average is rescaled in float32, and then the code that it gives before any clamp
// or table. `sum` is of the codes less their zero point.
bool reference_rescales_mean(const padfuse_desc *desc);
double reference_rescaled_mean(const padfuse_desc *desc, double sum, int64_t count);

double reference_activation(const padfuse_desc *desc, double x);

// Rounded to float32, where no compiler can fuse it with an addition.
static inline float float_product(float a, float b) {
    const volatile float product = a * b;
    return product;
}

#endif
