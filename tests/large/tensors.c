// Layout conversion and frames past 2^32 bytes.
#include <stdlib.h>

#include "../support/reference.h"
#include "large.h"

enum { SIDE = 32800, CHANNELS = 4, PAD = 3 };

static const padfuse_shape whole = {1, {SIDE, SIDE}, CHANNELS};

void conversions_move_every_element(void **state) {
    (void)state;
    const size_t pixels = shape_pixels(2, &whole);
    uint8_t *planes = random_tensor(PADFUSE_U8, pixels * CHANNELS);
    uint8_t *interleaved = allocate(pixels, CHANNELS);
    REQUIRE_OK(padfuse_to_channels_last(PADFUSE_U8, 2, &whole, NULL, planes, interleaved));
    for (int direction = 0; direction < 2; direction++) {
        if (direction == 1) {
            memset(planes, 0, pixels * CHANNELS);
            REQUIRE_OK(padfuse_to_channels_first(PADFUSE_U8, 2, &whole, NULL, interleaved, planes));
        }
        for (size_t pixel = 0; pixel < pixels; pixel++)
            for (size_t c = 0; c < CHANNELS; c++)
                REQUIRE(interleaved[pixel * CHANNELS + c] == planes[c * pixels + pixel],
                        "pixel %zu differs in direction %d", pixel, direction);
    }
    free(planes);
    free(interleaved);
}

static uint8_t *pixel_at(uint8_t *interior, int64_t y, int64_t x) {
    return interior + (y * SIDE + x) * CHANNELS;
}

void frame_is_filled_all_round(void **state) {
    (void)state;
    const int64_t size = SIDE - 2 * PAD;
    const padfuse_shape inner = {1, {size, size}, CHANNELS};
    uint8_t *buffer = random_tensor(PADFUSE_U8, shape_elements(2, &whole));
    uint8_t *interior = pixel_at(buffer, PAD, PAD);
    padfuse_desc desc = padfuse_desc_init(PADFUSE_CONV, 2);
    desc.type = PADFUSE_U8;
    desc.border[0] = PADFUSE_BORDER_CIRCULAR;
    desc.border[1] = PADFUSE_BORDER_REFLECT;
    padfuse_strides strides;
    REQUIRE_OK(padfuse_set_pads(&desc, PADFUSE_ORDER_ONNX, (const int64_t[]){PAD}, 1));
    REQUIRE_OK(padfuse_dense_strides(2, &whole, &strides));
    REQUIRE_OK(padfuse_fill_frame(&desc, &inner, &strides, interior));
    for (int64_t y = -PAD; y < size + PAD; y++)
        for (int64_t x = -PAD; x < size + PAD; x += x == -1 && y >= 0 && y < size ? size + 1 : 1)
            assert_memory_equal(pixel_at(interior, y, x),
                                pixel_at(interior, reference_source(desc.border[0], size, y),
                                         reference_source(desc.border[1], size, x)),
                                CHANNELS);
    free(buffer);
}
