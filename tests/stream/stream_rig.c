#include "stream_rig.h"

#include <inttypes.h>
#include <math.h>

#include "network/support/streamable.h"

static const node_data *data_of(const stream_rig *rig, int64_t node) {
    return &rig->network->g->data[node];
}

// For each frame that is pushed.
static int64_t frames_of_input(const network_rig *network, size_t input) {
    return llround(rate_of(network->g, network->inputs[input]));
}

void chunks_of(const network_rig *network, int64_t max_frames, padfuse_shape *chunks) {
    for (size_t i = 0; i < network->input_count; i++) {
        const int64_t rate = frames_of_input(network, i);
        chunks[i] = network->shapes[i];
        chunks[i].size[0] = rate == 0 ? PADFUSE_TIMELESS : rate * max_frames;
    }
}

static void plan(stream_rig *rig, int64_t max_frames) {
    padfuse_shape chunks[MOST_ENDS];
    padfuse_layout layouts[2][MOST_ENDS];
    chunks_of(rig->network, max_frames, chunks);
    for (size_t i = 0; i < MOST_ENDS; i++) {
        layouts[0][i] = (padfuse_layout)(rig->options.first_inputs >> i & 1);
        layouts[1][i] = (padfuse_layout)(rig->options.first_outputs >> i & 1);
    }
    const padfuse_stream_plan_options options = {sizeof options, layouts[0], layouts[1]};
    int64_t failed = PADFUSE_NO_NODE;
    const padfuse_status status =
        padfuse_stream_plan_create(rig->network->network, chunks, &options, &rig->plan, &failed);
    REQUIRE(status.code == PADFUSE_OK, "refused node %" PRId64 ": %s", failed, status.message);
    rig->info = padfuse_stream_plan_get_info(rig->plan);
    assert_int_equal(rig->info->max_frames, max_frames);
    assert_int_equal(rig->info->input_count, rig->network->input_count);
    assert_int_equal(rig->info->output_count, rig->network->output_count);
    // Streams on any threads share the network and the plan, so no call may write to either.
    allocator_make_read_only(&rig->network->allocator);
}

void stream_open(stream_rig *rig, network_rig *network, int64_t max_frames, run_options options) {
    *rig = (stream_rig){.network = network, .options = options};
    set_context_detail("planning a stream on %s, for chunks of %" PRId64,
                       padfuse_isa_name(network->isa), max_frames);
    plan(rig, max_frames);
    // The state must be aligned, so it may end a little short of its guard.
    const size_t size = rig->info->state_size;
    rig->state = guarded_new(size, options.side, options.side == AGAINST_BACK ? -size % 8 : 0);
    rig->workspace = guarded_new(rig->info->workspace_size, options.side, 0);
    rig->stream = padfuse_stream_init(rig->plan, rig->state.data, size, rig->workspace.data,
                                      rig->workspace.size);
    rig->results.count = network->output_count;
    for (size_t i = 0; i < network->output_count; i++) {
        const layer_result *whole = &data_of(rig, network->outputs[i])->result;
        const padfuse_stream_output_info *info = padfuse_stream_plan_get_output(rig->plan, i);
        const double rate = rate_of(network->g, network->outputs[i]);
        REQUIRE(fabs((double)info->frames / (double)info->period / rate - 1) < 1e-9, "wrong rate");
        rig->results.at[i] = (layer_result){.shape = info->shape, array_new(whole->values.count)};
        rig->results.at[i].shape.size[0] = whole->shape.size[0];
    }
    stream_reset(rig);
}

void stream_reset(stream_rig *rig) {
    REQUIRE_OK(padfuse_stream_reset(&rig->stream));
    rig->pushed = 0;
    memset(rig->given, 0, sizeof rig->given);
}

// Some frames of every image of a whole tensor.
typedef struct {
    const node_data *data;
    padfuse_shape shape;
    int64_t first;
    bool is_channels_first;
} chunk;

static chunk chunk_of(const node_data *data, int64_t first, int64_t frames, uint64_t layouts) {
    chunk c = {data, data->result.shape, first, (layouts & 1) != 0};
    c.shape.size[0] = frames;
    return c;
}

static void copy_frames(const chunk *c, array whole, array part, bool to_whole) {
    const size_t images = (size_t)c->shape.batch;
    const size_t frame = whole.count / images / (size_t)c->data->result.shape.size[0];
    for (size_t image = 0; image < images; image++) {
        double *in_whole = whole.at + image * (whole.count / images) + (size_t)c->first * frame;
        double *in_part = part.at + image * (part.count / images);
        memcpy(to_whole ? in_whole : in_part, to_whole ? in_part : in_whole,
               part.count / images * sizeof *part.at);
    }
}

static view new_view(const stream_rig *rig, const chunk *c) {
    if (c->shape.size[0] == 0)
        return (view){0};
    return view_new(element_of(c->data->type), c->data->rank, &c->shape, NULL, rig->options.side,
                    0);
}

