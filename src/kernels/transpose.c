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

// One of each `rows` vectors of a target without gaps. Its lanes are picked from one vector of each
// row, so no store overlaps another. `rows` is a constant, and the columns fill a vector.
PF_INLINE void interleave_vector(const char *source, size_t source_pitch, float *target, int rows,
                                 size_t columns, int which) {
    int32_t column_of[VEC_LANES];
    float row_of[VEC_LANES];
    PF_ROLLED
    for (int lane = 0; lane < VEC_LANES; lane++) {
        column_of[lane] = (which * VEC_LANES + lane) / rows;
        row_of[lane] = (float)((which * VEC_LANES + lane) % rows);
    }
    const vec_order order = vec_make_order(column_of);
    const vec row = vec_load(row_of);
    for (size_t next = 0; next < columns; next += VEC_LANES) {
        const size_t column = smaller(next, columns - VEC_LANES);
        vec mixed = vec_reorder(vec_load((const float *)source + column), order);
        PF_UNROLLED (i, rows - 1) {
            const vec x = vec_load((const float *)(source + (i + 1) * source_pitch) + column);
            mixed = vec_select(vec_less(vec_splat((float)i), row), vec_reorder(x, order), mixed);
        }
        vec_store(target + column * rows + (size_t)which * VEC_LANES, mixed);
    }
}

// Returns whether it applies. The work grows with the square of the rows, and the set-up needs some
// vectors to pay for it.
PF_INLINE bool interleave_vectors(const char *source, size_t source_pitch, char *target,
                                  size_t target_pitch, size_t rows, size_t columns) {
    if (rows < 2 || 2 * rows >= VEC_LANES || target_pitch != rows * sizeof(float) ||
        columns < (size_t)8 * VEC_LANES)
        return false;
    PF_UNROLLED (i, VEC_LANES / 2 - 2)
        for (int which = 0; rows == (size_t)i + 2 && which < i + 2; which++)
            interleave_vector(source, source_pitch, (float *)target, i + 2, columns, which);
    return true;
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
    if (interleave_vectors(source, source_pitch, target, target_pitch, rows, columns))
        return;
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
