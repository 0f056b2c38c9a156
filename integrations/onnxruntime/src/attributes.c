#include "attributes.h"

static const OrtOpAttr *find_attribute(const graph_node *node, const char *name) {
    const OrtOpAttr *attribute = NULL;
    return succeeded(ort->Node_GetAttributeByName(node->source, name, &attribute)) ? attribute
                                                                                   : NULL;
}

static bool read_number(const graph_node *node, const char *name, OrtOpAttrType type, void *number,
                        size_t size) {
    const OrtOpAttr *attribute = find_attribute(node, name);
    return attribute != NULL && succeeded(ort->ReadOpAttr(attribute, type, number, size, &size));
}

int64_t int_attribute(const graph_node *node, const char *name, int64_t absent) {
    int64_t number = 0;
    return read_number(node, name, ORT_OP_ATTR_INT, &number, sizeof number) ? number : absent;
}

float float_attribute(const graph_node *node, const char *name, float absent) {
    float number = 0;
    return read_number(node, name, ORT_OP_ATTR_FLOAT, &number, sizeof number) ? number : absent;
}

int ints_attribute(const graph_node *node, const char *name, int64_t *list, int capacity) {
    const OrtOpAttr *attribute = find_attribute(node, name);
    size_t size = 0;
    if (attribute != NULL && !succeeded(ort->ReadOpAttr(attribute, ORT_OP_ATTR_INTS, list,
                                                        capacity * sizeof *list, &size)))
        return capacity + 1;
    return (int)(size / sizeof *list);
}

int choice_attribute(const graph_node *node, const char *name, const char *const *choices,
                     int count) {
    const OrtOpAttr *attribute = find_attribute(node, name);
    if (attribute == NULL)
        return 0;
    char text[32] = "";
    size_t size = 0;
    if (!succeeded(ort->ReadOpAttr(attribute, ORT_OP_ATTR_STRING, text, sizeof text - 1, &size)))
        return NONE;
    for (int i = 0; i < count; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    return NONE;
}

static bool read_constant(const graph *g, int value, constant *tensor) {
    const OrtValue *source = NULL;
    if (value == NONE || !g->values[value].is_constant ||
        !succeeded(ort->ValueInfo_GetInitializerValue(g->values[value].source, &source)) ||
        source == NULL ||
        !succeeded(ort->GetTensorElementTypeAndShapeDataReference(
            source, &tensor->type, &tensor->dims, &tensor->dim_count)) ||
        !succeeded(ort->GetTensorData(source, &tensor->data)))
        return false;
    tensor->count = 1;
    for (size_t dim = 0; dim < tensor->dim_count; dim++)
        tensor->count *= (size_t)tensor->dims[dim];
    return true;
}

bool constant_floats(const graph *g, int value, constant *floats) {
    return read_constant(g, value, floats) && floats->type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

bool constant_float(const graph *g, int value, float *number) {
    constant floats;
    if (!constant_floats(g, value, &floats) || floats.count != 1 || floats.dim_count > 1)
        return false;
    memcpy(number, floats.data, sizeof *number);
    return true;
}

bool constant_ints(const graph *g, int value, int64_t *list, int capacity, int *count) {
    constant ints;
    if (!read_constant(g, value, &ints) || ints.count > (size_t)capacity)
        return false;
    const bool wide = ints.type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
    if (!wide && ints.type != ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32)
        return false;
    *count = (int)ints.count;
    for (int i = 0; i < *count; i++)
        list[i] = wide ? ((const int64_t *)ints.data)[i] : ((const int32_t *)ints.data)[i];
    return true;
}
