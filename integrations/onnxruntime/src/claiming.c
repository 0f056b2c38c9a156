#include "claiming.h"

#include "cpu_model.h"
#include "grouping.h"

#include <stdlib.h>

// What ONNX Runtime and the plugin spend on a region before the library starts.
static const double cycles_to_start_a_region = 2500;

// Conversions are the least certain cost on both sides, and decide whether a lone layer gains.
// Weighting them leaves a doubtful one with the CPU provider.
static const double weight_of_conversions = 1.5;

typedef struct {
    translation *t;
    const OrtLogger *logger;
    OrtEpGraphSupportInfo *support;
    blueprint **end_of_claimed;
    size_t budget;
    double unjudged_weights; // in bytes, as in the model
    cpu_model cpu;
    bool *leaves;      // for each value
    value_slot *slots; // for each value
    int *members;      // the claimed nodes, by region and then in order
    int *starts;       // where each region's members begin, and where the last's end
    const OrtNode **sources;
} claim;

typedef struct {
    padfuse_status status;
    double cycles, conversion_cycles;
    size_t packed_size;
} estimate;

static double conversion_cycles(const port *ports, int count, padfuse_node_cost *costs) {
    double cycles = 0;
    for (const port *p = ports; p != ports + count; p++) {
        cycles += p->form == FORM_CHANNELS_FIRST ? costs[p->node].cycles : 0;
        costs[p->node].cycles = 0;
    }
    return cycles;
}

static OrtStatus *estimate_blueprint(const blueprint *b, estimate *e) {
    padfuse_node_cost *costs = new_array(b->node_count, sizeof *costs);
    if (costs == NULL)
        return out_of_memory();
    *e = (estimate){
        .status = padfuse_network_estimate(b->nodes, b->node_count, &b->options, costs, NULL)};
    if (b->may_overflow)
        e->status = (padfuse_status){PADFUSE_TOO_LARGE, "its sums could overflow int32"};
    e->conversion_cycles = conversion_cycles(b->inputs, b->input_count, costs) +
                           conversion_cycles(b->outputs, b->output_count, costs);
    for (int i = 0; i < b->node_count; i++) {
        e->cycles += costs[i].cycles;
        e->packed_size += costs[i].packed_size;
    }
    free(costs);
    return NULL;
}

// The library checks each step alone, so that one which it refuses does not cost a whole region.
static OrtStatus *check_steps(const claim *c) {
    for (int n = 0; n < c->t->graph.node_count; n++) {
        if (!is_claimed(c->t, n))
            continue;
        blueprint *b = NULL;
        estimate e = {0};
        OrtStatus *status = blueprint_draw(c->t, &n, 1, NULL, c->slots, &b);
        if (status == NULL)
            status = estimate_blueprint(b, &e);
        blueprint_destroy(b);
        TRY(status);
        c->t->steps[n].cycles_alone = e.cycles;
        if (e.status.code != PADFUSE_OK)
            refuse(&c->t->steps[n], e.status.message);
    }
    return NULL;
}

static double count_weights(const translation *t, const int *members, int count) {
    double bytes = 0;
    for (int i = 0; i < count; i++) {
        tensor_view weights;
        if (read_constant(&t->graph,
                          main_operation(&t->steps[members[i]])->constants[FIELD_WEIGHTS],
                          &weights))
            bytes += (double)weights.size;
    }
    return bytes;
}

// A region's share of what is left of the budget follows its share of the weights.
static void cap_packing(claim *c, const int *members, int count, blueprint *b) {
    const double weights = count_weights(c->t, members, count);
    if (c->budget != SIZE_MAX && weights < c->unjudged_weights)
        b->options.max_packed_size = (size_t)((double)c->budget * (weights / c->unjudged_weights));
    else
        b->options.max_packed_size = c->budget;
    c->unjudged_weights -= weights;
}

