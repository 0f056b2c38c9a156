#include "schedule.h"

#include "placement.h"

#include <stdlib.h>

static bool same_images(int rank, const padfuse_shape *a, const padfuse_shape *b) {
    return a->batch == b->batch && memcmp(a->size, b->size, rank * sizeof *a->size) == 0;
}

static bool same_shape(int rank, const padfuse_shape *a, const padfuse_shape *b) {
    return same_images(rank, a, b) && a->channels == b->channels;
}

static OrtStatus *shape_layer(const step *layer_step, placed_tensor *tensors) {
    const placed_tensor *input = &tensors[layer_step->input];
    placed_tensor *output = &tensors[layer_step->output];
    output->rank = layer_step->op.desc.rank;
    if (input->rank != output->rank)
        return failure(ORT_INVALID_ARGUMENT, "%s: takes %d spatial axes, not %d", layer_step->name,
                       output->rank, input->rank);
    TRY(operator_resolve(&layer_step->op, &input->shape, layer_step->name, &output->shape));
    if (layer_step->residual == NONE)
        return NULL;
    const placed_tensor *residual = &tensors[layer_step->residual];
    if (residual->rank != output->rank ||
        !same_shape(output->rank, &residual->shape, &output->shape))
        return failure(ORT_INVALID_ARGUMENT,
                       "%s: the two sides of the sum differ in shape, though the model declares "
                       "them equal",
                       layer_step->name);
    return NULL;
}

static OrtStatus *shape_join(const step *join, placed_tensor *tensors) {
    placed_tensor *part = &tensors[join->input];
    placed_tensor *whole = &tensors[join->output];
    if (whole->rank == 0) {
        whole->rank = part->rank;
        whole->shape = part->shape;
        whole->shape.channels = 0;
    }
    if (whole->rank != part->rank || !same_images(part->rank, &whole->shape, &part->shape))
        return failure(ORT_INVALID_ARGUMENT, "%s: its inputs differ in more than their channels",
                       join->name);
    part->first_channel = whole->shape.channels;
    whole->shape.channels += part->shape.channels;
    return NULL;
}

static OrtStatus *shape_tensors(const program *p, const padfuse_shape *inputs,
                                placed_tensor *tensors) {
    for (int t = 0; t < p->tensor_count; t++)
        tensors[t] = (placed_tensor){.root = t, .port = NONE};
    for (const step *s = p->steps; s != p->steps + p->step_count; s++) {
        if (s->kind == STEP_EXPORT)
            continue;
        placed_tensor *output = &tensors[s->output];
        if (s->kind == STEP_IMPORT) {
            output->rank = p->ports[s->port].rank;
            output->shape = inputs[s->port];
        } else {
            TRY(s->kind == STEP_LAYER ? shape_layer(s, tensors) : shape_join(s, tensors));
        }
        // This also shows that the tensor's size fits the address space.
        TRY(library_status(padfuse_dense_strides(output->rank, &output->shape, &output->strides),
                           s->name));
    }
    // Backwards, so that an outer concatenation is settled before those inside it.
    for (int i = p->step_count - 1; i >= 0; i--) {
        if (p->steps[i].kind == STEP_JOIN) {
            const placed_tensor *whole = &tensors[p->steps[i].output];
            placed_tensor *part = &tensors[p->steps[i].input];
            part->root = whole->root;
            part->strides = whole->strides;
            part->first_channel += whole->first_channel;
        }
    }
    return NULL;
}

static OrtStatus *plan_layer(schedule *s, step *layer_step, padfuse_plan **plan) {
    const placed_tensor *input = &s->tensors[layer_step->input];
    TRY(operator_complete(&layer_step->op, &input->shape, layer_step->name));
    padfuse_plan_options options = padfuse_plan_options_init();
    options.input_strides = &input->strides;
    options.output_strides = &s->tensors[layer_step->output].strides;
    if (layer_step->residual != NONE)
        options.residual_strides = &s->tensors[layer_step->residual].strides;
    TRY(library_status(padfuse_plan_create(layer_step->op.created, &input->shape, &options, plan),
                       layer_step->name));
    const size_t workspace_size = padfuse_plan_get_info(*plan)->workspace_size;
    if (workspace_size > s->workspace_size)
        s->workspace_size = workspace_size;
    return NULL;
}

OrtStatus *schedule_create(program *p, const padfuse_shape *inputs, schedule *s) {
    *s = (schedule){.program = p,
                    .tensors = new_array(p->tensor_count, sizeof *s->tensors),
                    .plans = new_array(p->step_count, sizeof(padfuse_plan *))};
    if (s->tensors == NULL || s->plans == NULL)
        return out_of_memory();
    TRY(shape_tensors(p, inputs, s->tensors));
    for (int i = 0; i < p->step_count; i++)
        if (p->steps[i].kind == STEP_LAYER)
            TRY(plan_layer(s, &p->steps[i], &s->plans[i]));
    return place_tensors(s);
}

void schedule_free(schedule *s) {
    for (int i = 0; i < s->program->step_count && s->plans != NULL; i++)
        padfuse_plan_destroy(s->plans[i]);
    free(s->plans);
    free(s->tensors);
}

bool schedule_suits(const schedule *s, const padfuse_shape *inputs) {
    for (int i = 0; i < s->program->input_count; i++) {
        const placed_tensor *planned = &s->tensors[s->program->ports[i].tensor];
        if (!same_shape(planned->rank, &planned->shape, &inputs[i]))
            return false;
    }
    return true;
}
