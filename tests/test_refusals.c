// Impossible layers are refused by the library itself, with a message that names the key.
#include "notation.h"
#include "support/case_file.h"
#include "support/isas.h"

// The only cases that no descriptor can express.
static bool is_syntax_error(const char *name) {
    return has_word("unknown_border four_pads_for_two_axes misspelt_key key_given_twice", name);
}

static padfuse_status create_and_plan(const notation_layer *layer) {
    static const float zeros[1024];
    const padfuse_weights weights = padfuse_weights_init(PADFUSE_WEIGHTS_OHWI, zeros, NULL);
    padfuse_operator *op = NULL;
    padfuse_plan *plan = NULL;
    padfuse_status status =
        padfuse_operator_create(&layer->desc, is_convolution(&layer->desc) ? &weights : NULL, &op);
    REQUIRE(status.code == padfuse_check(&layer->desc).code, "padfuse_check disagrees with create");
    if (status.code == PADFUSE_OK)
        status = padfuse_plan_create(op, &layer->input, NULL, &plan);
    padfuse_plan_destroy(plan);
    padfuse_operator_destroy(op);
    return status;
}

static void require_refusal(padfuse_status status, const char *key) {
    REQUIRE(status.code != PADFUSE_OK && status.code != PADFUSE_NO_MEMORY, "not refused");
    REQUIRE(has_word(status.message, key), "\"%s\" does not name %s", status.message, key);
}

static void layer_is_refused(void **state) {
    const recorded_case *recorded = *state;
    set_context("%s", recorded->layer);
    notation_layer layer;
    char error[256];
    const bool parsed = notation_parse(recorded->layer, &layer, error, sizeof error);
    if (is_syntax_error(recorded->name)) {
        REQUIRE(!parsed, "the parser accepted it");
        REQUIRE(has_word(error, recorded->error), "\"%s\" does not name %s", error,
                recorded->error);
    } else {
        REQUIRE(parsed, "refused by the parser, not the library: %s", error);
        FOR_EACH_ISA(isa) {
            padfuse_geometry geometry;
            layer.desc.max_isa = isa;
            require_refusal(padfuse_resolve(&layer.desc, &layer.input, &geometry), recorded->error);
            require_refusal(create_and_plan(&layer), recorded->error);
        }
    }
    clear_context();
}

int main(void) {
    static const char *const files[] = {"refusals.txt"};
    return run_case_files(files, COUNT_OF(files), layer_is_refused, NULL);
}
