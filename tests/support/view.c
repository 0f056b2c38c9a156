#include "view.h"

#include "check.h"

element_type element_of(padfuse_type type) {
    if (type == PADFUSE_F32)
        return ELEMENT_F32;
    return type == PADFUSE_S8 ? ELEMENT_S8 : ELEMENT_U8;
}

size_t element_size(element_type type) {
    static const size_t sizes[] = {[ELEMENT_F32] = 4,
                                   [ELEMENT_S8] = 1,
                                   [ELEMENT_U8] = 1,
                                   [ELEMENT_S32] = 4,
                                   [ELEMENT_S64] = 8};
    return sizes[type];
}

void element_store(element_type type, void *base, size_t index, double value) {
    switch (type) {
    case ELEMENT_F32: ((float *)base)[index] = (float)value; break;
    case ELEMENT_S8: ((int8_t *)base)[index] = (int8_t)value; break;
    case ELEMENT_U8: ((uint8_t *)base)[index] = (uint8_t)value; break;
    case ELEMENT_S32: ((int32_t *)base)[index] = (int32_t)value; break;
    case ELEMENT_S64: ((int64_t *)base)[index] = (int64_t)value; break;
    }
}

double element_load(element_type type, const void *base, size_t index) {
    switch (type) {
    case ELEMENT_F32: return ((const float *)base)[index];
    case ELEMENT_S8: return ((const int8_t *)base)[index];
    case ELEMENT_U8: return ((const uint8_t *)base)[index];
    case ELEMENT_S32: return ((const int32_t *)base)[index];
    case ELEMENT_S64: break;
    }
    return (double)((const int64_t *)base)[index];
}

padfuse_strides gapless_strides(int rank, const padfuse_shape *shape) {
    padfuse_strides strides = {.batch = shape->channels};
    for (int axis = rank - 1; axis >= 0; axis--) {
        strides.axis[axis] = strides.batch;
        strides.batch *= shape->size[axis];
    }
    return strides;
}

padfuse_strides draw_strides(int rank, const padfuse_shape *shape, rng *random) {
    int inner_first[PADFUSE_MAX_RANK + 1] = {0}; // -1 is the batch
    for (int i = 0; i <= rank; i++)
        inner_first[i] = rank - 1 - i;
    if (rng_one_in(random, 8)) {
        const int64_t i = rng_between(random, 1, rank);
        const int outer = inner_first[i];
        inner_first[i] = inner_first[i - 1];
        inner_first[i - 1] = outer;
    }

    padfuse_strides strides = {0};
    int64_t stride = shape->channels;
    for (int i = 0; i <= rank; i++) {
        const int axis = inner_first[i];
        if (rng_one_in(random, 2))
            stride += rng_between(random, 1, 9);
        *(axis < 0 ? &strides.batch : &strides.axis[axis]) = stride;
        const int64_t size = axis < 0 ? shape->batch : shape->size[axis];
        stride *= size > 0 ? size : 1;
    }
    return strides;
}

static size_t pixel_count(const view *tensor) {
    return (size_t)tensor->shape.batch * shape_pixels(tensor->rank, &tensor->shape);
}

static size_t pixel_offset(const view *tensor, size_t pixel) {
    size_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += pixel % (size_t)tensor->shape.size[axis] * (size_t)tensor->strides.axis[axis];
        pixel /= (size_t)tensor->shape.size[axis];
    }
    return offset + pixel * (size_t)tensor->strides.batch;
}

static unsigned char *pixel_address(const view *tensor, size_t pixel) {
    return tensor->memory.data + pixel_offset(tensor, pixel) * element_size(tensor->type);
}

view view_new(element_type type, int rank, const padfuse_shape *shape,
              const padfuse_strides *strides, guard_side side, size_t distance) {
    view tensor = {.type = type, .rank = rank, .shape = *shape};
    tensor.strides = strides ? *strides : gapless_strides(rank, shape);
    const size_t pixels = pixel_count(&tensor);
    const size_t extent = pixels ? pixel_offset(&tensor, pixels - 1) + (size_t)shape->channels : 0;
    tensor.memory = guarded_new(extent * element_size(type), side, distance * element_size(type));
    return tensor;
}

void view_write(const view *tensor, array values) {
    const size_t channels = (size_t)tensor->shape.channels;
    const size_t pixels = pixel_count(tensor);
    REQUIRE(values.count == pixels * channels, "%zu values for a tensor of %zu", values.count,
            pixels * channels);
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        unsigned char *address = pixel_address(tensor, pixel);
        for (size_t channel = 0; channel < channels; channel++)
            element_store(tensor->type, address, channel, values.at[pixel * channels + channel]);
    }
}

void view_fill(const view *tensor, double value) {
    array values = array_new(shape_elements(tensor->rank, &tensor->shape));
    for (size_t i = 0; i < values.count; i++)
        values.at[i] = value;
    view_write(tensor, values);
    array_free(&values);
}

array view_read(const view *tensor) {
    const size_t channels = (size_t)tensor->shape.channels;
    const size_t pixels = pixel_count(tensor);
    const array values = array_new(pixels * channels);
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const unsigned char *address = pixel_address(tensor, pixel);
        for (size_t channel = 0; channel < channels; channel++)
            values.at[pixel * channels + channel] = element_load(tensor->type, address, channel);
    }
    return values;
}

void view_free(view *tensor, const char *name) {
    if (!tensor->memory.pages)
        return;
    const size_t pixel_size = (size_t)tensor->shape.channels * element_size(tensor->type);
    const size_t pixels = pixel_count(tensor);
    guarded_make_writable(&tensor->memory);
    for (size_t pixel = 0; pixel < pixels; pixel++)
        write_canaries(pixel_address(tensor, pixel), pixel_size);
    REQUIRE(holds_canaries(tensor->memory.data, tensor->memory.size), "a gap in the %s was written",
            name);
    guarded_free(&tensor->memory, name);
}
