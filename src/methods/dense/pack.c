#include "methods/dense/dense.h"

void pf_dense_pack(const pf_sublayer *layer, const pf_weights *weights) {
    const pf_dense_variant variant = pf_dense_variant_of(layer);
    const int64_t panels = pf_dense_panel_count(layer);
    pf_list_panels(layer, variant.kernel->width,
                   (layer->type->is_quantised ? pf_dense_depth(layer) : layer->group_inputs) *
                       PF_WORD_SIZE);
    for (int64_t i = 0; i < panels; i++) {
        const pf_dense_kernel *kernel = i == panels - 1 ? variant.last : variant.kernel;
        const int64_t lane_step = kernel->dot ? pf_dense_depth(layer) : 1;
        const int64_t word_step = kernel->dot ? 1 : kernel->width;
        const pf_panel *panel = &pf_panels(layer)[i];
        char *biases = pf_dense_panel_weights(layer, i);
        char *words = biases + kernel->width * (int64_t)PF_WORD_SIZE;
        for (int64_t lane = 0; lane < (int64_t)panel->width; lane++) {
            const int64_t output = (int64_t)panel->first_output + lane;
            const int64_t first = pf_weights_of_output(weights, output);
            pf_store_dense_bias(layer, weights, output, biases + lane * PF_WORD_SIZE);
            for (int64_t tap = 0; tap < layer->taps; tap++) {
                const int64_t from = first + pf_weights_to_tap(weights, layer->kernel, tap);
                for (int64_t c = 0; c < layer->group_inputs; c++)
                    pf_store_weight(layer, words, word_step, lane * lane_step,
                                    tap * layer->group_inputs + c,
                                    pf_weight_at(weights, from + c * weights->in_stride));
            }
        }
    }
}
