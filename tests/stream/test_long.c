// A stream passes 2^32 frames in the state that it started with. The signal repeats with each
// chunk, so its outputs must too, and it must end as a short one does.
#include <stdlib.h>

#include "network/support/nodes.h"
#include "stream_rig.h"

enum { CHUNK = 1 << 14, FEW_CHUNKS = 8, OUTPUTS = 2 };

typedef struct {
    uint8_t frames[OUTPUTS][2 * CHUNK];
    int64_t counts[OUTPUTS];
} results;

// Stores what the last push gave, and then the flush.
static void run(const stream_rig *rig, const void *signal, int64_t chunks, results last[2]) {
    REQUIRE_OK(padfuse_stream_reset(&rig->stream));
    void *const outputs[2][OUTPUTS] = {{last[0].frames[0], last[0].frames[1]},
                                       {last[1].frames[0], last[1].frames[1]}};
    int64_t given = 0;
    for (int64_t i = 0; i < chunks; i++) {
        REQUIRE_OK(padfuse_stream_push(&rig->stream, &signal, CHUNK, outputs[0], last[0].counts));
        given += last[0].counts[0];
    }
    REQUIRE_OK(padfuse_stream_flush(&rig->stream, outputs[1], last[1].counts, NULL));
    assert_int_equal(given + last[1].counts[0], chunks * CHUNK);
}

static void a_stream_passes_2_to_the_32_frames(void **state) {
    (void)state;
    graph *g = graph_new(1);
    int64_t x = add_input(g, PADFUSE_U8, 1, (padfuse_shape){1, {CHUNK}, 1});
    // This history is longer than a chunk, so its window slides within the state.
    x = add_layer(g, x, "maxpool kernel=2 stride=1 dilation=%d pad=causal", CHUNK + 77);
    add_output(g, add_layer(g, x, "maxpool kernel=3 stride=1 pad=1 border=reflect"));
    x = add_layer(g, x, "conv out=4 kernel=2 stride=2048");
    add_output(g, add_layer(g, x, "deconv out=2 kernel=8 stride=4 pad=2"));
    network_rig network;
    stream_rig rig;
    network_open(&network, g, options_for(PADFUSE_ISA_AUTO));
    stream_open(&rig, &network, CHUNK, (run_options){0});

    uint8_t *signal = allocate(CHUNK, 1);
    results *ends = allocate(4, sizeof *ends);
    elements_store(ELEMENT_U8, signal, 1, g->data[0].result.values.at, CHUNK);
    run(&rig, signal, FEW_CHUNKS, ends);
    run(&rig, signal, (INT64_C(1) << 32) / CHUNK + FEW_CHUNKS, ends + 2);
    assert_int_equal(ends[2].counts[0], CHUNK);
    assert_memory_equal(ends, ends + 2, 2 * sizeof *ends);
    free(signal);
    free(ends);
    stream_close(&rig);
    network_close(&network);
    graph_free(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {GRAPH_TEST(a_stream_passes_2_to_the_32_frames)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
