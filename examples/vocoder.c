// Streams a small vocoder of MelGAN's form, with stand-in weights. Spectrogram frames arrive a few
// at a time, and each gives 64 samples. Joined, those are the bits of the whole signal.
#include <math.h>
#include <padfuse_stream.h>
#include <stdio.h>
#include <stdlib.h>

enum { MELS = 20, HOP = 64, FRAMES = 50, MAX_CHUNK = 4, MOST_NODES = 32 };

static float mels[FRAMES * MELS], streamed[FRAMES * HOP], whole[FRAMES * HOP], filters[1 << 15];
static padfuse_node nodes[MOST_NODES];
static padfuse_desc descs[MOST_NODES];
static padfuse_weights weights[MOST_NODES];
static int64_t count;

static void check(padfuse_status status) {
    if (status.code != PADFUSE_OK)
        exit(fprintf(stderr, "%s\n", status.message) != 0);
}

// It reads the last node. A stride makes it transposed.
static padfuse_desc *add_layer(int64_t in, int64_t out, int64_t kernel, int64_t stride) {
    padfuse_desc *desc = &descs[count];
    *desc = padfuse_desc_init(stride > 1 ? PADFUSE_DECONV : PADFUSE_CONV, 1);
    desc->in_channels = in;
    desc->out_channels = out;
    desc->kernel[0] = kernel;
    desc->stride[0] = stride;
    desc->pad_rule[0] = PADFUSE_PAD_SAME;
    desc->border[0] = stride > 1 ? PADFUSE_BORDER_ZERO : PADFUSE_BORDER_REFLECT;
    desc->activation = PADFUSE_ACT_LEAKY;
    weights[count] = padfuse_weights_init(PADFUSE_WEIGHTS_OIHW, filters + count, NULL);
    nodes[count] = padfuse_node_layer(count - 1, desc, &weights[count]);
    count++;
    return desc;
}

static padfuse_network *create_vocoder(void) {
    nodes[count++] = padfuse_node_input(1, MELS);
    int64_t channels = 64;
    add_layer(MELS, channels, 7, 1);
    for (; channels > 8; channels /= 2) {
        add_layer(channels, channels / 2, 8, 4);
        const int64_t skip = count - 1;
        add_layer(channels / 2, channels / 2, 3, 1)->dilation[0] = 3;
        add_layer(channels / 2, channels / 2, 1, 1)->activation = PADFUSE_ACT_NONE;
        nodes[count] = padfuse_node_binary(PADFUSE_NODE_ADD, count - 1, skip);
        count++;
    }
    add_layer(channels, 1, 7, 1)->activation = PADFUSE_ACT_TANH;
    nodes[count] = padfuse_node_output(count - 1);
    padfuse_network_options options = padfuse_network_options_init();
    options.direct_only = 1;
    padfuse_network *network = NULL;
    check(padfuse_network_create(nodes, (size_t)count + 1, &options, &network, NULL));
    return network;
}

// Returns how many samples it gave.
static int64_t run_in_chunks(const padfuse_network *network) {
    padfuse_stream_plan *plan = NULL;
    const padfuse_shape chunk = {1, {MAX_CHUNK}, MELS};
    check(padfuse_stream_plan_create(network, &chunk, NULL, &plan, NULL));
    const padfuse_stream_plan_info *info = padfuse_stream_plan_get_info(plan);
    printf("a delay of %d samples, and %d bytes of state\n",
           (int)padfuse_stream_plan_get_output(plan, 0)->delay, (int)info->state_size);
    const padfuse_stream stream =
        padfuse_stream_init(plan, malloc(info->state_size), info->state_size,
                            malloc(info->workspace_size), info->workspace_size);
    check(padfuse_stream_reset(&stream));

    // An audio callback could make each of these calls.
    int64_t samples = 0;
    int64_t given = 0;
    for (int64_t done = 0, frames = 1; done < FRAMES; done += frames, samples += given) {
        frames = done + MAX_CHUNK <= FRAMES ? 1 + done % MAX_CHUNK : 1;
        const void *input = mels + done * MELS;
        void *output = streamed + samples;
        check(padfuse_stream_push(&stream, &input, frames, &output, &given));
    }
    void *output = streamed + samples;
    check(padfuse_stream_flush(&stream, &output, &given, NULL));
    free(stream.state);
    free(stream.workspace);
    padfuse_stream_plan_destroy(plan);
    return samples + given;
}

static void run_whole(const padfuse_network *network) {
    padfuse_network_plan *plan = NULL;
    const padfuse_shape shape = {1, {FRAMES}, MELS};
    check(padfuse_network_plan_create(network, &shape, NULL, &plan, NULL));
    const size_t size = padfuse_network_plan_get_info(plan)->arena_size;
    const void *input = mels;
    void *output = whole;
    const padfuse_network_buffers buffers =
        padfuse_network_buffers_init(&input, &output, malloc(size), size);
    check(padfuse_network_run(plan, &buffers));
    free(buffers.arena);
    padfuse_network_plan_destroy(plan);
}

int main(void) {
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++)
        filters[i] = 0.2F * sinf((float)(i * i % 1009));
    for (int i = 0; i < FRAMES * MELS; i++)
        mels[i] = cosf((float)i);
    padfuse_network *network = create_vocoder();
    const int64_t samples = run_in_chunks(network);
    run_whole(network);
    padfuse_network_destroy(network);
    int64_t same = 0;
    for (int64_t i = 0; i < samples; i++)
        same += streamed[i] == whole[i];
    printf("%d of %d samples are those of the whole signal\n", (int)same, FRAMES * HOP);
    return same != (int64_t)FRAMES * HOP;
}
