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

// Where the short lines have no gaps, a vector may run on into those that follow.
PF_INLINE void move_thin(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                         size_t rows, size_t columns) {
    const bool stores_run_on = target_pitch == rows * sizeof(float);
    const bool loads_run_on = source_pitch == columns * sizeof(float);
    for (size_t row = 0; row < rows; row += VEC_LANES)
        for (size_t column = 0; column < columns; column += VEC_LANES) {
            const char *from = source + row * source_pitch + column * sizeof(float);
            char *to = target + column * target_pitch + row * sizeof(float);
            if (stores_run_on && (column + VEC_LANES - 1) * rows + VEC_LANES <= rows * columns)
                move_square(from, source_pitch, to, target_pitch, rows, VEC_LANES, false);
            else if (loads_run_on && (row + VEC_LANES - 1) * columns + VEC_LANES <= rows * columns)
                move_square(from, source_pitch, to, target_pitch, VEC_LANES, columns, false);
            else
                move_square(from, source_pitch, to, target_pitch, smaller(rows - row, VEC_LANES),
                            smaller(columns - column, VEC_LANES), true);
        }
}

void PF_NAME(transpose)(const char *source, size_t source_pitch, char *target, size_t target_pitch,
                        size_t rows, size_t columns) {
    switch (rows) {
    case 1: interleave(source, source_pitch, target, target_pitch, 1, columns); return;
    case 2: interleave(source, source_pitch, target, target_pitch, 2, columns); return;
    case 3: interleave(source, source_pitch, target, target_pitch, 3, columns); return;
    default: break;
    }
    if (rows < VEC_LANES || columns < VEC_LANES) {
        move_thin(source, source_pitch, target, target_pitch, rows, columns);
        return;
    }
    // Enough squares down before moving across, so that whole cache lines are written at once. The
    // last squares overlap those before.
    const size_t band = 16;
    for (size_t top = 0; top < rows; top += band)
        for (size_t left = 0; left < columns; left += VEC_LANES)
            for (size_t next = top; next < smaller(top + band, rows); next += VEC_LANES) {
                const size_t row = smaller(next, rows - VEC_LANES);
                const size_t column = smaller(left, columns - VEC_LANES);
                move_square(source + row * source_pitch + column * sizeof(float), source_pitch,
                            target + column * target_pitch + row * sizeof(float), target_pitch,
                            VEC_LANES, VEC_LANES, false);
            }
}
