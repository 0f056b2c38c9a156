#include "provider.h"

#include "claiming.h"
#include "pages.h"
#include "run.h"

#include <stdlib.h>

typedef struct {
    OrtEp base;
    const OrtLogger *logger;
    provider_options options;
    size_t budget;      // what the regions so far have left of max_packed_size
    blueprint *claimed; // those of the last graph, which ONNX Runtime compiles before the next
    bool has_warned_of_inputs;
    run_resources resources;
} provider;

typedef struct {
    OrtNodeComputeInfo base;
    provider *owner;
    region region;
} compiled_region;

static const char *get_name(const OrtEp *base) {
    (void)base;
    return PROVIDER_NAME;
}

static bool has_overridable_weights(const graph *g, const graph_node *node) {
    for (int i = 1; i < node->input_count && strstr(node->type, "Conv") != NULL; i++) {
        int value = node->operands[i];
        const int producer = value != NONE ? g->values[value].producer : NONE;
        if (producer != NONE && strcmp(g->nodes[producer].type, "DequantizeLinear") == 0)
            value = node_input(&g->nodes[producer], 0);
        if (value != NONE && g->values[value].is_overridable)
            return true;
    }
    return false;
}

static void log_decisions(provider *self, const translation *t) {
    for (int n = 0; n < t->graph.node_count; n++) {
        const graph_node *node = &t->graph.nodes[n];
        const step *s = &t->steps[t->steps[n].whole];
        // After it has inlined functions, ONNX Runtime offers the graph again, regions and all.
        if (strcmp(node->domain, PROVIDER_NAME) == 0)
            continue;
        if (s->refusal != NULL)
            LOG_INFO(self->logger, "leaves %s '%s': %s", node->type, node->name, s->refusal);
        else if (s->warning != NULL)
            LOG_WARNING(self->logger, "%s '%s': %s", node->type, node->name, s->warning);
        if (s->refusal != NULL && !self->has_warned_of_inputs &&
            has_overridable_weights(&t->graph, node)) {
            self->has_warned_of_inputs = true;
            LOG_WARNING(self->logger,
                        "padfuse cannot take convolutions whose initializers are also graph "
                        "inputs, since a run may replace them. Remove them from the graph's "
                        "inputs, or export with keep_initializers_as_inputs=False.");
        }
    }
}

static void drop_claimed(provider *self) {
    while (self->claimed != NULL) {
        blueprint *b = self->claimed;
        self->claimed = b->next;
        blueprint_destroy(b);
    }
}

static OrtStatus *get_capability(OrtEp *base, const OrtGraph *source,
                                 OrtEpGraphSupportInfo *support) {
    provider *self = (provider *)base;
    drop_claimed(self);
    // This release gives regions of different graphs one name, and then fails to load the model.
    const OrtNode *parent = NULL;
    TRY(ort->Graph_GetParentNode(source, &parent));
    if (self->options.saves_context ||
        (parent != NULL && strncmp(ort_version, "1.24.", strlen("1.24.")) == 0))
        return NULL;

    translation t;
    OrtStatus *status = translate(source, &self->options, &t);
    if (status == NULL)
        status = claim_regions(&t, self->budget, self->logger, support, &self->claimed);
    if (status == NULL)
        log_decisions(self, &t);
    translation_free(&t);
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
    compiled_region *compiled = (compiled_region *)base;
    return run_region(&compiled->region, &compiled->owner->resources, context);
}

static void release_regions(OrtEp *base, OrtNodeComputeInfo **regions, size_t count) {
    (void)base;
    for (size_t i = 0; i < count; i++) {
        if (regions[i] != NULL)
            region_free(&((compiled_region *)regions[i])->region);
        free(regions[i]);
        regions[i] = NULL;
    }
}

// Regions come in the order of their claims, so the first blueprint is usually the one.
static blueprint *take_blueprint(provider *self, const graph *g) {
    for (blueprint **link = &self->claimed; *link != NULL; link = &(*link)->next) {
        blueprint *b = *link;
        const int output = graph_find_name(g, b->outputs->name);
        if (output != NONE && g->values[output].producer != NONE) {
            *link = b->next;
            return b;
        }
    }
    return NULL;
}

// An unrolled loop has many regions with the same nodes and weights, which are then packed once.
static const region *find_twin(OrtNodeComputeInfo *const *regions, size_t count,
                               const blueprint *b) {
    for (size_t i = 0; i < count; i++) {
        const compiled_region *other = (const compiled_region *)regions[i];
        if (other != NULL && blueprints_match(other->region.blueprint, b))
            return &other->region;
    }
    return NULL;
}

// Sets regions[index] even if it then fails, for the caller to release.
static OrtStatus *compile_region(provider *self, const graph *g, const OrtNode *fused,
                                 OrtNodeComputeInfo **regions, size_t index) {
    blueprint *b = take_blueprint(self, g);
    if (b == NULL)
        return failure(ORT_EP_FAIL, "cannot compile a region that it did not claim");
    compiled_region *compiled = malloc(sizeof *compiled);
    if (compiled == NULL) {
        blueprint_destroy(b);
        return out_of_memory();
    }
    compiled->base = (OrtNodeComputeInfo){.ort_version_supported = ORT_API_VERSION,
                                          .CreateState = create_state,
                                          .Compute = compute,
                                          .ReleaseState = release_state};
    compiled->owner = self;
    regions[index] = &compiled->base;
    if (self->budget != SIZE_MAX)
        self->budget -= b->packed_size;
    if (self->options.huge_pages) {
        b->options.allocate = pages_allocate;
        b->options.release = pages_release;
    }
    return region_init(&compiled->region, b, g, fused, find_twin(regions, index, b), self->logger);
}

static OrtStatus *compile(OrtEp *base, const OrtGraph **graphs, const OrtNode **fused_nodes,
                          size_t count, OrtNodeComputeInfo **regions, OrtNode **context_nodes) {
    (void)context_nodes;
    for (size_t i = 0; i < count; i++) {
        regions[i] = NULL;
        graph g;
        OrtStatus *status = graph_read(graphs[i], &g);
        if (status == NULL)
            status = compile_region((provider *)base, &g, fused_nodes[i], regions, i);
        graph_free(&g);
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
    if (options.saves_context)
        LOG_WARNING(logger,
                    "padfuse claims nothing under ep.context_enable or ModelCompiler, since "
                    "it has no compiled form to save. It can run the model that is saved.");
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
                       .budget = options.max_packed_size,
                       .resources.huge_pages = options.huge_pages};
    thread_count_init(&self->resources.threads, logger);
    OrtStatus *status =
        ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &self->resources.cpu_memory);
    if (status == NULL)
        *created = &self->base;
    else
        free(self);
    return status;
}

void provider_destroy(OrtEp *base) {
    provider *self = (provider *)base;
    if (self == NULL)
        return;
    drop_claimed(self);
    ort->ReleaseMemoryInfo(self->resources.cpu_memory);
    free(self);
}
