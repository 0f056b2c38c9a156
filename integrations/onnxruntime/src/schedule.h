// A program made ready for one set of input shapes: a plan for each layer, a place for each tensor.
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "program.h"

// A tensor is a range of the channels of its root, which is itself unless it is concatenated.
typedef struct {
    int rank; // 0 if no step makes it
    padfuse_shape shape;
    padfuse_strides strides;
    int root;
    int64_t first_channel;
    int port;      // whose memory it is in, or NONE for the arena
    size_t offset; // in bytes
} placed_tensor;

typedef struct {
    const program *program;
    placed_tensor *tensors;
    padfuse_plan **plans; // for each step; NULL unless it is a layer
    size_t arena_size, workspace_size;
} schedule;

// Creates the program's remaining operators, so two threads may not call it for one program.
// `inputs` has a shape for each input port. Call schedule_free even if it fails.
OrtStatus *schedule_create(program *p, const padfuse_shape *inputs, schedule *s);
void schedule_free(schedule *s);

bool schedule_suits(const schedule *s, const padfuse_shape *inputs);

static inline int64_t pixel_count(const placed_tensor *t) {
    int64_t pixels = 1;
    for (int axis = 0; axis < t->rank; axis++)
        pixels *= t->shape.size[axis];
    return pixels;
}

static inline int64_t element_count(const placed_tensor *t) {
    return t->shape.batch * pixel_count(t) * t->shape.channels;
}

#endif
