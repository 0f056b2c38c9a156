// Gives a convolution's int32 sums the input's zero point, where that is known only at run time.
// The sum of w (x - z) is that of w x, less z times that of w.
#include "network/stage.h"

static padfuse_status shape(pf_stage *stage) {
    stage->shape = pf_input_of(stage, 0)->shape;
    return pf_elements_of(pf_input_of(stage, 1)) == 1
               ? pf_ok()
               : pf_invalid("other: a zero point must have one element");
}

static double cycles(const pf_stage *stage) {
    return 100 + 1.5 * pf_vectors_of(stage) +
           2 * pf_elements_of(stage) / (double)stage->tensor.channels;
}

static void run(const pf_stage *stage, const pf_band *band) {
    const pf_stage *sums = pf_input_of(stage, 0);
    const pf_layer_parameters *layer = sums->op->layer;
    const size_t first = (size_t)band->rows.begin;
    const int64_t row = pf_pixels_of_image(stage) / pf_rows_of(stage);
    stage->network->own_kernels_8bit->recentre(&(pf_recentre_job){
        .input = band->inputs[0] + first * pf_row_size(sums),
        .output = band->output + first * pf_row_size(stage),
        .input_step = sums->stride[PF_X],
        .output_step = stage->stride[PF_X],
        .pixels = (size_t)((band->rows.end - band->rows.begin) * row),
        .channels = (size_t)stage->tensor.channels,
        .weight_sums = layer->weight_sums,
        .zero = (int32_t)pf_traits_of(layer->desc.type)->load((const void *)band->inputs[1], 0)});
}

const pf_op_kind pf_recentre_kind = {"recentre", shape, cycles, NULL, run};
