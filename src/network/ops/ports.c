// Inputs and outputs: copies between the caller's memory and the network's tensors.
#include "channels_first.h"
#include "methods/rows.h"
#include "network/stage.h"

// An input has been given its shape already.
static padfuse_status shape_of_input(pf_stage *stage) {
    (void)stage;
    return pf_ok();
}

static padfuse_status shape_of_output(pf_stage *stage) {
    stage->shape = pf_input_of(stage, 0)->shape;
    return pf_ok();
}

static double cycles(const pf_stage *stage) {
    if (stage->tensor.channels == 1 || pf_pixels_of_image(stage) == 1)
        return 0;
    return pf_elements_of(stage) *
           (stage->tensor.channels < stage->network->kernels->lanes ? 1.3 : 0.6);
}

// `inner` is the network's own tensor, and `port` the address of the caller's image.
static void copy_rows(const pf_stage *stage, pf_range rows, pf_address port, const pf_stage *inner,
                      pf_address tensor) {
    const bool is_input = inner == stage;
    const size_t element = (size_t)pf_element_size(stage->tensor.type);
    const size_t image = (size_t)pf_pixels_of_image(stage);
    const size_t row = image / (size_t)pf_rows_of(stage);
    const size_t first = (size_t)rows.begin * row;
    const size_t pixels = (size_t)(rows.end - rows.begin) * row;
    const size_t pixel = pf_pixel_size(stage);
    const size_t pitch = inner->stride[PF_X];
    tensor += first * pitch;
    if (stage->layout == PADFUSE_CHANNELS_FIRST)
        pf_convert_pixels(&(pf_conversion){stage->tensor.type, stage->network->kernels, is_input,
                                           port + first * element, tensor, image * element, pitch,
                                           (size_t)stage->tensor.channels, pixels});
    else if (is_input)
        pf_copy_pixels(tensor, pitch, port + first * pixel, pixel, pixels, pixel);
    else
        pf_copy_pixels(port + first * pixel, pixel, tensor, pitch, pixels, pixel);
}

static void run_input(const pf_stage *stage, const pf_band *band) {
    copy_rows(stage, band->rows, band->inputs[0], stage, band->output);
}

static void run_output(const pf_stage *stage, const pf_band *band) {
    copy_rows(stage, band->rows, band->output, pf_input_of(stage, 0), band->inputs[0]);
}

const pf_op_kind pf_input_kind = {"input", shape_of_input, cycles, NULL, run_input};
const pf_op_kind pf_output_kind = {"output", shape_of_output, cycles, NULL, run_output};
