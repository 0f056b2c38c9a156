// 8-bit depthwise convolution by dot products, each of four taps down a column.
#include "kernels/store.h"
#include "methods/depthwise_dot/contract.h"

#define SLAB_SIZE (PF_SLAB_VECTORS * VEC_BYTES)

// One group of every column. `count` rows exist, and the rest meet only weights of 0.
PF_INLINE void stage_group(const pf_slab_job *job, const size_t *rows, size_t count,
                           pf_address to) {
    pf_address firsts[PF_GROUP_ROWS];
    size_t masks[PF_GROUP_ROWS];
    PF_UNROLLED (e, PF_GROUP_ROWS) {
        const bool is_read = (size_t)e < count && rows[e] != PF_PADDING;
        firsts[e] = is_read ? job->origin.input + rows[e] : job->fill;
        masks[e] = is_read ? SIZE_MAX : 0;
    }
    const u8vec flip = u8vec_splat(job->flip);
    const pf_address fill = job->fill;
    const size_t step = job->groups * SLAB_SIZE;
    const size_t *const end = job->columns + job->column_count;
    PF_ROLLED
    for (const size_t *column = job->columns; column != end; column++, to += step) {
        u8vec x[PF_GROUP_ROWS];
        if (__builtin_expect(*column == PF_PADDING, 0)) {
            PF_UNROLLED (e, PF_GROUP_ROWS)
                x[e] = (u8vec)(u8vec_load((const void *)fill, U8VEC_LANES) ^ flip);
        } else {
            PF_UNROLLED (e, PF_GROUP_ROWS)
                x[e] = (u8vec)(u8vec_load((const void *)(firsts[e] + (*column & masks[e])),
                                          U8VEC_LANES) ^
                               flip);
            u8vec_interleave(x);
        }
        PF_UNROLLED (v, PF_SLAB_VECTORS)
            i32vec_store((void *)(to + v * VEC_BYTES), (i32vec)x[v]);
    }
}

PF_NOINLINE void stage(const pf_slab_job *job, const size_t *rows, size_t count) {
    for (size_t group = 0; group < job->groups; group++)
        stage_group(job, rows + group * PF_GROUP_ROWS, count - group * PF_GROUP_ROWS,
                    job->staged + group * SLAB_SIZE);
}

// Where a window's words are in the staged columns.
typedef struct {
    const i32vec *weights;
    const size_t *offsets, *end;
    size_t weight_step; // in vectors
} window_words;

PF_INLINE void add_up(sum_vec *sums, window_words window, pf_address first, int lines) {
    PF_UNROLLED (i, lines * PF_SLAB_VECTORS)
        sums[i] = sum_load(window.weights + i % PF_SLAB_VECTORS);
    const i32vec *weights = window.weights + PF_SLAB_VECTORS;
    const size_t *offset = window.offsets;
    do {
        const pf_address words = opaque(first + *offset);
        PF_UNROLLED (v, PF_SLAB_VECTORS) {
            const sum_vec x = sum_load((const void *)(words + v * VEC_BYTES));
            PF_UNROLLED (line, lines) {
                const int i = line * PF_SLAB_VECTORS + v;
                sums[i] = i32vec_dot_from(sums[i], x, weights + i);
            }
        }
        weights += window.weight_step;
    } while (++offset != window.end);
}

// `values` is [lines][channels], and has a vector's room after it.
PF_NOINLINE void store_from_memory(const pf_slab_job *job, const word *values, size_t y, size_t x,
                                   size_t lines) {
    const size_t skipped = job->overlap * output_size(job->epilogue);
    pf_targets to;
    for (size_t line = 0; line < lines; line++) {
        to.output[line] = job->origin.output + (y + line) * job->down.output;
        to.residual[line] = job->origin.residual + (y + line) * job->down.residual;
    }
    finish_from_memory(job->epilogue, values + job->overlap, U8VEC_LANES,
                       (store_window){&to, x * job->along.output + skipped,
                                      x * job->along.residual + skipped, lines,
                                      job->channel + job->overlap, U8VEC_LANES - job->overlap});
}

// `lines` and `is_plain` are constants.
PF_INLINE void convolve_lines(const pf_slab_job *job, size_t y, int lines, bool is_plain) {
    const window_words window = {(const i32vec *)job->weights, job->offsets,
                                 job->offsets + job->taps_across * job->groups,
                                 job->packed_lines * PF_SLAB_VECTORS};
    // Copies stay in registers, which the stores might otherwise be thought to change.
    const pf_epilogue epilogue = *job->epilogue;
    float multipliers[U8VEC_LANES];
    if (is_plain)
        memcpy(multipliers, epilogue.quant.multipliers + job->channel, sizeof multipliers);
    const size_t step = job->column_advance * job->groups * SLAB_SIZE;
    const pf_steps along = job->along;
    const pf_steps down = job->down;
    pf_address output = job->origin.output + y * down.output;
    pf_address first = job->staged;
    const size_t width = job->width;
    for (size_t x = 0; x < width; x++, first += step, output += along.output) {
        sum_vec sums[2 * PF_SLAB_VECTORS];
        add_up(sums, window, first, lines);
        if (is_plain) {
            PF_UNROLLED (line, lines) {
                vec steps[PF_SLAB_VECTORS];
                PF_UNROLLED (v, PF_SLAB_VECTORS)
                    steps[v] = in_steps(sums[line * PF_SLAB_VECTORS + v],
                                        multipliers + (size_t)v * VEC_LANES);
                store_codes(&epilogue, steps, 4, 4,
                            (const pf_address[4]){output + line * down.output});
            }
            continue;
        }
        word values[(2 * PF_SLAB_VECTORS + 1) * VEC_LANES];
        PF_UNROLLED (i, lines * PF_SLAB_VECTORS)
            sum_store(values + (size_t)i * VEC_LANES, sums[i]);
        store_from_memory(job, values, y, x, (size_t)lines);
    }
}

PF_INLINE void convolve(const pf_slab_job *job, bool is_plain) {
    for (size_t y = 0, lines = 0; y < job->height; y += lines) {
        lines = smaller(job->packed_lines, job->height - y);
        stage(job, job->rows + y * job->row_advance, job->taps_down + lines - 1);
        if (lines == 2)
            convolve_lines(job, y, 2, is_plain);
        else
            convolve_lines(job, y, 1, is_plain);
    }
}

static void slab(const pf_slab_job *job) {
    if (fits_in_registers(job->epilogue))
        convolve(job, true);
    else
        convolve(job, false);
}

const pf_depthwise_dot_kernels PF_NAME(depthwise_dot) = {slab};
