// One oneDNN primitive behind a C interface for ctypes (peers/onednn.py), with the timing loop on
// this side. Tensors are reordered once, outside that loop.
#include <oneapi/dnnl/dnnl.hpp>

#include <array>
#include <cmath>
#include <string>
#include <unordered_map>
#include <vector>

#include "../../stopwatch.h"

namespace bench {

using Sizes = std::array<int64_t, 3>;

// Both enumerations, and the struct, are mirrored in peers/onednn.py.
enum class Kind : int32_t { conv, deconv, maxpool, average_of_input, average_with_padding };
enum class Layout : int32_t {
    any,
    channels_last,
    channels_first,
    blocks_of_16,
    blocks_of_8,
    blocks_of_4
};

struct Request {
    Kind kind;
    Layout input_layout, output_layout;
    int32_t implementation; // 0 is the one that oneDNN prefers
    int32_t rank;           // 2 or 3
    int32_t is_quantised, is_unsigned, input_zero_point;
    float clamp_min, clamp_max;
    int64_t batch, in_channels, out_channels, groups, copies;
    Sizes input_size, output_size, kernel, stride, dilation, before, after;
    void *input;        // channels last
    void *weights;      // OHWI
    float *bias;        // in 8 bits, in output codes
    float *multipliers; // 8 bits: from each channel's sum to its output code
};

namespace {

using dnnl::memory;
using Tag = memory::format_tag;
using Type = memory::data_type;

const dnnl::engine &engine() {
    static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    return cpu;
}

bool has_weights(const Request &request) {
    return request.kind == Kind::conv || request.kind == Kind::deconv;
}

memory::dims spatial(const Request &request, const Sizes &sizes, int64_t offset = 0) {
    memory::dims dims(sizes.begin(), sizes.begin() + request.rank);
    for (memory::dim &size : dims)
        size += offset;
    return dims;
}

memory::dims joined(memory::dims first, const memory::dims &second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

memory::desc tensor_desc(const Request &request, int64_t channels, const Sizes &sizes,
                         Layout layout) {
    constexpr std::array planar{Tag::any,     Tag::nhwc,   Tag::nchw,
                                Tag::nChw16c, Tag::nChw8c, Tag::nChw4c};
    constexpr std::array solid{Tag::any,      Tag::ndhwc,   Tag::ncdhw,
                               Tag::nCdhw16c, Tag::nCdhw8c, Tag::nCdhw4c};
    const Type code = request.is_unsigned != 0 ? Type::u8 : Type::s8;
    return {joined({request.batch, channels}, spatial(request, sizes)),
            request.is_quantised != 0 ? code : Type::f32,
            (request.rank == 2 ? planar : solid).at(static_cast<size_t>(layout))};
}

memory::desc input_desc(const Request &request, Layout layout) {
    return tensor_desc(request, request.in_channels, request.input_size, layout);
}

memory::desc output_desc(const Request &request, Layout layout) {
    return tensor_desc(request, request.out_channels, request.output_size, layout);
}

memory::desc given_weights_desc(const Request &request) {
    const int64_t groups = request.groups;
    const bool planar = request.rank == 2;
    const memory::dims dims = joined({request.out_channels / groups, request.in_channels / groups},
                                     spatial(request, request.kernel));
    const Type type = request.is_quantised != 0 ? Type::s8 : Type::f32;
    if (groups == 1)
        return {dims, type, planar ? Tag::ohwi : Tag::odhwi};
    return {joined({groups}, dims), type, planar ? Tag::gohwi : Tag::godhwi};
}

memory::desc per_channel_desc(const Request &request) {
    return {{request.out_channels}, Type::f32, Tag::x};
}

dnnl::primitive_attr attributes(const Request &request) {
    dnnl::primitive_attr attr;
    dnnl::post_ops epilogue;
    if (request.clamp_min == 0 && std::isinf(request.clamp_max))
        epilogue.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    else if (std::isfinite(request.clamp_min) || std::isfinite(request.clamp_max))
        epilogue.append_eltwise(dnnl::algorithm::eltwise_clip, request.clamp_min,
                                request.clamp_max);
    attr.set_post_ops(epilogue);
    attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (request.is_quantised != 0 && has_weights(request)) {
        attr.set_scales_mask(DNNL_ARG_WEIGHTS, request.groups == 1 ? 0b01 : 0b11);
        if (request.input_zero_point != 0)
            attr.set_zero_points_mask(DNNL_ARG_SRC, 0);
    }
    return attr;
}

dnnl::primitive_desc preferred_primitive(const Request &request) {
    using dnnl::algorithm;
    constexpr auto inference = dnnl::prop_kind::forward_inference;
    const memory::desc input = input_desc(request, request.input_layout);
    const memory::desc output = output_desc(request, request.output_layout);
    const memory::dims stride = spatial(request, request.stride);
    const memory::dims gaps = spatial(request, request.dilation, -1);
    const memory::dims before = spatial(request, request.before);
    const memory::dims after = spatial(request, request.after);

    if (!has_weights(request)) {
        const algorithm average = request.kind == Kind::average_of_input
                                      ? algorithm::pooling_avg_exclude_padding
                                      : algorithm::pooling_avg_include_padding;
        return dnnl::pooling_forward::primitive_desc(
            engine(), inference, request.kind == Kind::maxpool ? algorithm::pooling_max : average,
            input, output, stride, spatial(request, request.kernel), gaps, before, after,
            attributes(request));
    }
    const memory::desc given = given_weights_desc(request);
    const memory::desc weights(given.get_dims(), given.get_data_type(), Tag::any);
    if (request.kind == Kind::deconv)
        return dnnl::deconvolution_forward::primitive_desc(
            engine(), inference, algorithm::deconvolution_direct, input, weights,
            per_channel_desc(request), output, stride, gaps, before, after, attributes(request));
    return dnnl::convolution_forward::primitive_desc(
        engine(), inference, algorithm::convolution_auto, input, weights, per_channel_desc(request),
        output, stride, gaps, before, after, attributes(request));
}

dnnl::primitive_desc requested_primitive(const Request &request) {
    dnnl::primitive_desc desc = preferred_primitive(request);
    for (int skipped = 0; skipped < request.implementation; skipped++)
        if (!desc.next_impl())
            throw std::runtime_error("no further implementation");
    return desc;
}

std::string layout_name(const Request &request, const memory::desc &desc) {
    if (desc.get_inner_nblks() > 0)
        return "nChw" + std::to_string(desc.get_inner_blks().front()) + "c";
    return std::string(desc.get_strides()[1] == 1 ? "n" : "nc") + (request.rank == 2 ? "" : "d") +
           (desc.get_strides()[1] == 1 ? "hwc" : "hw");
}

std::string &last_text() {
    static std::string text;
    return text;
}

} // namespace

class Primitive {
  public:
    explicit Primitive(const Request &request)
        : stream_(engine()), desc_(requested_primitive(request)), primitive_(desc_),
          plain_output_(output_desc(request, Layout::channels_last)) {
        share(DNNL_ARG_SRC, reordered(input_desc(request, Layout::channels_last), request.input,
                                      desc_.src_desc()));
        share(DNNL_ARG_DST, memory(desc_.dst_desc(), engine()));
        share(DNNL_ARG_SCRATCHPAD, memory(desc_.scratchpad_desc(), engine()));
        if (request.input_zero_point != 0 && has_weights(request)) {
            const memory::desc scalar({1}, Type::s32, Tag::x);
            int32_t zero_point = request.input_zero_point;
            share(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, reordered(scalar, &zero_point, scalar));
        }
        for (int64_t copy = 0; copy < request.copies; copy++)
            add_copy(request);
    }

