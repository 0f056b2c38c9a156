// What spelling.c asks of each framework. It offers the layer with all its padding, and then
// with more and more of it moved into explicit steps, until the framework's operator accepts.
#ifndef PADFUSE_COMMAND_DIALECT_H
#define PADFUSE_COMMAND_DIALECT_H

#include <stdbool.h>

#include "padfuse.h"
#include "script.h"

typedef int64_t per_axis[PADFUSE_MAX_RANK];

typedef struct {
    per_axis before, after; // never negative
    padfuse_border border;
    float value;
} padding;

// The operator that remains after the explicit steps.
typedef struct {
    const padfuse_desc *desc;
    int rank;
    per_axis size, kernel, stride, dilation, output;
    padding pads;
    bool global, uneven; // adaptive pools; one with equal windows is spelt as a plain pool
} window;

typedef struct {
    const char *title;
    // Why no steps can spell the layer, or NULL.
    const char *(*obstacle)(const window *w);
    // Each adds nothing and returns false if the framework's operator cannot pad in this way.
    bool (*pad)(script *s, const window *w, const padding *pads);
    bool (*convolve)(script *s, const window *w);
    bool (*pool)(script *s, const window *w);
    void (*gather)(script *s, int axis, const char *indices);
    void (*crop)(script *s, int rank, const padding *amounts);
    // Is given the crops at the start in w->pads.before, and replaces w->pads.before and w->output
    // with what its operator does. The difference is made up by explicit steps.
    void (*deconvolve)(script *s, window *w);
} dialect;

extern const dialect keras_dialect, pytorch_dialect, onnx_dialect;

static inline int64_t extent(const window *w, int axis) {
    return (w->kernel[axis] - 1) * w->dilation[axis] + 1;
}

// How far the last window reaches past the padded input; negative if it stops short.
static inline int64_t overhang(const window *w, int axis) {
    return (w->output[axis] - 1) * w->stride[axis] + extent(w, axis) -
           (w->pads.before[axis] + w->size[axis] + w->pads.after[axis]);
}

// The length of a transposed convolution's output before any crop or output padding.
static inline int64_t uncropped_length(const window *w, int axis) {
    return (w->size[axis] - 1) * w->stride[axis] + extent(w, axis);
}

static inline int64_t at_least_zero(int64_t value) {
    return value > 0 ? value : 0;
}

bool any_above(const int64_t *values, int rank, int64_t limit);
bool is_padded(const padding *pads, int rank);
// Whether these pads, rounding down or as ceil_mode does, give the layer's output size.
bool gives_output(const window *w, const padding *pads, bool ceil_mode);
// Unpadded, and with no window past the end.
bool is_plain(const window *w);
// What "same" means on this input.
padding same_padding(const window *w);
bool same_amounts(const padding *a, const padding *b, int rank);
// Whether one reflection or repetition of the input covers the pads, as pad operators demand.
bool needs_one_copy(const window *w, const padding *pads);
bool has_divisor(const window *w);
// The factor that turns an average over whole windows into one with the layer's divisor.
phrase divisor_factor(const window *w);

#endif
