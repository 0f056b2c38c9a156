#include "provider.h"

#include "grouping.h"
#include "run.h"

#include <stdlib.h>

typedef struct {
    OrtEp base;
    const OrtLogger *logger;
    provider_options options;
    scratch_pool scratch;
    thread_count threads;
} provider;

typedef struct {
    OrtNodeComputeInfo base;
    provider *owner;
    program program;
    schedule_cache schedules;
} compiled_region;

static const char *get_name(const OrtEp *base) {
    (void)base;
    return PROVIDER_NAME;
}

static void log_refusals(const OrtLogger *logger, const network *net) {
    for (int n = 0; n < net->graph.node_count; n++) {
        const graph_node *node = &net->graph.nodes[n];
        const char *refusal = whole_layer(net, n)->refusal;
        if (refusal != NULL)
            log_info(logger, "leaves %s '%s': %s", node->type, node->name, refusal);
    }
}

static OrtStatus *claim_regions(const network *net, OrtEpGraphSupportInfo *support) {
    const OrtNodeFusionOptions fusion = {.ort_version_supported = ORT_API_VERSION,
                                         .drop_constant_initializers = true};
    const int node_count = net->graph.node_count;
    const OrtNode **members = new_array(node_count, sizeof(const OrtNode *));
    if (members == NULL)
        return out_of_memory();
    OrtStatus *status = NULL;
    for (int region = 0; region < node_count && status == NULL; region++) {
        if (net->layers[region].region != region)
            continue;
        size_t count = 0;
        for (int n = 0; n < node_count; n++)
            if (whole_layer(net, n)->region == region)
                members[count++] = net->graph.nodes[n].source;
        status =
            ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, members, count, &fusion);
    }
    free(members);
    return status;
}

static OrtStatus *get_capability(OrtEp *base, const OrtGraph *source,
                                 OrtEpGraphSupportInfo *support) {
    const provider *self = (provider *)base;
    // This release gives regions of different graphs one name, and then fails to load the model.
    const OrtNode *parent = NULL;
    TRY(ort->Graph_GetParentNode(source, &parent));
    if (parent != NULL && strncmp(ort_version, "1.24.", strlen("1.24.")) == 0)
        return NULL;

    network net;
    OrtStatus *status = network_read(source, &net);
    if (status == NULL)
        status = group_into_regions(&net, &self->options);
    if (status == NULL) {
        log_refusals(self->logger, &net);
        status = claim_regions(&net, support);
    }
    network_free(&net);
    return status;
}

static OrtStatus *create_state(OrtNodeComputeInfo *base, OrtNodeComputeContext *context,
                               void **state) {
    (void)context;
    *state = base;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *base, void *state) {
    (void)base, (void)state;
}

static OrtStatus *compute(OrtNodeComputeInfo *base, void *state, OrtKernelContext *context) {
    (void)state;
    compiled_region *region = (compiled_region *)base;
    return run_region(&region->schedules, &region->owner->scratch, &region->owner->threads,
                      context);
}

static void release_regions(OrtEp *base, OrtNodeComputeInfo **regions, size_t count) {
    (void)base;
    for (size_t i = 0; i < count; i++) {
        compiled_region *region = (compiled_region *)regions[i];
        if (region != NULL) {
            schedule_cache_free(&region->schedules);
            program_free(&region->program);
            free(region);
            regions[i] = NULL;
        }
    }
}

// Sets `compiled` even if it then fails, for the caller to release.
static OrtStatus *compile_region(provider *self, const OrtGraph *source, const OrtNode *fused,
                                 OrtNodeComputeInfo **compiled) {
    compiled_region *region = malloc(sizeof *region);
    if (region == NULL)
        return out_of_memory();
    *region = (compiled_region){.base = {.ort_version_supported = ORT_API_VERSION,
                                         .CreateState = create_state,
                                         .Compute = compute,
                                         .ReleaseState = release_state},
                                .owner = self,
                                .schedules = schedule_cache_init(&region->program)};
    *compiled = &region->base;

    network net;
    OrtStatus *status = network_read(source, &net);
    if (status == NULL)
        status = program_compile(&net, fused, &self->options, &region->program);
    if (status == NULL)
        log_info(self->logger, "runs %d nodes as %d layers", net.graph.node_count,
                 program_layer_count(&region->program));
    network_free(&net);
    return status;
}

static OrtStatus *compile(OrtEp *base, const OrtGraph **graphs, const OrtNode **fused_nodes,
                          size_t count, OrtNodeComputeInfo **regions, OrtNode **context_nodes) {
    (void)context_nodes;
    for (size_t i = 0; i < count; i++) {
        regions[i] = NULL;
        OrtStatus *status =
            compile_region((provider *)base, graphs[i], fused_nodes[i], &regions[i]);
        if (status != NULL) {
            release_regions(base, regions, i + 1);
            return status;
        }
    }
    return NULL;
}

OrtStatus *provider_create(const OrtSessionOptions *session_options, const OrtLogger *logger,
                           OrtEp **created) {
    provider_options options;
    TRY(options_read(session_options, &options));
    provider *self = malloc(sizeof *self);
    if (self == NULL)
        return out_of_memory();
    *self = (provider){.base = {.ort_version_supported = ORT_API_VERSION,
                                .GetName = get_name,
                                .GetCapability = get_capability,
                                .Compile = compile,
                                .ReleaseNodeComputeInfos = release_regions},
                       .logger = logger,
                       .options = options,
                       .scratch = {.lock = PTHREAD_MUTEX_INITIALIZER},
                       .threads = {.seen = 1, .logger = logger}};
    *created = &self->base;
    return NULL;
}

void provider_destroy(OrtEp *base) {
    provider *self = (provider *)base;
    if (self != NULL)
        scratch_pool_free(&self->scratch);
    free(self);
}