    // Through the C call, which unlike the C++ one allocates no argument list.
    void run() {
        for (const std::vector<dnnl_exec_arg_t> &arguments : copies_)
            dnnl_primitive_execute(primitive_.get(), stream_.get(),
                                   static_cast<int>(arguments.size()), arguments.data());
        stream_.wait();
    }

    void read_output(void *destination) {
        memory plain(plain_output_, engine(), destination);
        dnnl::reorder(shared_.at(DNNL_ARG_DST), plain)
            .execute(stream_, shared_.at(DNNL_ARG_DST), plain);
        stream_.wait();
    }

  private:
    memory reordered(const memory::desc &given, void *data, const memory::desc &wanted) {
        memory source(given, engine(), data);
        memory result(wanted, engine());
        dnnl::reorder(source, result).execute(stream_, source, result);
        stream_.wait();
        return result;
    }

    void share(int argument, const memory &tensor) { shared_.emplace(argument, tensor); }

    void add_copy(const Request &request) {
        std::vector<dnnl_exec_arg_t> &arguments = copies_.emplace_back();
        for (const auto &[argument, tensor] : shared_)
            arguments.push_back({argument, tensor.get()});
        if (!has_weights(request))
            return;
        const auto own = [&](int argument, const memory &tensor) {
            arguments.push_back({argument, owned_.emplace_back(tensor).get()});
        };
        const memory::desc channels = per_channel_desc(request);
        own(DNNL_ARG_WEIGHTS,
            reordered(given_weights_desc(request), request.weights, desc_.weights_desc()));
        own(DNNL_ARG_BIAS, reordered(channels, request.bias, channels));
        if (request.is_quantised != 0)
            own(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS,
                reordered(channels, request.multipliers, channels));
    }

    dnnl::stream stream_;
    dnnl::primitive_desc desc_;
    dnnl::primitive primitive_;
    memory::desc plain_output_;
    std::unordered_map<int, memory> shared_;
    std::vector<memory> owned_;
    std::vector<std::vector<dnnl_exec_arg_t>> copies_;
};

extern "C" {

const char *onednn_version() {
    const dnnl::version_t *version = dnnl::version();
    last_text() = std::to_string(version->major) + "." + std::to_string(version->minor) + "." +
                  std::to_string(version->patch);
    return last_text().c_str();
}

const char *onednn_error() {
    return last_text().c_str();
}

// The implementation and layouts that a request would get, or NULL if oneDNN has none.
const char *onednn_describe(const Request *request) {
    try {
        const dnnl::primitive_desc desc = requested_primitive(*request);
        last_text() = std::string(desc.impl_info_str()) + ", " +
                      layout_name(*request, desc.src_desc()) + " to " +
                      layout_name(*request, desc.dst_desc());
        return last_text().c_str();
    } catch (const std::exception &) {
        return nullptr;
    }
}

Primitive *onednn_create(const Request *request) {
    try {
        return new Primitive(*request);
    } catch (const std::exception &error) {
        last_text() = error.what();
        return nullptr;
    }
}

void onednn_destroy(Primitive *primitive) {
    delete primitive;
}

double onednn_seconds(Primitive *primitive, size_t calls) {
    return seconds_per_call(calls, [&] { primitive->run(); });
}

void onednn_read_output(Primitive *primitive, void *channels_last) {
    primitive->read_output(channels_last);
}

} // extern "C"
} // namespace bench
