// What each node of a graph is in the library's terms.
#ifndef LAYERS_H
#define LAYERS_H

#include "attributes.h"

typedef enum {
    LAYER_REFUSED,
    LAYER_WINDOW, // a convolution or a pool
    LAYER_PAD,
    LAYER_ACTIVATION,
    LAYER_ADD,
    LAYER_CONCAT,
    LAYER_PART // an inner node of an activation that is spelt as several
} layer_kind;

typedef struct {
    layer_kind kind;
    const char *refusal; // why it stays with another provider
    const char *dispute; // how the CPU provider's result is not the one that ONNX defines
    int whole;           // the last node of a part's activation; otherwise its own
    int region;          // named after one of its nodes; NONE if it is in none
    const int *inputs;   // the tensors, without parameters; a refused node's operands
    int input_count;
    int output;
    // Outside windows, a 1x1 depthwise convolution whose weights are all 1.
    padfuse_desc desc;
    constant weights, bias; // without data if there are none
    bool fixed_input_size;  // the descriptor suits only the declared size
} layer;

typedef struct {
    graph graph;
    layer *layers; // one for each node
    int *readers;  // for each value, how often it is a layer's input
} network;

// Call network_free even if it fails.
OrtStatus *network_read(const OrtGraph *source, network *net);
void network_free(network *net);

static inline const layer *whole_layer(const network *net, int node) {
    return &net->layers[net->layers[node].whole];
}

static inline bool is_claimed(const layer *l) {
    return l->kind != LAYER_REFUSED && l->kind != LAYER_PART;
}

static inline void refuse(layer *l, const char *reason) {
    l->kind = LAYER_REFUSED;
    l->refusal = reason;
    l->region = NONE;
}

// Describes a layer that copies this value. Returns why it cannot, or NULL.
const char *describe_copy(const graph_value *value, padfuse_desc *desc);

// Each reader fills in the node's layer and returns NULL, or returns why it cannot.
const char *read_convolution(network *net, int node);
const char *read_pool(network *net, int node);
const char *read_pad(network *net, int node);
const char *read_activation(network *net, int node);
const char *read_product(network *net, int node);

static inline int64_t dilated_kernel(const padfuse_desc *desc, int axis) {
    return (desc->kernel[axis] - 1) * desc->dilation[axis] + 1;
}

static inline bool is_global_pool(const padfuse_desc *desc) {
    return desc->adaptive_size[0] == 1;
}

static inline bool is_convolution(const padfuse_desc *desc) {
    return desc->kind == PADFUSE_CONV || desc->kind == PADFUSE_DECONV;
}

// Whether, on some input, rounding up makes a last window that starts past its end.
bool may_start_past_input(const padfuse_desc *pool);

#endif
