#include "grouping.h"

#include "profit.h"

#include <stdlib.h>

// A node's wave is the most times that a path to it passes from a claimed node to a refused one.
// It never falls along a path, so none can leave the claimed nodes of a wave and return to them.
static void find_waves(const network *net, int *waves) {
    for (int n = 0; n < net->graph.node_count; n++) {
        const layer *l = &net->layers[n];
        for (int i = 0; i < l->input_count; i++) {
            const int producer =
                l->inputs[i] == NONE ? NONE : net->graph.values[l->inputs[i]].producer;
            if (producer == NONE)
                continue;
            const int wave =
                waves[producer] + (is_claimed(&net->layers[producer]) && !is_claimed(l));
            if (wave > waves[n])
                waves[n] = wave;
        }
    }
}

static int find_region(layer *layers, int n) {
    while (layers[n].region != n)
        n = layers[n].region = layers[layers[n].region].region;
    return n;
}

// Joins the layers of a wave that touch one tensor. `touchers` has room for a node for each value.
static void join_neighbours(network *net, const int *waves, int *touchers) {
    layer *layers = net->layers;
    const int node_count = net->graph.node_count;
    int last_wave = 0;
    for (int n = 0; n < node_count; n++) {
        layers[n].region = is_claimed(&layers[n]) ? n : NONE;
        last_wave = waves[n] > last_wave ? waves[n] : last_wave;
    }
    for (int value = 0; value < net->graph.value_count; value++)
        touchers[value] = NONE;
    for (int wave = 0; wave <= last_wave; wave++) {
        for (int n = 0; n < node_count; n++) {
            if (waves[n] != wave || !is_claimed(&layers[n]))
                continue;
            for (int i = 0; i < layers[n].input_count; i++) {
                int *other = &touchers[layers[n].inputs[i]];
                if (*other != NONE && waves[*other] == wave) {
                    const int region = find_region(layers, *other);
                    layers[find_region(layers, n)].region = region;
                }
                *other = n;
            }
            touchers[layers[n].output] = n;
        }
    }
    for (int n = 0; n < node_count; n++)
        if (is_claimed(&layers[n]))
            layers[n].region = find_region(layers, n);
}

static void refuse_region(network *net, int region, const char *reason) {
    for (layer *l = net->layers; l != net->layers + net->graph.node_count; l++)
        if (l->region == region)
            refuse(l, reason);
}

static void refuse_disputed(network *net) {
    for (layer *l = net->layers; l != net->layers + net->graph.node_count; l++)
        if (is_claimed(l) && l->dispute != NULL)
            refuse(l, l->dispute);
}

static void group(network *net, bool claim_all, extents *shapes, int *waves, int *for_values) {
    infer_extents(net, shapes);
    find_waves(net, waves);
    join_neighbours(net, waves, for_values);
    if (!claim_all) {
        trim_regions(net, for_values);
        join_neighbours(net, waves, for_values);
    }
    for (int region = 0; region < net->graph.node_count; region++) {
        if (net->layers[region].region != region)
            continue;
        const char *refusal = judge_region(net, shapes, region, claim_all, for_values);
        if (refusal != NULL)
            refuse_region(net, region, refusal);
    }
}

OrtStatus *group_into_regions(network *net, const provider_options *options) {
    if (!options->follow_onnx)
        refuse_disputed(net);
    extents *shapes = new_array(net->graph.value_count, sizeof *shapes);
    int *waves = new_array(net->graph.node_count, sizeof *waves);
    int *for_values = new_array(net->graph.value_count, sizeof *for_values);
    const bool allocated = shapes != NULL && waves != NULL && for_values != NULL;
    if (allocated)
        group(net, options->claim_all, shapes, waves, for_values);
    free(shapes);
    free(waves);
    free(for_values);
    return allocated ? NULL : out_of_memory();
}
