// padfuse run: from .npy files, through the library, to .npy files.
#ifndef PADFUSE_COMMAND_RUN_H
#define PADFUSE_COMMAND_RUN_H

#include "arguments.h"

outcome run_layer(const arguments *given);

#endif
