// An OrtGraph as arrays. It points into the OrtGraph, and must not outlive it.
#ifndef GRAPH_H
#define GRAPH_H

#include "api.h"

enum { UNKNOWN = -1 };

typedef struct {
    const OrtValueInfo *source;
    const char *name;
    int producer; // a node, or NONE
    int uses;     // as an operand of a node
    bool is_output, is_constant, is_float;
    bool is_overridable;    // an initializer that is also a graph input
    int dim_count;          // UNKNOWN also if there are more than MAX_DIMS
    int64_t dims[MAX_DIMS]; // as declared; each may be UNKNOWN
} graph_value;

typedef struct {
    const OrtNode *source;
    const char *name, *type, *domain;
    int version; // the operator set that last changed the operator
    bool has_provider;
    // Values, or NONE where one is left out. The inputs are followed by what subgraphs capture.
    int *operands, *outputs;
    int input_count, operand_count, output_count;
} graph_node;

typedef struct {
    graph_node *nodes;   // in topological order
    graph_value *values; // sorted by name
    int node_count, value_count;
    bool is_subgraph; // of an If, a Loop or a Scan
} graph;

// Call graph_free even if it fails.
OrtStatus *graph_read(const OrtGraph *source, graph *g);
void graph_free(graph *g);

// Both give NONE for a value that no node touches, and the second also for NULL.
int graph_find_name(const graph *g, const char *name);
OrtStatus *graph_find_value(const graph *g, const OrtValueInfo *source, int *value);

static inline int node_input(const graph_node *node, int position) {
    return position < node->input_count ? node->operands[position] : NONE;
}

// Whether the node is this operator of ONNX's own domain.
static inline bool node_is(const graph_node *node, const char *type) {
    return node->domain[0] == '\0' && strcmp(node->type, type) == 0;
}

#endif
