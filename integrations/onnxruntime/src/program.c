#include "program.h"

#include <stdio.h>
#include <stdlib.h>

// A value's tensor has the value's index.
typedef struct {
    int input_position, output_position; // in the fused node, or NONE
    bool needed, imported, joined;
} value_state;

typedef struct {
    const network *net;
    const provider_options *options;
    program *program;
    value_state *values;
} compiler;

static OrtStatus *find_positions(compiler *c, const OrtNode *fused, bool outputs) {
    size_t count = 0;
    TRY((outputs ? ort->Node_GetNumOutputs : ort->Node_GetNumInputs)(fused, &count));
    const OrtValueInfo **sources = new_array(count, sizeof(const OrtValueInfo *));
    if (sources == NULL)
        return out_of_memory();
    OrtStatus *status =
        (outputs ? ort->Node_GetOutputs : ort->Node_GetInputs)(fused, sources, count);
    for (size_t i = 0; i < count && status == NULL; i++) {
        int value = NONE;
        status = graph_find_value(&c->net->graph, sources[i], &value);
        if (value != NONE)
            *(outputs ? &c->values[value].output_position : &c->values[value].input_position) =
                (int)i;
    }
    free(sources);
    return status;
}

// Walks back from the outputs, so that what fusion passes over gets no step.
static OrtStatus *mark_needed(compiler *c) {
    const network *net = c->net;
    for (int n = net->graph.node_count - 1; n >= 0; n--) {
        const layer *l = &net->layers[n];
        if (l->kind == LAYER_REFUSED)
            return failure(ORT_EP_FAIL, "cannot compile %s '%s': %s", net->graph.nodes[n].type,
                           net->graph.nodes[n].name, l->refusal);
        if (l->kind == LAYER_PART)
            continue;
        value_state *output = &c->values[l->output];
        output->needed = output->needed || output->output_position != NONE;
        if (output->needed && l->kind == LAYER_CONCAT) {
            for (int i = 0; i < l->input_count; i++)
                c->values[l->inputs[i]].needed = true;
        } else if (output->needed) {
            const fused_layer fused = fuse_backwards(net, n);
            c->values[fused.input].needed = true;
            if (fused.residual != NONE)
                c->values[fused.residual].needed = true;
        }
    }
    return NULL;
}

// The step is named as in "Conv 'stem'".
static OrtStatus *append_step(compiler *c, step s, const char *what, const char *name) {
    const size_t size = strlen(what) + strlen(name) + sizeof " ''";
    s.name = malloc(size);
    if (s.name == NULL)
        return out_of_memory();
    snprintf(s.name, size, "%s '%s'", what, name);
    c->program->steps[c->program->step_count++] = s;
    return NULL;
}

static OrtStatus *append_node_step(compiler *c, step s, int n) {
    const graph *g = &c->net->graph;
    const graph_node *node = &g->nodes[n];
    return append_step(c, s, node->type,
                       node->name[0] != '\0' ? node->name : g->values[node->outputs[0]].name);
}

static step *last_step(const compiler *c) {
    return &c->program->steps[c->program->step_count - 1];
}

static OrtStatus *import_if_new(compiler *c, int value, int rank) {
    if (value == NONE || c->net->graph.values[value].producer != NONE || c->values[value].imported)
        return NULL;
    const char *name = c->net->graph.values[value].name;
    if (c->values[value].input_position == NONE)
        return failure(ORT_EP_FAIL, "'%s' is not an input of its region", name);
    c->values[value].imported = true;
    const int index = c->program->input_count++;
    const step s = {STEP_IMPORT, .input = NONE, .residual = NONE, .output = value, .port = index};
    TRY(append_step(c, s, "input", name));
    c->program->ports[index] =
        (port){c->values[value].input_position, value, rank, last_step(c)->name};
    return NULL;
}

