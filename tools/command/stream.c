#include "stream.h"

#include <stdlib.h>

#include "layer_kind.h"
#include "padfuse_stream.h"

// The layer keeps its hint, so that it packs its weights as it would for the whole input.
static padfuse_status create_network(const notation_layer *layer, const padfuse_weights *weights,
                                     padfuse_network **network) {
    padfuse_desc desc = layer->desc;
    padfuse_node nodes[] = {padfuse_node_input(desc.rank, layer->input.channels),
                            padfuse_node_layer(0, &desc, weights), padfuse_node_output(1)};
    nodes[0].type = desc.type;
    nodes[0].quant = desc.in_quant;
    nodes[0].shape = layer->input;
    desc.input_hint = (padfuse_shape){0};
    desc.hint_is_exact = 0;
    padfuse_network_options options = padfuse_network_options_init();
    options.hint_is_exact = layer->desc.hint_is_exact != 0;
    return padfuse_network_create(nodes, sizeof nodes / sizeof *nodes, &options, network, NULL);
}

static size_t frame_size(int rank, padfuse_type type, const padfuse_shape *shape) {
    size_t size = (size_t)shape->channels * (type == PADFUSE_S8 || type == PADFUSE_U8 ? 1 : 4);
    for (int axis = 1; axis < rank; axis++)
        size *= (size_t)shape->size[axis];
    return size;
}

// The images follow each other in memory, as the frames of each do.
static padfuse_status feed(const padfuse_stream *stream, const notation_layer *layer,
                           const layer_data *data) {
    const padfuse_desc *desc = &layer->desc;
    const size_t input_frame = frame_size(desc->rank, desc->type, &layer->input);
    const size_t output_frame = frame_size(desc->rank, output_type_of(desc), &data->output_shape);
    const int64_t chunk = padfuse_stream_plan_get_info(stream->plan)->max_frames;
    const void *input = data->input;
    void *output = data->output;
    padfuse_status status = {PADFUSE_OK, ""};
    for (int64_t image = 0; image < layer->input.batch && status.code == PADFUSE_OK; image++) {
        status = padfuse_stream_reset(stream);
        for (int64_t left = layer->input.size[0], frames = chunk;
             frames > 0 && status.code == PADFUSE_OK; left -= frames) {
            int64_t given = 0;
            frames = left < chunk ? left : chunk;
            status = frames > 0 ? padfuse_stream_push(stream, &input, frames, &output, &given)
                                : padfuse_stream_flush(stream, &output, &given, NULL);
            input = (const char *)input + (size_t)frames * input_frame;
            output = (char *)output + (size_t)given * output_frame;
        }
    }
    return status;
}

static outcome run_plan(const padfuse_stream_plan *plan, const notation_layer *layer,
                        const layer_data *data) {
    const padfuse_stream_plan_info *info = padfuse_stream_plan_get_info(plan);
    const padfuse_stream stream =
        padfuse_stream_init(plan, malloc(info->state_size), info->state_size,
                            malloc(info->workspace_size), info->workspace_size);
    const outcome result = stream.state && stream.workspace ? outcome_of(feed(&stream, layer, data))
                                                            : out_of_memory("--chunk");
    free(stream.state);
    free(stream.workspace);
    return result;
}

outcome stream_layer(const arguments *given, const layer_data *data) {
    padfuse_shape chunk = given->layer.input;
    chunk.batch = 1;
    chunk.size[0] = given->chunk < chunk.size[0] ? given->chunk : chunk.size[0];
    padfuse_network *network = NULL;
    padfuse_stream_plan *plan = NULL;
    padfuse_status status = create_network(&given->layer, data->weights, &network);
    if (status.code == PADFUSE_OK)
        status = padfuse_stream_plan_create(network, &chunk, NULL, &plan, NULL);
    const outcome result =
        status.code == PADFUSE_OK ? run_plan(plan, &given->layer, data) : outcome_of(status);
    padfuse_stream_plan_destroy(plan);
    padfuse_network_destroy(network);
    return result;
}
