// A compiled region: its network and plans, which any number of runs may share.
#ifndef REGION_H
#define REGION_H

#include "blueprint.h"
#include "plan_cache.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock; // guards the rest, and the nodes and constants of its regions' blueprints
    padfuse_network *network;
    bool has_run_constants; // the network was made from those that runs see
    plan_cache plans;
} network_state;

typedef struct {
    blueprint *blueprint;
    const OrtLogger *logger;
    padfuse_layout *layouts; // of the inputs, and then of the outputs
    network_state *state;    // its own, or its twin's
    network_state own_state;
} region;

// It takes over the blueprint. `g` holds the fused node's own nodes. `twin` is NULL, or a region
// with a matching blueprint, whose network it then shares. Where the sizes are fixed it packs the
// weights, and otherwise the first run does. Call region_free even if it fails.
OrtStatus *region_init(region *r, blueprint *b, const graph *g, const OrtNode *fused,
                       const region *twin, const OrtLogger *logger);
void region_free(region *r);

OrtStatus *region_acquire_plan(region *r, const OrtKernelContext *context,
                               const padfuse_shape *inputs, size_t workers, shared_plan **plan);
void region_release_plan(region *r, shared_plan *plan);

#endif
