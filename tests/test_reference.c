// The reference gives the frameworks' recorded answers, so it can judge the random layers.
#include "support/case_file.h"
#include "support/compare.h"
#include "support/reference.h"

static void reference_gives_the_answer(void **state) {
    const recorded_case *recorded = *state;
    set_context("%s", recorded->layer);
    test_layer layer = case_layer(recorded);
    layer_result answer = case_answer(recorded, &layer.desc);
    layer_result result = reference_run(&layer);
    require_close(layer.desc.rank, &result, &answer, notation_tolerance(&layer, &answer));
    result_free(&result);
    result_free(&answer);
    layer_free(&layer);
    clear_context();
}

int main(void) {
    static const char *const files[] = {
        "pytorch.txt",     "keras.txt",          "onnx.txt",         "pitfalls.txt",
        "corners.txt",     "pytorch_deconv.txt", "keras_deconv.txt", "onnx_deconv.txt",
        "tflite_int8.txt", "corners_deconv.txt", "onnx_int8.txt",    "corners_int8.txt",
        "worked_int8.txt", "options_int8.txt",
    };
    return run_case_files(files, COUNT_OF(files), reference_gives_the_answer, NULL);
}
