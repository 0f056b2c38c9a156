#include "fixture.h"

#include <stdlib.h>

#include "check.h"
#include "compare.h"
#include "reference.h"
#include "stored_weights.h"

void fixture_replan(fixture *planned, const padfuse_plan_options *options) {
    padfuse_plan_destroy(planned->plan);
    free(planned->workspace);
    REQUIRE_OK(
        padfuse_plan_create(planned->op, &planned->layer.input_shape, options, &planned->plan));
    planned->info = padfuse_plan_get_info(planned->plan);
    planned->workspace = allocate(planned->info->workspace_size, 1);
    planned->buffers = padfuse_buffers_init(planned->input, planned->output, planned->workspace,
                                            planned->info->workspace_size);
}

fixture fixture_open(const char *notation) {
    set_context("%s", notation);
    fixture planned = {.layer = layer_with_data(notation)};
    const test_layer *layer = &planned.layer;
    padfuse_geometry geometry;
    REQUIRE(reference_geometry(&layer->desc, &layer->input_shape, &geometry), "no output");
    planned.input_count = layer->input.count;
    planned.output_count = shape_elements(layer->desc.rank, &geometry.output);
    planned.input = allocate(planned.input_count, sizeof(float));
    planned.output = allocate(planned.output_count, sizeof(float));
    for (size_t i = 0; i < planned.input_count; i++)
        planned.input[i] = (float)layer->input.at[i];
    write_canaries((unsigned char *)planned.output, planned.output_count * sizeof(float));
    REQUIRE_OK(create_operator(layer, PADFUSE_WEIGHTS_OHWI, AGAINST_BACK, &planned.op));
    fixture_replan(&planned, NULL);
    return planned;
}

void require_fixture_result(const fixture *planned, const float *output) {
    layer_result expected = reference_run(&planned->layer);
    layer_result actual = {.shape = planned->info->geometry.output,
                           .values = array_new(planned->output_count)};
    for (size_t i = 0; i < planned->output_count; i++)
        actual.values.at[i] = output[i];
    require_close(planned->layer.desc.rank, &actual, &expected,
                  notation_tolerance(&planned->layer, &expected));
    result_free(&actual);
    result_free(&expected);
}

void require_output_untouched(const fixture *planned) {
    REQUIRE(holds_canaries((unsigned char *)planned->output, planned->output_count * sizeof(float)),
            "the output was written");
}

void fixture_close(fixture *planned) {
    padfuse_plan_destroy(planned->plan);
    padfuse_operator_destroy(planned->op);
    free(planned->input);
    free(planned->output);
    free(planned->workspace);
    layer_free(&planned->layer);
    clear_context();
}
