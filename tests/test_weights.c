// Weight layouts, and the size of the packed form.
#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"
#include "support/stored_weights.h"

static const char *const layers[] = {
    "conv in=1,6,7,5 out=19 kernel=2,3 pad=same",
    "conv in=1,9,6 out=15 groups=3 kernel=4 pad=1",
    "conv in=1,6,7,11 out=11 groups=11 kernel=3,2 pad=1",
    "conv in=1,6,7,5 out=15 groups=5 kernel=3 pad=1",
    "conv in=1,4,5,6,6 out=4 groups=2 kernel=2,3,4 pad=1",
    "conv in=1,16,16,32 out=32 kernel=3 pad=1",
    "deconv in=1,4,5,5 out=19 kernel=3,4 stride=2 pad=1",
    "deconv in=1,7,6 out=15 groups=3 kernel=5 stride=3 dilation=2",
    "deconv in=1,4,5,11 out=11 groups=11 kernel=4,3 stride=2,1",
    "deconv in=1,2,3,4,6 out=4 groups=2 kernel=2,3,4 stride=1,2,2",
};

static void check_layouts(const test_layer *layer, padfuse_isa isa) {
    layer_result expected = reference_run(layer);
    layer_result first = run_layer(layer, (rig_options){.isa = isa});
    require_close(layer->desc.rank, &first, &expected, notation_tolerance(layer, &expected));
    for (padfuse_weight_layout layout = 0; layout <= PADFUSE_WEIGHTS_STRIDED; layout++) {
        layer_result result =
            run_layer(layer, (rig_options){.isa = isa, .layout = layout, .side = AGAINST_BACK});
        require_same_bits(layer->desc.rank, &result, &first);
        result_free(&result);
    }
    result_free(&first);
    result_free(&expected);
}

static void every_layout_gives_the_same_bits(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        set_context("%s", layers[i]);
        test_layer layer = layer_with_data(layers[i]);
        FOR_EACH_ISA(isa) {
            check_layouts(&layer, isa);
        }
        layer_free(&layer);
    }
    clear_context();
}

static void unknown_layout_is_refused(void **state) {
    (void)state;
    const padfuse_desc desc = layer_parse("conv in=1,4,1 out=1 kernel=1").desc;
    const float weight = 1;
    padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_STRIDED + 1, &weight, NULL);
    padfuse_operator *op = NULL;
    REQUIRE_REFUSED(padfuse_operator_create(&desc, &weights, &op), PADFUSE_INVALID, "layout");
    weights.layout = PADFUSE_WEIGHTS_OIHW;
    weights.out_stride = 1;
    REQUIRE_REFUSED(padfuse_operator_create(&desc, &weights, &op), PADFUSE_INVALID, "strides");
    assert_null(op);
}

static void pool_refuses_weights(void **state) {
    (void)state;
    const padfuse_desc desc = layer_parse("maxpool in=1,4,1 kernel=1 stride=1").desc;
    const float weight = 1;
    const padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, &weight, NULL);
    padfuse_operator *op = NULL;
    REQUIRE_REFUSED(padfuse_operator_create(&desc, &weights, &op), PADFUSE_INVALID, "weights");
    assert_null(op);
}

static void packed_size_is_what_the_operator_holds(void **state) {
    (void)state;
    const size_t operator_overhead = 4096;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        set_context("%s", layers[i]);
        test_layer layer = layer_with_data(layers[i]);
        test_allocator allocator = {0};
        allocator_attach(&allocator, &layer.desc);
        size_t packed;
        padfuse_operator *op;
        REQUIRE_OK(padfuse_packed_size(&layer.desc, &packed));
        REQUIRE_OK(create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op));
        assert_true(packed >= layer.weights.count * sizeof(float));
        assert_in_range(allocator_live_bytes(&allocator), packed, packed + operator_overhead);
        padfuse_operator_destroy(op);
        layer_free(&layer);
    }
    clear_context();
}

static void packed_size_can_be_capped(void **state) {
    (void)state;
    test_layer layer = layer_with_data("conv in=1,28,28,64 out=64 kernel=3 pad=1");
    size_t direct;
    size_t capped;
    layer.desc.direct_only = 1;
    REQUIRE_OK(padfuse_packed_size(&layer.desc, &direct));
    layer.desc.direct_only = 0;
    layer.desc.max_packed_size = direct;
    REQUIRE_OK(padfuse_packed_size(&layer.desc, &capped));
    assert_true(capped <= direct);

    padfuse_operator *op = NULL;
    layer.desc.max_packed_size = layer.weights.count * sizeof(float) - 1;
    REQUIRE_REFUSED(padfuse_check(&layer.desc), PADFUSE_TOO_LARGE, "max_packed_size");
    REQUIRE_REFUSED(create_operator(&layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &op),
                    PADFUSE_TOO_LARGE, "max_packed_size");
    assert_null(op);
    layer_free(&layer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_layout_gives_the_same_bits),
        TEST(unknown_layout_is_refused),
        TEST(pool_refuses_weights),
        TEST(packed_size_is_what_the_operator_holds),
        TEST(packed_size_can_be_capped),
        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
