// The library gives the frameworks' recorded answers on every instruction set.
#include "support/case_file.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/rig.h"

static const char *const files[] = {
    "pytorch.txt",        "keras.txt",          "onnx.txt",         "pitfalls.txt",
    "corners.txt",        "pytorch_deconv.txt", "keras_deconv.txt", "onnx_deconv.txt",
    "corners_deconv.txt", "tflite_int8.txt",    "onnx_int8.txt",    "corners_int8.txt",
    "worked_int8.txt",    "options_int8.txt",
};

static void require_answer(const test_layer *layer, const layer_result *answer) {
    FOR_EACH_ISA(isa) {
        for (guard_side side = AGAINST_FRONT; side <= AGAINST_BACK; side++) {
            layer_result result = run_layer(layer, (rig_options){.isa = isa, .side = side});
            require_close(layer->desc.rank, &result, answer, notation_tolerance(layer, answer));
            result_free(&result);
        }
    }
}

static void library_gives_the_answer(void **state) {
    const recorded_case *recorded = *state;
    set_context("%s", recorded->layer);
    test_layer layer = case_layer(recorded);
    layer_result answer = case_answer(recorded, &layer.desc);
    require_answer(&layer, &answer);
    if (layer.wants_indices) {
        // A max pool takes another path when nobody asks for them.
        layer.wants_indices = false;
        array_free(&answer.indices);
        require_answer(&layer, &answer);
    }
    result_free(&answer);
    layer_free(&layer);
    clear_context();
}

int main(void) {
    const struct CMUnitTest last = TEST(expected_instruction_sets_ran);
    return run_case_files(files, COUNT_OF(files), library_gives_the_answer, &last);
}
