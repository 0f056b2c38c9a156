// Writes a layer in the notation, so that a failure can be pasted into the padfuse command.
#ifndef PADFUSE_TESTS_SPELL_H
#define PADFUSE_TESTS_SPELL_H

#include "padfuse.h"

typedef struct {
    char text[512];
} spelling;

spelling spell_layer(const padfuse_desc *desc, const padfuse_shape *input);

#endif
