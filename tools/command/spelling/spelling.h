// How Keras, PyTorch and ONNX spell a layer's window and padding.
#ifndef PADFUSE_COMMAND_SPELLING_H
#define PADFUSE_COMMAND_SPELLING_H

#include "padfuse.h"

void spelling_print(const padfuse_desc *desc, const padfuse_shape *input,
                    const padfuse_geometry *geometry);

#endif
