#include "region.h"

#include <stdlib.h>

// Stores the position of each of the fused node's inputs, or outputs, under its value.
static OrtStatus *list_positions(const graph *g, const OrtNode *fused, bool outputs,
                                 int *positions) {
    size_t count = 0;
    TRY((outputs ? ort->Node_GetNumOutputs : ort->Node_GetNumInputs)(fused, &count));
    const OrtValueInfo **sources = new_array(count, sizeof(const OrtValueInfo *));
    if (sources == NULL)
        return out_of_memory();
    OrtStatus *status =
        (outputs ? ort->Node_GetOutputs : ort->Node_GetInputs)(fused, sources, count);
    for (size_t i = 0; i < count && status == NULL; i++) {
        int value = NONE;
        status = graph_find_value(g, sources[i], &value);
        if (value != NONE)
            positions[value] = (int)i;
    }
    free(sources);
    return status;
}

static OrtStatus *find_position(const graph *g, const int *positions, const char *name,
                                size_t *position) {
    const int value = graph_find_name(g, name);
    if (value == NONE || positions[value] == NONE)
        return failure(ORT_EP_FAIL, "'%s' is not at the edge of its region", name);
    *position = (size_t)positions[value];
    return NULL;
}

static uint64_t checksum(const tensor_view *view) {
    uint64_t sum = view->size;
    for (size_t at = 0; at < view->size; at += sizeof sum) {
        uint64_t word = 0;
        if (view->size - at >= sizeof word)
            memcpy(&word, (const char *)view->data + at, sizeof word);
        else
            memcpy(&word, (const char *)view->data + at, view->size - at);
        sum = ((sum << 29 | sum >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return sum;
}

static OrtStatus *find_tensors(blueprint *b, const graph *g, const OrtNode *fused, int *positions) {
    for (int value = 0; value < g->value_count; value++)
        positions[value] = NONE;
    TRY(list_positions(g, fused, false, positions));
    TRY(list_positions(g, fused, true, positions));
    for (port *p = b->inputs; p != b->inputs + b->input_count; p++)
        TRY(find_position(g, positions, p->name, &p->position));
    for (port *p = b->outputs; p != b->outputs + b->output_count; p++)
        TRY(find_position(g, positions, p->name, &p->position));
    for (constant *c = b->constants; c != b->constants + b->constant_count; c++) {
        TRY(find_position(g, positions, c->name, &c->position));
        tensor_view view;
        if (!read_constant(g, graph_find_name(g, c->name), &view) || view.size != c->size)
            return failure(ORT_EP_FAIL, "cannot read the initializer '%s'", c->name);
        c->data = view.data;
        c->checksum = checksum(&view);
    }
    return NULL;
}

static OrtStatus *create_network(region *r) {
    blueprint *b = r->blueprint;
    blueprint_bind(b);
    int64_t failed_node = PADFUSE_NO_NODE;
    const padfuse_status status = padfuse_network_create(b->nodes, b->node_count, &b->options,
                                                         &r->state->network, &failed_node);
    return blueprint_status(b, status, failed_node);
}

OrtStatus *region_init(region *r, blueprint *b, const graph *g, const OrtNode *fused,
                       const region *twin, const OrtLogger *logger) {
    *r = (region){
        .blueprint = b,
        .logger = logger,
        .layouts = new_array(b->input_count + b->output_count, sizeof *r->layouts),
        .state = twin != NULL ? twin->state : &r->own_state,
        .own_state = {.lock = PTHREAD_MUTEX_INITIALIZER, .plans.input_count = b->input_count}};
    if (r->layouts == NULL)
        return out_of_memory();
    for (int i = 0; i < b->input_count + b->output_count; i++) {
        const port *p = i < b->input_count ? &b->inputs[i] : &b->outputs[i - b->input_count];
        r->layouts[i] =
            p->form == FORM_CHANNELS_FIRST ? PADFUSE_CHANNELS_FIRST : PADFUSE_CHANNELS_LAST;
    }
    int *positions = new_array(g->value_count, sizeof *positions);
    OrtStatus *status = positions != NULL ? find_tensors(b, g, fused, positions) : out_of_memory();
    free(positions);
    return status == NULL && twin == NULL && b->options.hint_is_exact ? create_network(r) : status;
}

void region_free(region *r) {
    plan_cache_clear(&r->own_state.plans);
    padfuse_network_destroy(r->own_state.network);
    pthread_mutex_destroy(&r->own_state.lock);
    free(r->layouts);
    blueprint_destroy(r->blueprint);
}

// The graph shows the model's own initializers even where add_initializer has replaced them. If
// one that a run sees differs, a network that was made from the graph's is dropped.
static OrtStatus *take_run_constants(region *r, const OrtKernelContext *context) {
    const blueprint *b = r->blueprint;
    for (constant *c = b->constants; c != b->constants + b->constant_count; c++) {
        const OrtValue *value = NULL;
        TRY(ort->KernelContext_GetInput(context, c->position, &value));
        tensor_view view;
        if (!view_tensor(value, &view) || view.size != c->size)
            return failure(ORT_INVALID_ARGUMENT,
                           "initializer '%s': its replacement has another size", c->name);
        if (view.data != c->data && checksum(&view) != c->checksum) {
            if (c->is_baked)
                return failure(ORT_INVALID_ARGUMENT,
                               "initializer '%s': add_initializer can replace only weights and "
                               "other data; change the model, or list it as a graph input",
                               c->name);
            padfuse_network_destroy(r->state->network);
            r->state->network = NULL;
        }
        c->data = view.data;
    }
    return NULL;
}

static OrtStatus *prepare_network(region *r, const OrtKernelContext *context,
                                  const padfuse_shape *inputs) {
    blueprint *b = r->blueprint;
    TRY(take_run_constants(r, context));
    for (int i = 0; i < b->input_count && !b->options.hint_is_exact; i++) {
        padfuse_shape *hint = &b->nodes[b->inputs[i].node].shape;
        hint->batch = inputs[i].batch;
        memcpy(hint->size, inputs[i].size, sizeof hint->size);
    }
    if (r->state->network == NULL)
        TRY(create_network(r));
    r->state->has_run_constants = true;
    return NULL;
}

static void log_plan(const region *r, const padfuse_network_plan *plan) {
    const blueprint *b = r->blueprint;
    int nodes = 0;
    int running = 0;
    for (int i = 0; i < b->node_count; i++) {
        if (b->details[i].name != NULL) {
            nodes++;
            running += padfuse_network_plan_get_node(plan, i)->fate == PADFUSE_FATE_RUNS;
        }
    }
    const padfuse_network_plan_info *info = padfuse_network_plan_get_info(plan);
    LOG_INFO(
        r->logger,
        "runs %d nodes as %d layers in %zu steps, with %.0f multiply-adds, %zu bytes of packed "
        "weights and an arena of %zu",
        nodes, running, info->step_count, info->multiply_adds, info->packed_size, info->arena_size);
}

static OrtStatus *find_or_plan(region *r, const OrtKernelContext *context,
                               const padfuse_shape *inputs, size_t workers, shared_plan **shared) {
    *shared = plan_cache_find(&r->state->plans, inputs, workers);
    if (*shared != NULL)
        return NULL;
    if (!r->state->has_run_constants)
        TRY(prepare_network(r, context, inputs));

    padfuse_network_plan_options options = padfuse_network_plan_options_init();
    options.input_layouts = r->layouts;
    options.output_layouts = r->layouts + r->blueprint->input_count;
    options.workers = workers;
    padfuse_network_plan *plan = NULL;
    int64_t failed_node = PADFUSE_NO_NODE;
    const padfuse_status status =
        padfuse_network_plan_create(r->state->network, inputs, &options, &plan, &failed_node);
    TRY(blueprint_status(r->blueprint, status, failed_node));
    log_plan(r, plan);
    *shared = plan_cache_add(&r->state->plans, inputs, workers, plan);
    return *shared != NULL ? NULL : out_of_memory();
}

OrtStatus *region_acquire_plan(region *r, const OrtKernelContext *context,
                               const padfuse_shape *inputs, size_t workers, shared_plan **plan) {
    pthread_mutex_lock(&r->state->lock);
    OrtStatus *status = find_or_plan(r, context, inputs, workers, plan);
    pthread_mutex_unlock(&r->state->lock);
    return status;
}

void region_release_plan(region *r, shared_plan *plan) {
    pthread_mutex_lock(&r->state->lock);
    shared_plan_release(plan);
    pthread_mutex_unlock(&r->state->lock);
}
