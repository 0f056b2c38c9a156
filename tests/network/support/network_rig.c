#include "network_rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/compare.h"

static void describe(const network_rig *rig, const char *stage) {
    char kernels[320] = "";
    for (int64_t node = 0; rig->plan && node < rig->g->count; node++) {
        const size_t length = strlen(kernels);
        const padfuse_node_info *info = node_info(rig, node);
        if (rig->g->nodes[node].kind == PADFUSE_NODE_LAYER && info->fate == PADFUSE_FATE_RUNS)
            snprintf(kernels + length, sizeof kernels - length, " %" PRId64 ":%s", node,
                     info->kernel);
    }
    const run_options *options = &rig->options;
    set_context_detail("%s on %s: band_rows %" PRId64
                       ", %zu workers, channels-first inputs %#" PRIx64 " and outputs %#" PRIx64
                       ", stale %d, pool %d, kernels%s",
                       stage, padfuse_isa_name(rig->isa), options->band_rows, options->workers,
                       options->first_inputs, options->first_outputs, options->is_stale,
                       options->has_pool, kernels);
}

padfuse_network_options options_for(padfuse_isa isa) {
    padfuse_network_options options = padfuse_network_options_init();
    options.max_isa = isa;
    return options;
}

void attach_allocator(test_allocator *allocator, padfuse_network_options *options) {
    padfuse_desc desc;
    allocator_attach(allocator, &desc);
    options->allocate = desc.allocate;
    options->release = desc.release;
    options->allocator_context = desc.allocator_context;
}

// Often 0, since only then does a small overrun reach the guard.
static size_t draw_distance(network_rig *rig, int64_t limit) {
    return rng_one_in(&rig->random, 3) ? (size_t)rng_between(&rig->random, 1, limit) : 0;
}

void network_open(network_rig *rig, const graph *g, padfuse_network_options options) {
    *rig = (network_rig){.g = g, .isa = options.max_isa, .random = g->random};
    for (int64_t i = 0; i < g->count; i++) {
        REQUIRE(rig->input_count < MOST_ENDS && rig->output_count < MOST_ENDS, "raise MOST_ENDS");
        if (g->nodes[i].kind == PADFUSE_NODE_INPUT) {
            rig->shapes[rig->input_count] = shape_of(g, i);
            rig->inputs[rig->input_count++] = i;
        }
        if (g->nodes[i].kind == PADFUSE_NODE_OUTPUT)
            rig->outputs[rig->output_count++] = i;
    }
    rig->allocator.side = rng_one_in(&rig->random, 4) ? AGAINST_FRONT : AGAINST_BACK;
    rig->allocator.distance = draw_distance(rig, 63);
    attach_allocator(&rig->allocator, &options);
    describe(rig, "creating");
    int64_t failed = PADFUSE_NO_NODE;
    const padfuse_status status =
        padfuse_network_create(g->nodes, (size_t)g->count, &options, &rig->network, &failed);
    REQUIRE(status.code == PADFUSE_OK, "create refused node %" PRId64 ": %s", failed,
            status.message);
}

const padfuse_node_info *node_info(const network_rig *rig, int64_t node) {
    const padfuse_node_info *info = padfuse_network_plan_get_node(rig->plan, node);
    REQUIRE(info, "the plan has no node %" PRId64, node);
    return info;
}

static void check_node_info(const network_rig *rig, int64_t node) {
    const padfuse_node_info *info = node_info(rig, node);
    const node_data *data = &rig->g->data[node];
    if (info->fate != PADFUSE_FATE_UNUSED)
        require_same_shape(data->rank, &info->shape, &data->result.shape);
#define HOLDS(property) REQUIRE(property, "of node %" PRId64 ", false: %s", node, #property)
    HOLDS((info->fate == PADFUSE_FATE_FOLDED) == (info->folded_into != PADFUSE_NO_NODE));
    HOLDS((info->fate == PADFUSE_FATE_RUNS) == (info->kernel[0] != '\0'));
    HOLDS(info->step >= (info->fate == PADFUSE_FATE_RUNS ? 0 : -1));
    HOLDS(info->step < (int64_t)rig->info->step_count);
    HOLDS(info->offset + info->size <= rig->info->arena_size ||
          info->place == PADFUSE_PLACE_CALLER);
    if (info->fate == PADFUSE_FATE_FOLDED)
        HOLDS(info->step == node_info(rig, info->folded_into)->step);
    if (rig->options.band_rows == PADFUSE_NO_BANDS)
        HOLDS(info->band_rows == 0 && info->place != PADFUSE_PLACE_BAND);
#undef HOLDS
}

void network_plan(network_rig *rig, run_options options) {
    padfuse_network_plan_destroy(rig->plan);
    rig->plan = NULL;
    options.workers += options.workers == 0;
    rig->options = options;
    describe(rig, "planning");
    padfuse_layout input_layouts[MOST_ENDS];
    padfuse_layout output_layouts[MOST_ENDS];
    for (size_t i = 0; i < MOST_ENDS; i++) {
        input_layouts[i] = (padfuse_layout)(options.first_inputs >> i & 1);
        output_layouts[i] = (padfuse_layout)(options.first_outputs >> i & 1);
    }
    padfuse_network_plan_options planning = padfuse_network_plan_options_init();
    planning.input_layouts = options.first_inputs ? input_layouts : NULL;
    planning.output_layouts = options.first_outputs ? output_layouts : NULL;
    planning.workers = options.workers;
    planning.band_rows = options.band_rows;
    int64_t failed = PADFUSE_NO_NODE;
    const padfuse_status status =
        padfuse_network_plan_create(rig->network, rig->shapes, &planning, &rig->plan, &failed);
    REQUIRE(status.code == PADFUSE_OK, "plan refused node %" PRId64 ": %s", failed, status.message);

    rig->info = padfuse_network_plan_get_info(rig->plan);
    assert_int_equal(rig->info->input_count, rig->input_count);
    assert_int_equal(rig->info->output_count, rig->output_count);
    REQUIRE(rig->info->arena_size > 0, "no arena");
    for (size_t i = 0; i < rig->output_count; i++) {
        const node_data *data = &rig->g->data[rig->outputs[i]];
        require_same_shape(data->rank, &rig->info->outputs[i], &data->result.shape);
    }
    for (int64_t node = 0; node < rig->g->count; node++)
        check_node_info(rig, node);
    // Threads share the network and the plan, so a run may write to neither.
    allocator_make_read_only(&rig->allocator);
}

