// Callers from earlier and later releases, whose growable structs are shorter or longer. Each
// struct ends at a guard page.
#include "network/support/network_rig.h"

enum { NODES, OPTIONS, PLAN_OPTIONS, BUFFERS, STRUCTS };
enum { NODE_COUNT = 3, LATER_BYTES = 16 };

static const size_t present[STRUCTS] = {sizeof(padfuse_node), sizeof(padfuse_network_options),
                                        sizeof(padfuse_network_plan_options),
                                        sizeof(padfuse_network_buffers)};
static const size_t shortest[STRUCTS] = {offsetof(padfuse_node, pad_before),
                                         offsetof(padfuse_network_options, allocate),
                                         offsetof(padfuse_network_plan_options, workers),
                                         offsetof(padfuse_network_buffers, parallel_for)};

// One of the structs has `size` bytes, and the others are as in this release.
typedef struct {
    int which;
    size_t size;
    size_t set_byte; // unless 0, one past the present fields that is not zero
} other_release;

static void *resized(guarded *pages, other_release release, int which, const void *given,
                     size_t count) {
    const size_t size = release.which == which ? release.size : present[which];
    pages[which] = guarded_new(count * size, AGAINST_BACK, 0);
    unsigned char *copy = memset(pages[which].data, 0, count * size);
    for (size_t i = 0; i < count; i++) {
        memcpy(copy + i * size, (const char *)given + i * present[which],
               size < present[which] ? size : present[which]);
        memcpy(copy + i * size, &size, sizeof size);
    }
    if (release.which == which && release.set_byte)
        copy[(count - 1) * size + release.set_byte] = 1;
    return copy;
}

// The hard sigmoid's fields are cut from a short node, and their defaults are not zero.
static padfuse_status call_as(other_release release) {
    static char arena[1 << 16];
    const padfuse_node nodes[NODE_COUNT] = {padfuse_node_input(1, 1),
                                            padfuse_node_init(PADFUSE_NODE_HARD_SIGMOID, 0),
                                            padfuse_node_output(1)};
    const padfuse_network_options options = padfuse_network_options_init();
    const padfuse_network_plan_options planning = padfuse_network_plan_options_init();
    float results[2] = {0};
    const void *input = (const float[]){0, 4};
    void *output = results;
    const padfuse_network_buffers buffers =
        padfuse_network_buffers_init(&input, &output, arena, sizeof arena);

    guarded pages[STRUCTS] = {0};
    padfuse_network *network = NULL;
    padfuse_network_plan *plan = NULL;
    padfuse_status status =
        padfuse_network_create(resized(pages, release, NODES, nodes, NODE_COUNT), NODE_COUNT,
                               resized(pages, release, OPTIONS, &options, 1), &network, NULL);
    if (status.code == PADFUSE_OK)
        status = padfuse_network_plan_create(network, &(padfuse_shape){1, {2}, 1},
                                             resized(pages, release, PLAN_OPTIONS, &planning, 1),
                                             &plan, NULL);
    if (status.code == PADFUSE_OK)
        status = padfuse_network_run(plan, resized(pages, release, BUFFERS, &buffers, 1));
    if (status.code == PADFUSE_OK)
        assert_true(results[0] == 0.5F && results[1] == 1);
    padfuse_network_plan_destroy(plan);
    padfuse_network_destroy(network);
    for (size_t i = 0; i < STRUCTS; i++)
        guarded_free(&pages[i], "struct");
    return status;
}

static void missing_fields_take_their_defaults(void **state) {
    (void)state;
    for (int which = 0; which < STRUCTS; which++) {
        REQUIRE_OK(call_as((other_release){which, shortest[which], 0}));
        REQUIRE_REFUSED(call_as((other_release){which, shortest[which] - 8, 0}), PADFUSE_INVALID,
                        "struct_size");
    }
}

static void unknown_fields_must_be_zero(void **state) {
    (void)state;
    for (int which = 0; which < STRUCTS; which++) {
        const size_t size = present[which] + LATER_BYTES;
        REQUIRE_OK(call_as((other_release){which, size, 0}));
        for (size_t byte = present[which]; byte < size; byte++)
            REQUIRE_REFUSED(call_as((other_release){which, size, byte}), PADFUSE_UNSUPPORTED,
                            "struct_size");
    }
}

static void defaults_fill_exactly_the_callers_node(void **state) {
    (void)state;
    const size_t sizes[] = {shortest[NODES], present[NODES] + LATER_BYTES};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        guarded memory = guarded_new(sizes[i], AGAINST_BACK, 0);
        padfuse_node *node = (padfuse_node *)memory.data;
        padfuse_node_defaults(node, sizes[i], PADFUSE_NODE_MEAN);
        assert_int_equal(node->struct_size, sizes[i]);
        assert_int_equal(node->kind, PADFUSE_NODE_MEAN);
        assert_int_equal(node->other, PADFUSE_NO_NODE);
        for (size_t byte = present[NODES]; byte < sizes[i]; byte++)
            assert_int_equal(memory.data[byte], 0);
        guarded_free(&memory, "node");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(missing_fields_take_their_defaults),
        TEST(unknown_fields_must_be_zero),
        TEST(defaults_fill_exactly_the_callers_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
