// A network of layers, activations and adds behind a C interface for ctypes (native.py), to run
// whole or as a stream. A function that can fail returns the reason, or NULL.
#include <deque>
#include <vector>

#include "buffer.h"
#include "layer.h"
#include "padfuse_stream.h"

namespace {

const char *reason(padfuse_status status) {
    return status.code == PADFUSE_OK ? nullptr : status.message;
}

} // namespace

struct Model {
    std::vector<padfuse_node> nodes;
    std::deque<padfuse_desc> descs;
    std::deque<padfuse_weights> weights;
    std::string error;
    padfuse_network *network = nullptr;
    padfuse_network_plan *whole = nullptr;
    padfuse_stream_plan *chunked = nullptr;
    bench::Buffer state, workspace;
    padfuse_stream stream{};
};

extern "C" {

// `frames` is the hint of the input's length.
Model *model_new(int64_t channels, int64_t frames) {
    auto *model = new Model;
    model->nodes.push_back(padfuse_node_input(1, channels));
    model->nodes[0].shape.size[0] = frames;
    return model;
}

void model_free(Model *model) {
    padfuse_stream_plan_destroy(model->chunked);
    padfuse_network_plan_destroy(model->whole);
    padfuse_network_destroy(model->network);
    delete model;
}

// The weights are OHWI, and must last until the model is planned. Without any, the node is only the
// layer's activation.
const char *model_add_layer(Model *model, int64_t input, const char *notation, const float *weights,
                            const float *bias) {
    try {
        model->descs.push_back(bench::parse_layer("layer", notation).desc);
    } catch (const std::exception &error) {
        model->error = error.what();
        return model->error.c_str();
    }
    padfuse_desc &desc = model->descs.back();
    desc.input_hint = {};
    model->weights.push_back(padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, weights, bias));
    padfuse_node activation = padfuse_node_init(PADFUSE_NODE_ACTIVATION, input);
    activation.activation = desc.activation;
    activation.leaky_slope = desc.leaky_slope;
    model->nodes.push_back(
        weights != nullptr ? padfuse_node_layer(input, &desc, &model->weights.back()) : activation);
    return nullptr;
}

void model_add_sum(Model *model, int64_t input, int64_t other) {
    model->nodes.push_back(padfuse_node_binary(PADFUSE_NODE_ADD, input, other));
}

// Its last node becomes the output. The hint is the length of a chunk, or of the whole signal.
const char *model_plan(Model *model, bool is_stream, bool direct_only) {
    padfuse_shape shape = model->nodes[0].shape;
    shape.batch = 1;
    model->nodes.push_back(padfuse_node_output(static_cast<int64_t>(model->nodes.size()) - 1));
    padfuse_network_options options = padfuse_network_options_init();
    options.direct_only = direct_only ? 1 : 0;
    padfuse_status status = padfuse_network_create(model->nodes.data(), model->nodes.size(),
                                                   &options, &model->network, nullptr);
    if (status.code == PADFUSE_OK)
        status = is_stream ? padfuse_stream_plan_create(model->network, &shape, nullptr,
                                                        &model->chunked, nullptr)
                           : padfuse_network_plan_create(model->network, &shape, nullptr,
                                                         &model->whole, nullptr);
    if (status.code != PADFUSE_OK)
        return status.message;
    if (!is_stream) {
        model->workspace = bench::Buffer(padfuse_network_plan_get_info(model->whole)->arena_size);
        return nullptr;
    }
    const padfuse_stream_plan_info *info = padfuse_stream_plan_get_info(model->chunked);
    model->state = bench::Buffer(info->state_size);
    model->workspace = bench::Buffer(info->workspace_size);
    model->stream = padfuse_stream_init(model->chunked, model->state.data(), info->state_size,
                                        model->workspace.data(), info->workspace_size);
    return reason(padfuse_stream_reset(&model->stream));
}

int64_t model_most_outputs(const Model *model) {
    return model->chunked != nullptr
               ? padfuse_stream_plan_get_output(model->chunked, 0)->shape.size[0]
               : padfuse_network_plan_get_info(model->whole)->outputs[0].size[0];
}

size_t model_state_size(const Model *model) {
    return model->stream.state_size;
}

const char *model_run(Model *model, const void *input, void *output) {
    const padfuse_network_buffers buffers = padfuse_network_buffers_init(
        &input, &output, model->workspace.data(), model->workspace.size());
    return reason(padfuse_network_run(model->whole, &buffers));
}

const char *model_push(Model *model, const void *input, int64_t frames, void *output,
                       int64_t *given) {
    return reason(padfuse_stream_push(&model->stream, &input, frames, &output, given));
}
}
