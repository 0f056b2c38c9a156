// Transposes a matrix of bytes by perfect shuffles. Among n bytes, one shuffle moves byte i to
// 2i modulo n - 1, so k of them turn 2^k lines of any length into lines of 2^k.
#include "kernels/body.h"

static void move_each(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                      size_t rows, size_t columns) {
    // The inner loop takes the longer side.
    for (size_t row = 0; row < rows && rows < columns; row++)
        for (size_t column = 0; column < columns; column++)
            target[column * target_pitch + row] = source[row * source_pitch + column];
    for (size_t column = 0; column < columns && rows >= columns; column++)
        for (size_t row = 0; row < rows; row++)
            target[column * target_pitch + row] = source[row * source_pitch + column];
}

#if VEC_LANES == 1

void PF_NAME(transpose)(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                        size_t rows, size_t columns) {
    move_each(source, source_pitch, target, target_pitch, rows, columns);
}

#else

// Every set shuffles this many bytes in one instruction. Wider vectors do so only within such
// parts.
enum { SIDE = 16, THIN_RUN = 2 * SIDE, THINNEST = 4 };
typedef uint8_t line __attribute__((vector_size(SIDE)));

#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (line){__VA_ARGS__})
#endif

// `count` is an even constant.
PF_INLINE void shuffle(line *x, int count) {
    line y[SIDE];
    PF_UNROLLED (i, count / 2) {
        const line a = x[i];
        const line b = x[count / 2 + i];
        y[2 * (size_t)i] = PICK(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        y[2 * i + 1] = PICK(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    PF_UNROLLED (i, count)
        x[i] = y[i];
}

PF_INLINE void unshuffle(line *x, int count) {
    line y[SIDE];
    PF_UNROLLED (i, count / 2) {
        const line a = x[2 * (size_t)i];
        const line b = x[2 * i + 1];
        y[i] = PICK(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        y[count / 2 + i] = PICK(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    }
    PF_UNROLLED (i, count)
        x[i] = y[i];
}

// It loads and stores whole lines, however few `rows` and `columns` are.
PF_NOINLINE void move_square(const char *source, size_t source_pitch, char *target,
                             size_t target_pitch, size_t rows, size_t columns) {
    line x[SIDE];
    PF_UNROLLED (i, SIDE)
        memcpy(&x[i], source + smaller(i, rows - 1) * source_pitch, SIDE);
    PF_UNROLLED (round, 4)
        shuffle(x, SIDE);
    PF_UNROLLED (i, SIDE)
        if ((size_t)i < columns)
            memcpy(target + i * target_pitch, &x[i], SIDE);
}

// Between a few planes and pixels without gaps. `channels` and `to_pixels` are constants.
PF_INLINE void move_thinnest(const char *source, char *target, size_t plane, int channels,
                             size_t pixels, bool to_pixels) {
    for (size_t next = 0; next < pixels; next += THIN_RUN) {
        const size_t pixel = smaller(next, pixels - THIN_RUN);
        size_t in_planes[2 * THINNEST];
        size_t in_pixels[2 * THINNEST];
        line x[2 * THINNEST];
        PF_UNROLLED (i, 2 * channels) {
            in_planes[i] = (size_t)(i / 2) * plane + pixel + (size_t)(i % 2) * SIDE;
            in_pixels[i] = pixel * (size_t)channels + (size_t)i * SIDE;
            memcpy(&x[i], source + (to_pixels ? in_planes[i] : in_pixels[i]), SIDE);
        }
        PF_UNROLLED (round, 5) {
            if (to_pixels)
                unshuffle(x, 2 * channels);
            else
                shuffle(x, 2 * channels);
        }
        PF_UNROLLED (i, 2 * channels)
            memcpy(target + (to_pixels ? in_pixels[i] : in_planes[i]), &x[i], SIDE);
    }
}

// Between planes and pixels without gaps, which are shorter than a line and so run on into those
// that follow. Returns how many pixels it has moved.
PF_INLINE size_t move_thin(const char *source, char *target, size_t plane, size_t channels,
                           size_t pixels, bool to_pixels) {
    if (channels == 1) {
        memcpy(target, source, pixels);
        return pixels;
    }
    if (channels <= THINNEST && pixels >= THIN_RUN) {
        PF_UNROLLED (i, THINNEST - 1)
            if (channels == (size_t)i + 2)
                move_thinnest(source, target, plane, i + 2, pixels, to_pixels);
        return pixels;
    }
    size_t done = 0;
    for (; (done + SIDE - 1) * channels + SIDE <= pixels * channels; done += SIDE)
        if (to_pixels)
            move_square(source + done, plane, target + done * channels, channels, channels, SIDE);
        else
            move_square(source + done * channels, channels, target + done, plane, SIDE, channels);
    return done;
}

// Enough squares down before moving across, so that whole cache lines are written at once. The last
// squares overlap those before.
static void move_squares(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                         size_t rows, size_t columns) {
    const size_t band = 64;
    for (size_t top = 0; top < rows; top += band)
        for (size_t left = 0; left < columns; left += SIDE)
            for (size_t next = top; next < smaller(top + band, rows); next += SIDE) {
                const size_t row = smaller(next, rows - SIDE);
                const size_t column = smaller(left, columns - SIDE);
                move_square(source + row * source_pitch + column, source_pitch,
                            target + column * target_pitch + row, target_pitch, SIDE, SIDE);
            }
}

void PF_NAME(transpose)(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                        size_t rows, size_t columns) {
    if (rows >= SIDE && columns >= SIDE) {
        move_squares(source, source_pitch, target, target_pitch, rows, columns);
        return;
    }
    size_t row = 0;
    size_t column = 0;
    if (columns >= SIDE && target_pitch == rows)
        column = move_thin(source, target, source_pitch, rows, columns, true);
    else if (rows >= SIDE && source_pitch == columns)
        row = move_thin(source, target, target_pitch, columns, rows, false);
    if (row < rows && column < columns)
        move_each(source + row * source_pitch + column, source_pitch,
                  target + column * target_pitch + row, target_pitch, rows - row, columns - column);
}

#endif
