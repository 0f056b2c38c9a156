// A region as a list of steps over channels-last tensors, for inputs of any size.
#ifndef PROGRAM_H
#define PROGRAM_H

#include "fusion.h"
#include "operators.h"
#include "options.h"

typedef enum {
    STEP_IMPORT, // converts a port into `output`
    STEP_LAYER,
    STEP_JOIN,  // does nothing when run: `input` lives in the next channels of `output`
    STEP_EXPORT // converts `input` into a port
} step_kind;

typedef struct {
    step_kind kind;
    int input, residual, output; // tensors, or NONE
    int port;
    char *name; // for messages
    layer_operator op;
} step;

// One of the fused node's inputs or outputs.
typedef struct {
    size_t position;
    int tensor;
    int rank;
    const char *name; // its step's
} port;

typedef struct {
    step *steps;
    port *ports; // the inputs, and then the outputs
    int step_count, tensor_count, input_count, port_count;
} program;

// `net` holds the region alone. `p` starts zeroed; call program_free even if this fails.
OrtStatus *program_compile(const network *net, const OrtNode *fused,
                           const provider_options *options, program *p);
void program_free(program *p);

int program_layer_count(const program *p);

#endif
