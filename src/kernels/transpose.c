// Transposes a matrix of floats, a square of vectors at a time.
#include "kernels/body.h"

PF_INLINE void move_square(const char *source, size_t source_pitch, char *target,
                           size_t target_pitch, size_t rows, size_t columns, bool partial) {
    vec square[VEC_LANES];
    PF_UNROLLED (i, VEC_LANES) {
        const float *row = (const float *)(source + smaller(i, rows - 1) * source_pitch);
        square[i] = vec_load_some(row, partial && columns < VEC_LANES, columns);
    }
    vec_transpose(square);
    PF_UNROLLED (i, VEC_LANES)
        if ((size_t)i < columns)
            vec_store_some((float *)(target + i * target_pitch), square[i],
                           partial && rows < VEC_LANES, rows);
}

// Storing a few lanes of a vector is slower than moving them one by one. `rows` is a constant.
PF_INLINE void interleave(const char *source, size_t source_pitch, char *target,
                          size_t target_pitch, int rows, size_t columns) {
    for (size_t column = 0; column < columns; column++, target += target_pitch)
        PF_UNROLLED (row, rows)
            memcpy(target + row * sizeof(float),
                   source + row * source_pitch + column * sizeof(float), sizeof(float));
}

void PF_NAME(transpose)(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                        size_t rows, size_t columns) {
    switch (rows) {
    case 1: interleave(source, source_pitch, target, target_pitch, 1, columns); return;
    case 2: interleave(source, source_pitch, target, target_pitch, 2, columns); return;
    case 3: interleave(source, source_pitch, target, target_pitch, 3, columns); return;
    default: break;
    }
    // Enough squares down before moving across, so that whole cache lines are written at once.
    const size_t band = 16;
    for (size_t top = 0; top < rows; top += band)
        for (size_t column = 0; column < columns; column += VEC_LANES)
            for (size_t row = top; row < smaller(top + band, rows); row += VEC_LANES) {
                const char *from = source + row * source_pitch + column * sizeof(float);
                char *to = target + column * target_pitch + row * sizeof(float);
                if (row + VEC_LANES <= rows && column + VEC_LANES <= columns)
                    move_square(from, source_pitch, to, target_pitch, VEC_LANES, VEC_LANES, false);
                else
                    move_square(from, source_pitch, to, target_pitch,
                                smaller(rows - row, VEC_LANES),
                                smaller(columns - column, VEC_LANES), true);
            }
}
