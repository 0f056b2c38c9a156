// A network's nodes with their data. Adding a node also computes its result by the reference, so
// whoever builds a graph knows each tensor's shape and values.
#ifndef PADFUSE_TESTS_NETWORK_GRAPH_H
#define PADFUSE_TESTS_NETWORK_GRAPH_H

#include "padfuse_network.h"
#include "support/stored_weights.h"

enum { GRAPH_CAPACITY = 128, MOST_SOURCES = 16 };

// How far a float32 result may be from the reference: the node's own rounding, plus each source's
// error times a gain.
typedef struct {
    double direct, fast; // by the kind of algorithm
    double input_gain, other_gain;
} node_error;

typedef struct {
    int rank;
    padfuse_type type;
    padfuse_quant quant; // in 8 bits
    layer_result result;
    node_error error;
    test_layer layer; // of a layer: its descriptor and weights, without an input
    stored_weights stored;
    bool borrows_weights;
    bool is_timeless; // of an input, to a stream
    guarded lists[4]; // what the node's pointers refer to
} node_data;

typedef struct {
    rng random;
    bool is_for_streams; // so the random nodes that a stream would refuse are dropped
    int64_t count;
    padfuse_node nodes[GRAPH_CAPACITY];
    node_data data[GRAPH_CAPACITY];
} graph;

// A test whose context and latest graph are printed if it fails.
#define GRAPH_TEST(function) cmocka_unit_test_teardown(function, print_context_and_graph)
int print_context_and_graph(void **state);

graph *graph_new(uint64_t seed);
void graph_free(graph *g);
void graph_drop_last(graph *g);

// That of an input of this type, unless a test sets another.
padfuse_quant usual_quant(padfuse_type type);

// Each of these returns the index of its node. An input's hint is its shape, and its values are
// random unless they are given, in which case the graph takes them over.
int64_t add_input(graph *g, padfuse_type type, int rank, padfuse_shape shape);
int64_t add_input_of(graph *g, padfuse_type type, int rank, padfuse_shape shape, array values);
// Of an 8-bit input, before any node reads it.
void set_quant(graph *g, int64_t input, padfuse_quant quant);
// Any node but an input or a layer.
int64_t add_node(graph *g, padfuse_node node);
// The weights are random, and keep the tensor's values at about their size.
int64_t add_desc(graph *g, int64_t input, padfuse_desc desc);
// The graph takes over the layer's weights, bias and scales.
int64_t add_weighted(graph *g, int64_t input, test_layer layer);
// The weights are those of the layer `owner`. The bias is its own too, or else a new one.
int64_t add_sharing(graph *g, int64_t input, int64_t owner, padfuse_activation activation,
                    bool has_new_bias);

// Read-only memory against a guard page, which belongs to the next node that is added.
const void *graph_list(graph *g, const void *values, size_t size);
const float *graph_floats(graph *g, size_t count, double low, double high);

// Stores the nodes that this one reads, and returns their count.
size_t sources_of(const padfuse_node *node, int64_t sources[MOST_SOURCES]);

static inline bool is_8bit_type(padfuse_type type) {
    return type == PADFUSE_S8 || type == PADFUSE_U8;
}

static inline padfuse_shape shape_of(const graph *g, int64_t node) {
    return g->data[node].result.shape;
}

static inline int64_t channels_of(const graph *g, int64_t node) {
    return g->data[node].result.shape.channels;
}

#endif
