// The command line, checked for form. Files are not opened and the layer is not judged here.
#ifndef PADFUSE_COMMAND_ARGUMENTS_H
#define PADFUSE_COMMAND_ARGUMENTS_H

#include "notation.h"
#include "outcome.h"

typedef enum { ACTION_RUN, ACTION_EXPLAIN, ACTION_INFO, ACTION_HELP, ACTION_VERSION } action;

typedef enum {
    OPTION_INPUT,
    OPTION_WEIGHTS,
    OPTION_BIAS,
    OPTION_SCALES,
    OPTION_ZERO_POINTS,
    OPTION_RESIDUAL,
    OPTION_OUTPUT,
    OPTION_INDICES,
    OPTION_THREADS,
    OPTION_CHUNK,
    OPTION_ISA,
    OPTION_DIRECT,
    OPTION_COUNT
} option;

typedef struct {
    action requested;
    notation_layer layer;             // with --isa and --direct applied
    const char *values[OPTION_COUNT]; // NULL where not given
    int64_t threads;
    int64_t chunk; // 0 unless the layer is streamed
} arguments;

const char *option_name(option which);

outcome arguments_parse(int argc, char **argv, arguments *parsed);

#endif