array transposed(array values, size_t rows, size_t columns) {
    const array result = array_new(values.count);
    for (size_t first = 0; first < values.count; first += rows * columns)
        for (size_t row = 0; row < rows; row++)
            for (size_t column = 0; column < columns; column++)
                result.at[first + column * rows + row] = values.at[first + row * columns + column];
    return result;
}

static view new_tensor(const network_rig *rig, int64_t node, size_t distance) {
    const node_data *data = &rig->g->data[node];
    padfuse_shape shape = data->result.shape;
    if (data->result.values.count == 0)
        shape.batch = 0;
    return view_new(element_of(data->type), data->rank, &shape, NULL, rig->options.side, distance);
}

static view new_input(const network_rig *rig, size_t i) {
    const view tensor = new_tensor(rig, rig->inputs[i], 0);
    const array values = rig->g->data[rig->inputs[i]].result.values;
    if (rig->options.first_inputs >> i & 1) {
        array planes = transposed(values, shape_pixels(tensor.rank, &tensor.shape),
                                  (size_t)tensor.shape.channels);
        view_write(&tensor, planes);
        array_free(&planes);
    } else {
        view_write(&tensor, values);
    }
    guarded_make_read_only(&tensor.memory);
    return tensor;
}

static void in_random_order(void *pool, void (*task)(void *, size_t), void *context, size_t count) {
    network_rig *rig = pool;
    REQUIRE(count <= rig->options.workers, "%zu tasks at a time", count);
    size_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        const size_t other = (size_t)rng_between(&rig->random, 0, (int64_t)i);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; i < count; i++)
        task(context, order[i]);
    free(order);
}

void network_lay_out(network_rig *rig, network_run *run) {
    for (size_t i = 0; i < rig->input_count; i++) {
        run->inputs[i] = new_input(rig, i);
        run->input_pointers[i] = run->inputs[i].memory.size ? run->inputs[i].memory.data : NULL;
    }
    for (size_t i = 0; i < rig->output_count; i++) {
        run->outputs[i] = new_tensor(rig, rig->outputs[i], draw_distance(rig, 7));
        run->output_pointers[i] = run->outputs[i].memory.size ? run->outputs[i].memory.data : NULL;
        if (rig->options.is_stale)
            view_fill(&run->outputs[i], 101);
    }
    run->arena = guarded_new(rig->info->arena_size, rig->options.side, draw_distance(rig, 63));
    // Huge as a float, so it wins a maximum that would pass over a NaN.
    if (rig->options.is_stale)
        memset(run->arena.data, 0x7E, run->arena.size);
    run->buffers = padfuse_network_buffers_init(run->input_pointers, run->output_pointers,
                                                run->arena.data, run->arena.size);
    if (rig->options.has_pool) {
        run->buffers.parallel_for = in_random_order;
        run->buffers.pool = rig;
    }
}

network_results network_collect(const network_rig *rig, network_run *run) {
    network_results results = {.count = rig->output_count};
    for (size_t i = 0; i < rig->output_count; i++) {
        layer_result *result = &results.at[i];
        result->shape = rig->info->outputs[i];
        result->values = view_read(&run->outputs[i]);
        if (rig->options.first_outputs >> i & 1) {
            array planes = result->values;
            result->values = transposed(planes, (size_t)result->shape.channels,
                                        shape_pixels(run->outputs[i].rank, &result->shape));
            array_free(&planes);
        }
        view_free(&run->outputs[i], "output");
    }
    for (size_t i = 0; i < rig->input_count; i++)
        view_free(&run->inputs[i], "input");
    guarded_free(&run->arena, "arena");
    return results;
}

network_results network_results_of(network_rig *rig) {
    describe(rig, "running");
    network_run run;
    network_lay_out(rig, &run);
    const size_t calls = rig->allocator.calls;
    REQUIRE_OK(padfuse_network_run(rig->plan, &run.buffers));
    REQUIRE(rig->allocator.calls == calls, "running made an allocation");
    return network_collect(rig, &run);
}

void network_results_free(network_results *results) {
    for (size_t i = 0; i < results->count; i++)
        result_free(&results->at[i]);
}

// The network goes first, since its plans may be destroyed later.
void network_close(network_rig *rig) {
    for (size_t i = 0; i < COUNT_OF(rig->allocator.blocks); i++)
        if (rig->allocator.blocks[i].data)
            guarded_make_writable(&rig->allocator.blocks[i]);
    padfuse_network_destroy(rig->network);
    padfuse_network_plan_destroy(rig->plan);
    REQUIRE(allocator_live_bytes(&rig->allocator) == 0, "the library leaked memory");
}
