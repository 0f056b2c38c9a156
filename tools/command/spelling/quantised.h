// The operators with which the runtimes do an 8-bit layer's arithmetic, whatever its window.
#ifndef PADFUSE_COMMAND_QUANTISED_H
#define PADFUSE_COMMAND_QUANTISED_H

#include "padfuse.h"

void quantised_operators_print(const padfuse_desc *desc);

#endif