static view new_input(const stream_rig *rig, size_t i, int64_t frames) {
    const int64_t rate = frames_of_input(rig->network, i);
    const chunk c =
        chunk_of(data_of(rig, rig->network->inputs[i]), rig->pushed * rate,
                 rate == 0 ? frames > 0 : frames * rate, rig->options.first_inputs >> i);
    const view tensor = new_view(rig, &c);
    if (c.shape.size[0] == 0)
        return tensor;
    array values = array_new(shape_elements(tensor.rank, &c.shape));
    copy_frames(&c, c.data->result.values, values, false);
    array planes =
        transposed(values, shape_pixels(tensor.rank, &c.shape), (size_t)c.shape.channels);
    view_write(&tensor, c.is_channels_first ? planes : values);
    guarded_make_read_only(&tensor.memory);
    array_free(&values);
    array_free(&planes);
    return tensor;
}

static void collect(stream_rig *rig, size_t i, const chunk *c, view *tensor) {
    if (c->shape.size[0] == 0)
        return;
    array values = view_read(tensor);
    array pixels =
        transposed(values, (size_t)c->shape.channels, shape_pixels(tensor->rank, &c->shape));
    copy_frames(c, rig->results.at[i].values, c->is_channels_first ? pixels : values, true);
    rig->given[i] += c->shape.size[0];
    array_free(&values);
    array_free(&pixels);
    view_free(tensor, "output");
}

static void call(stream_rig *rig, const void *const *inputs, int64_t frames) {
    set_context_detail("on %s, for chunks of %" PRId64 ": %" PRId64 " frames after %" PRId64,
                       padfuse_isa_name(rig->network->isa), rig->info->max_frames, frames,
                       rig->pushed);
    const size_t calls = rig->network->allocator.calls;
    int64_t counts[MOST_ENDS];
    int64_t given[MOST_ENDS];
    chunk chunks[MOST_ENDS];
    view views[MOST_ENDS];
    void *outputs[MOST_ENDS];
    REQUIRE_OK(padfuse_stream_count(&rig->stream, frames, counts));
    for (size_t i = 0; i < rig->results.count; i++) {
        const int64_t most = padfuse_stream_plan_get_output(rig->plan, i)->shape.size[0];
        REQUIRE(counts[i] >= 0 && counts[i] <= most, "output %zu passes its plan's shape", i);
        REQUIRE(rig->given[i] + counts[i] <= rig->results.at[i].shape.size[0], "too many frames");
        chunks[i] = chunk_of(data_of(rig, rig->network->outputs[i]), rig->given[i], counts[i],
                             rig->options.first_outputs >> i);
        views[i] = new_view(rig, &chunks[i]);
        outputs[i] = views[i].memory.data;
    }
    // A NaN, or a float so huge that it wins a maximum that would pass over a NaN.
    memset(rig->workspace.data, rig->options.is_stale ? 0x7E : 0xFF, rig->workspace.size);
    REQUIRE_OK(frames == PADFUSE_FLUSH
                   ? padfuse_stream_flush(&rig->stream, outputs, given, NULL)
                   : padfuse_stream_push(&rig->stream, inputs, frames, outputs, given));
    REQUIRE(rig->network->allocator.calls == calls, "a call made an allocation");
    for (size_t i = 0; i < rig->results.count; i++) {
        assert_int_equal(given[i], counts[i]);
        collect(rig, i, &chunks[i], &views[i]);
    }
}

void stream_push(stream_rig *rig, int64_t frames) {
    view views[MOST_ENDS];
    const void *inputs[MOST_ENDS] = {0};
    const size_t count = rig->network->input_count;
    for (size_t i = 0; i < count; i++) {
        views[i] = new_input(rig, i, frames);
        inputs[i] = views[i].memory.data;
    }
    call(rig, inputs, frames);
    rig->pushed += frames;
    for (size_t i = 0; i < count; i++)
        view_free(&views[i], "input");
}

void stream_flush(stream_rig *rig) {
    call(rig, NULL, PADFUSE_FLUSH);
}

void stream_finish(stream_rig *rig) {
    rng *random = &rig->network->random;
    const int64_t most = rig->info->max_frames;
    for (int64_t left; (left = rig->network->shapes[0].size[0] - rig->pushed) > 0;) {
        const int64_t frames = rng_one_in(random, 2) ? most : rng_between(random, 0, most);
        stream_push(rig, frames < left ? frames : left);
    }
    stream_flush(rig);
    for (size_t i = 0; i < rig->results.count; i++)
        REQUIRE(rig->given[i] == rig->results.at[i].shape.size[0],
                "output %zu gave %" PRId64 " frames", i, rig->given[i]);
}

void stream_close(stream_rig *rig) {
    test_allocator *allocator = &rig->network->allocator;
    for (size_t i = 0; i < COUNT_OF(allocator->blocks); i++)
        if (allocator->blocks[i].data)
            guarded_make_writable(&allocator->blocks[i]);
    padfuse_stream_plan_destroy(rig->plan);
    guarded_free(&rig->state, "state");
    guarded_free(&rig->workspace, "workspace");
    network_results_free(&rig->results);
}
