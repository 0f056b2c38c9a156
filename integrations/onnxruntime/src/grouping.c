#include "grouping.h"

#include "shapes.h"

#include <stdlib.h>

typedef struct {
    int last_reader;   // a claimed node, or NONE
    int readers;       // the claimed steps that have it as an input
    int inner_readers; // those of them in the region that makes it
} value_use;

typedef struct {
    translation *t;
    bool *leaves;
    value_use *uses;
    int *waves;      // for each node
    bool *has_layer; // for each region
} grouping;

// Whether the value has to pass through ONNX Runtime on its way from a claimed step to this one.
static bool must_leave(const translation *t, int value, int reader) {
    const int producer = t->graph.values[value].producer;
    return is_claimed(t, producer) &&
           (!is_claimed(t, reader) || t->steps[reader].imported == value ||
            t->steps[producer].result_form != FORM_CHANNELS_FIRST);
}

// A node's wave is the most times that a path to it must leave a region. It never falls along a
// path, so none can leave the claimed nodes of a wave and return to them.
static void find_waves(const grouping *g) {
    const translation *t = g->t;
    memset(g->waves, 0, t->graph.node_count * sizeof *g->waves);
    for (int n = 0; n < t->graph.node_count; n++) {
        const int whole = t->steps[n].whole;
        for (int i = 0; i < t->graph.nodes[n].operand_count; i++) {
            const int value = t->graph.nodes[n].operands[i];
            if (value == NONE || t->graph.values[value].producer == NONE)
                continue;
            const int wave =
                g->waves[t->graph.values[value].producer] + must_leave(t, value, whole);
            if (wave > g->waves[whole])
                g->waves[whole] = wave;
        }
    }
}

static int find_region(step *steps, int n) {
    while (steps[n].region != n)
        n = steps[n].region = steps[steps[n].region].region;
    return n;
}

static void join(const grouping *g, int n, int other) {
    if (other == NONE || !is_claimed(g->t, other) || g->waves[other] != g->waves[n])
        return;
    const int region = find_region(g->t->steps, other);
    g->t->steps[find_region(g->t->steps, n)].region = region;
}

// Steps that read one tensor are joined too, since it is then converted once.
static void join_neighbours(const grouping *g) {
    translation *t = g->t;
    for (int value = 0; value < t->graph.value_count; value++)
        g->uses[value] = (value_use){.last_reader = NONE};
    for (int n = 0; n < t->graph.node_count; n++) {
        step *s = &t->steps[n];
        s->region = is_claimed(t, n) ? n : NONE;
        for (int i = 0; i < s->input_count && s->region != NONE; i++) {
            value_use *use = &g->uses[s->inputs[i]];
            join(g, n, t->graph.values[s->inputs[i]].producer);
            join(g, n, use->last_reader);
            use->last_reader = n;
            use->readers++;
        }
    }
    for (int n = 0; n < t->graph.node_count; n++)
        if (is_claimed(t, n))
            t->steps[n].region = find_region(t->steps, n);
}

static void find_edges(const grouping *g) {
    const translation *t = g->t;
    for (int value = 0; value < t->graph.value_count; value++)
        g->leaves[value] = t->graph.values[value].is_output;
    for (int n = 0; n < t->graph.node_count; n++) {
        const step *s = &t->steps[n];
        const graph_node *node = &t->graph.nodes[n];
        for (int i = 0; i < node->operand_count; i++)
            if (node->operands[i] != NONE &&
                region_of_value(t, node->operands[i]) != t->steps[s->whole].region)
                g->leaves[node->operands[i]] = true;
        for (int i = 0; i < s->input_count && s->region != NONE; i++)
            g->uses[s->inputs[i]].inner_readers += region_of_value(t, s->inputs[i]) == s->region;
    }
}

static void refuse_regions_without_layers(const grouping *g) {
    translation *t = g->t;
    memset(g->has_layer, 0, t->graph.node_count * sizeof *g->has_layer);
    for (int n = 0; n < t->graph.node_count; n++)
        if (is_claimed(t, n) &&
            (layer_of(&t->steps[n]) != NULL || node_is(&t->graph.nodes[n], "GlobalAveragePool")))
            g->has_layer[t->steps[n].region] = true;
    for (step *s = t->steps; s != t->steps + t->graph.node_count; s++)
        if (s->region != NONE && !g->has_layer[s->region])
            refuse(s, "it has no convolution or pool beside it");
}

static void group(const grouping *g) {
    find_waves(g);
    join_neighbours(g);
    refuse_regions_without_layers(g);
    find_edges(g);
}

// With one channel or one pixel, the two layouts are the same.
static double count_converted(const tensor *x) {
    return x->shape.channels == 1 || count_pixels(x) == 1 ? 0 : count_elements(x);
}

// Whether a cheap step is at either end of its region, and makes that convert more elements.
static bool adds_conversions(const grouping *g, const step *s) {
    const translation *t = g->t;
    bool is_first = true;
    bool is_last = true;
    double with = 0;
    double without = 0;
    for (int i = 0; i < s->input_count; i++) {
        const int value = s->inputs[i];
        const bool is_inner = region_of_value(t, value) == s->region;
        is_first = is_first && !is_inner;
        if (is_inner && !g->leaves[value])
            without += count_converted(&t->tensors[value]);
        else if (!is_inner && g->uses[value].readers == 1)
            with += count_converted(&t->tensors[value]);
    }
    for (const operation *op = s->operations; op != s->operations + s->operation_count; op++) {
        if (op->result == NONE || s->result_form != FORM_CHANNELS_FIRST)
            continue;
        if (g->leaves[op->result])
            with += count_converted(&t->tensors[op->result]);
        if (g->uses[op->result].inner_readers > 0) {
            is_last = false;
            without += count_converted(&t->tensors[op->result]);
        }
    }
    return (is_first && is_last) || ((is_first || is_last) && with > without);
}

static void trim(const grouping *g, step *s) {
    if (s->region == NONE || layer_of(s) != NULL || !adds_conversions(g, s))
        return;
    for (int i = 0; i < s->input_count; i++) {
        const int value = s->inputs[i];
        g->uses[value].readers--;
        g->uses[value].inner_readers -= region_of_value(g->t, value) == s->region;
        g->leaves[value] = true;
    }
    refuse(s, "it would only add to its region's conversions");
}

// The steps that the first round refuses may have raised the waves, and so cut regions in two.
static void group_and_trim(const grouping *g) {
    translation *t = g->t;
    group(g);
    for (int n = t->graph.node_count - 1; n >= 0 && !t->options->claim_all; n--)
        trim(g, &t->steps[n]);
    for (int n = 0; n < t->graph.node_count && !t->options->claim_all; n++)
        trim(g, &t->steps[n]);
    group(g);
}

OrtStatus *group_into_regions(translation *t, bool *leaves) {
    const grouping g = {t, leaves, new_array(t->graph.value_count, sizeof *g.uses),
                        new_array(t->graph.node_count, sizeof *g.waves),
                        new_array(t->graph.node_count, sizeof *g.has_layer)};
    const bool allocated = g.uses != NULL && g.waves != NULL && g.has_layer != NULL;
    if (allocated)
        group_and_trim(&g);
    free(g.uses);
    free(g.waves);
    free(g.has_layer);
    return allocated ? NULL : out_of_memory();
}
