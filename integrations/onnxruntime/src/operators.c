#include "operators.h"

#include "pages.h"

#include <inttypes.h>
#include <stdlib.h>

static OrtStatus *create(layer_operator *op, const void *data, const void *bias, const char *name) {
    static const float one = 1;
    padfuse_weights weights = padfuse_weights_init(
        op->desc.kind == PADFUSE_DECONV ? PADFUSE_WEIGHTS_IOHW : PADFUSE_WEIGHTS_OIHW, data, bias);
    // With strides of 0, one number is every weight of a copy.
    if (data == NULL)
        weights = padfuse_weights_init(PADFUSE_WEIGHTS_STRIDED, &one, NULL);
    op->desc.allocate = pages_allocate;
    op->desc.release = pages_release;
    const padfuse_weights *given = is_convolution(&op->desc) ? &weights : NULL;
    return library_status(padfuse_operator_create(&op->desc, given, &op->created), name);
}

static OrtStatus *copy_floats(const constant *floats, float **copy) {
    if (floats->data == NULL)
        return NULL;
    *copy = malloc(floats->count * sizeof **copy);
    if (*copy == NULL)
        return out_of_memory();
    memcpy(*copy, floats->data, floats->count * sizeof **copy);
    return NULL;
}

static void free_copies(layer_operator *op) {
    free(op->weights);
    free(op->bias);
    op->weights = op->bias = NULL;
}

OrtStatus *operator_prepare(layer_operator *op, const padfuse_desc *desc, const layer *core,
                            const graph_value *input, const char *name) {
    op->desc = *desc;
    op->fixed_input_size = core->fixed_input_size;
    op->desc.hint_is_exact = declared_shape(input, desc->rank, &op->desc.input_hint);
    if (op->desc.hint_is_exact)
        return create(op, core->weights.data, core->bias.data, name);
    TRY(copy_floats(&core->weights, &op->weights));
    return copy_floats(&core->bias, &op->bias);
}

OrtStatus *operator_resolve(const layer_operator *op, const padfuse_shape *input, const char *name,
                            padfuse_shape *output) {
    const padfuse_desc *desc = &op->desc;
    if (is_convolution(desc) && input->channels != desc->in_channels)
        return failure(ORT_INVALID_ARGUMENT, "%s: takes %" PRId64 " channels, not %" PRId64, name,
                       desc->in_channels, input->channels);
    if (op->fixed_input_size &&
        memcmp(input->size, desc->input_hint.size, desc->rank * sizeof *input->size) != 0)
        return failure(ORT_INVALID_ARGUMENT, "%s: its input does not have the declared size", name);
    padfuse_geometry geometry;
    TRY(library_status(padfuse_resolve(desc, input, &geometry), name));
    *output = geometry.output;
    return NULL;
}

OrtStatus *operator_complete(layer_operator *op, const padfuse_shape *input, const char *name) {
    if (op->created != NULL)
        return NULL;
    op->desc.input_hint = *input;
    TRY(create(op, op->weights, op->bias, name));
    free_copies(op);
    return NULL;
}

void operator_free(layer_operator *op) {
    padfuse_operator_destroy(op->created);
    free_copies(op);
}