// Sets `refusal` to why the region should stay with the CPU provider, if it should.
static OrtStatus *judge(claim *c, const int *members, int count, blueprint *b,
                        const char **refusal) {
    cap_packing(c, members, count, b);
    const double cpu_cycles = cpu_model_cycles(&c->cpu, members, count);
    if (b->output_count == 0) {
        *refusal = "nothing uses its result";
        return NULL;
    }
    estimate e = {0};
    TRY(estimate_blueprint(b, &e));
    // Sizes that were guessed apart may not fit together, as the real ones will.
    const bool guesses_clash = e.status.code == PADFUSE_INVALID && !b->options.hint_is_exact;
    bool is_wanted = c->t->options->claim_all;
    double cycles =
        cycles_to_start_a_region + e.cycles + weight_of_conversions * e.conversion_cycles;
    for (int i = 0; i < count; i++) {
        is_wanted = is_wanted || c->t->steps[members[i]].dispute != NULL;
        cycles += guesses_clash ? c->t->steps[members[i]].cycles_alone : 0;
    }
    if (e.status.code != PADFUSE_OK && !(guesses_clash && c->budget == SIZE_MAX)) {
        *refusal = e.status.message;
        return NULL;
    }
    LOG_INFO(c->logger, "models the region of '%s' at %.0f cycles, and the CPU provider at %.0f",
             b->outputs->name, cycles, cpu_cycles);
    if (!is_wanted && cycles >= cpu_cycles)
        *refusal = "the CPU provider would run its region as fast";
    // The first run's sizes may need other forms than the guessed ones do.
    b->packed_size = b->options.hint_is_exact ? e.packed_size : b->options.max_packed_size;
    return NULL;
}

// The initializers stay inputs of the fused node, since only a run can see what add_initializer
// has put in their place.
static OrtStatus *fuse(const claim *c, const int *members, int count) {
    const OrtNodeFusionOptions fusion = {.ort_version_supported = ORT_API_VERSION,
                                         .drop_constant_initializers = false};
    size_t nodes = 0;
    for (int i = 0; i < count; i++)
        for (int part = members[i]; part != NONE; part = c->t->steps[part].next_part)
            c->sources[nodes++] = c->t->graph.nodes[part].source;
    return ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(c->support, c->sources, nodes,
                                                              &fusion);
}

static OrtStatus *claim_region(claim *c, const int *members, int count) {
    blueprint *b = NULL;
    const char *refusal = NULL;
    OrtStatus *status = blueprint_draw(c->t, members, count, c->leaves, c->slots, &b);
    if (status == NULL)
        status = judge(c, members, count, b, &refusal);
    if (status != NULL || refusal != NULL) {
        for (int i = 0; i < count; i++)
            refuse(&c->t->steps[members[i]], refusal);
        blueprint_destroy(b);
        return status;
    }
    if (c->budget != SIZE_MAX)
        c->budget -= b->packed_size;
    *c->end_of_claimed = b;
    c->end_of_claimed = &b->next;
    return fuse(c, members, count);
}

// A counting sort, in which starts[region + 1] is the cursor of a region until it is its end.
static void sort_members(const claim *c) {
    const int node_count = c->t->graph.node_count;
    for (int n = 0; n < node_count; n++)
        if (is_claimed(c->t, n))
            c->starts[c->t->steps[n].region + 2]++;
    for (int region = 0; region < node_count; region++)
        c->starts[region + 2] += c->starts[region + 1];
    for (int n = 0; n < node_count; n++)
        if (is_claimed(c->t, n))
            c->members[c->starts[c->t->steps[n].region + 1]++] = n;
}

static OrtStatus *claim_all_regions(claim *c) {
    const int node_count = c->t->graph.node_count;
    TRY(check_steps(c));
    TRY(group_into_regions(c->t, c->leaves));
    TRY(cpu_model_init(&c->cpu, c->t, c->leaves));
    sort_members(c);
    c->unjudged_weights = count_weights(c->t, c->members, c->starts[node_count]);
    for (int region = 0; region < node_count; region++)
        if (c->starts[region + 1] > c->starts[region])
            TRY(claim_region(c, c->members + c->starts[region],
                             c->starts[region + 1] - c->starts[region]));
    return NULL;
}

OrtStatus *claim_regions(translation *t, size_t budget, const OrtLogger *logger,
                         OrtEpGraphSupportInfo *support, blueprint **claimed) {
    const size_t nodes = t->graph.node_count;
    claim c = {t,
               logger,
               support,
               claimed,
               budget,
               .leaves = new_array(t->graph.value_count, sizeof *c.leaves),
               .slots = new_array(t->graph.value_count, sizeof *c.slots),
               .members = new_array(nodes, sizeof *c.members),
               .starts = new_array(nodes + 2, sizeof *c.starts),
               .sources = new_array(nodes, sizeof(const OrtNode *))};
    const bool allocated = c.leaves != NULL && c.slots != NULL && c.members != NULL &&
                           c.starts != NULL && c.sources != NULL;
    OrtStatus *status = allocated ? claim_all_regions(&c) : out_of_memory();
    free(c.cpu.values);
    free(c.leaves);
    free(c.slots);
    free(c.members);
    free(c.starts);
    free(c.sources);
    return status;
}