static OrtStatus *export_if_output(compiler *c, int value, int rank) {
    if (c->values[value].output_position == NONE)
        return NULL;
    const int index = c->program->port_count++;
    const step s = {STEP_EXPORT, .input = value, .residual = NONE, .output = NONE, .port = index};
    TRY(append_step(c, s, "output", c->net->graph.values[value].name));
    c->program->ports[index] =
        (port){c->values[value].output_position, value, rank, last_step(c)->name};
    return NULL;
}

static OrtStatus *append_layer(compiler *c, fused_layer fused) {
    TRY(import_if_new(c, fused.residual, fused.desc.rank));
    TRY(import_if_new(c, fused.input, fused.desc.rank));
    const step s = {STEP_LAYER, fused.input, fused.residual, fused.output, .port = NONE};
    TRY(append_node_step(c, s, fused.core));
    fused.desc.direct_only = c->options->direct_only;
    fused.desc.max_isa = c->options->max_isa;
    return operator_prepare(&last_step(c)->op, &fused.desc, &c->net->layers[fused.core],
                            &c->net->graph.values[fused.input], last_step(c)->name);
}

static OrtStatus *append_concat(compiler *c, int n) {
    const layer *concat = &c->net->layers[n];
    for (int i = 0; i < concat->input_count; i++) {
        const int value = concat->inputs[i];
        int tensor = value;
        TRY(import_if_new(c, value, concat->desc.rank));
        // A tensor can live in only one concatenation, and only once.
        if (c->values[value].joined) {
            tensor = c->program->tensor_count++;
            fused_layer copy = {.core = n, .input = value, .residual = NONE, .output = tensor};
            describe_copy(&c->net->graph.values[value], &copy.desc);
            TRY(append_layer(c, copy));
        }
        c->values[value].joined = true;
        TRY(append_node_step(c, (step){STEP_JOIN, tensor, NONE, concat->output, .port = NONE}, n));
    }
    return NULL;
}

static OrtStatus *compile_steps(compiler *c, const OrtNode *fused) {
    const graph *g = &c->net->graph;
    for (int value = 0; value < g->value_count; value++)
        c->values[value] = (value_state){.input_position = NONE, .output_position = NONE};
    TRY(find_positions(c, fused, false));
    TRY(find_positions(c, fused, true));
    TRY(mark_needed(c));
    // The outputs' ports come after those of the inputs.
    for (int value = 0; value < g->value_count; value++)
        c->program->port_count += c->values[value].needed && g->values[value].producer == NONE;

    for (int n = 0; n < g->node_count; n++) {
        const layer *l = &c->net->layers[n];
        if (l->kind == LAYER_PART || !c->values[l->output].needed)
            continue;
        TRY(l->kind == LAYER_CONCAT ? append_concat(c, n)
                                    : append_layer(c, fuse_backwards(c->net, n)));
        TRY(export_if_output(c, l->output, l->desc.rank));
    }
    return NULL;
}

OrtStatus *program_compile(const network *net, const OrtNode *fused,
                           const provider_options *options, program *p) {
    const graph *g = &net->graph;
    // A conversion for each value, a layer for each node, and a copy and a join for each part.
    size_t most_steps = g->value_count;
    for (const layer *l = net->layers; l != net->layers + g->node_count; l++)
        most_steps += l->kind == LAYER_CONCAT ? 2 * l->input_count : 1;
    p->steps = new_array(most_steps, sizeof *p->steps);
    p->ports = new_array(g->value_count, sizeof *p->ports);
    p->tensor_count = g->value_count;
    compiler c = {net, options, p, new_array(g->value_count, sizeof *c.values)};
    OrtStatus *status = p->steps != NULL && p->ports != NULL && c.values != NULL
                            ? compile_steps(&c, fused)
                            : out_of_memory();
    free(c.values);
    return status;
}

void program_free(program *p) {
    for (int i = 0; i < p->step_count; i++) {
        operator_free(&p->steps[i].op);
        free(p->steps[i].name);
    }
    free(p->steps);
    free(p->ports);
}

int program_layer_count(const program *p) {
    int count = 0;
    for (int i = 0; i < p->step_count; i++)
        count += p->steps[i].kind == STEP_LAYER;
    return count;
}
