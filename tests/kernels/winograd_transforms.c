// Winograd's transforms, against matrices that are worked out from the points.
#include "epilogue.h"
#include "methods/winograd/contract.h"

enum { MOST_LINES = 8, ROUNDS = 6 };

typedef enum { GATHER, MERGE, INPUT, OUTPUT, OUTPUT_WITH_BIAS, SCATTER } transform_kind;

typedef struct {
    transform_kind kind;
    const pf_transform_fn *slot;
    size_t points, outputs;
} transform_entry;

typedef struct {
    double at[PF_MAX_POINTS][PF_MAX_POINTS];
} matrix;

// For every point but the last, which is infinity.
static double point_at(const trial *t, size_t points, size_t index) {
    const float *pairs = (t->table->is_8bit ? pf_integer_point_pairs : pf_point_pairs)[points];
    const size_t zeros = points % 2 == 0;
    if (index < zeros)
        return 0;
    const double a = pairs[(index - zeros) / 2];
    return (index - zeros) % 2 == 0 ? a : -a;
}

// A point's row holds the coefficients of the product of (x - q) over the other finite points q.
static matrix input_matrix(const trial *t, size_t points) {
    matrix m = {0};
    for (size_t p = 0; p < points; p++) {
        double *row = m.at[p];
        row[0] = 1;
        for (size_t q = 0; q + 1 < points; q++)
            for (size_t i = points; q != p && i-- > 0;)
                row[i] = (i > 0 ? row[i - 1] : 0) - point_at(t, points, q) * row[i];
    }
    return m;
}

// Row i holds the points' i-th powers. Only the last row has infinity.
static matrix output_matrix(const trial *t, size_t points, size_t outputs) {
    matrix m = {0};
    for (size_t i = 0; i < outputs; i++)
        for (size_t p = 0; p + 1 < points; p++)
            m.at[i][p] = i == 0 ? 1 : m.at[i - 1][p] * point_at(t, points, p);
    m.at[outputs - 1][points - 1] = t->table->is_8bit ? PF_INTEGER_INFINITY_WEIGHT(points) : 1;
    return m;
}

static reference_sum apply(const double *row, const double *items, size_t count) {
    reference_sum sum = {0};
    for (size_t i = 0; i < count; i++)
        add_term(&sum, row[i] * items[i]);
    return sum;
}

static pf_array array_of(lattice rows) {
    return (pf_array){rows.base, rows.outer_step, rows.inner_step};
}

typedef struct {
    pf_grid grid;
    pf_address at[MOST_LINES][PF_MAX_POINTS];
} test_grid;

// Some lines and items lie outside the tensor, and lead to `outside`. At least one pixel is inside.
static test_grid new_grid(trial *t, lattice tensor, pf_address outside, size_t line_count,
                          size_t item_count) {
    pf_coordinate lines[MOST_LINES];
    pf_coordinate items[PF_MAX_POINTS];
    for (size_t l = 0; l < line_count; l++)
        lines[l] =
            (pf_coordinate){row_at(tensor, l, 0) - outside, l > 0 && one_in(t, 4) ? 0 : SIZE_MAX};
    // Every coefficient counts in the first round.
    const size_t kept = draw(t, 0, item_count - 1, 0);
    for (size_t i = 0; i < item_count; i++)
        items[i] = (pf_coordinate){i * tensor.inner_step,
                                   t->round > 0 && i != kept && one_in(t, 4) ? 0 : SIZE_MAX};
    test_grid result = {.grid.base = outside};
    result.grid.lines = new_copy(t, "grid's lines", lines, line_count * sizeof *lines);
    result.grid.items = new_copy(t, "grid's items", items, item_count * sizeof *items);
    for (size_t l = 0; l < line_count; l++)
        for (size_t i = 0; i < item_count; i++)
            result.at[l][i] = lines[l].mask && items[i].mask ? row_at(tensor, l, i) : outside;
    return result;
}

// Fills in where a job reads, and notes each piece's addresses in `from`.
static void add_sources(trial *t, const transform_entry *entry, pf_transform_job *job,
                        number_type type, size_t padded, test_grid *from) {
    if (entry->kind == INPUT) {
        const lattice rows =
            new_random_lattice(t, "input", type, job->lines, entry->points, padded);
        job->from = array_of(rows);
        for (size_t l = 0; l < job->lines; l++)
            for (size_t i = 0; i < entry->points; i++)
                from->at[l][i] = row_at(rows, l, i);
        return;
    }
    const pf_address fill = new_random(t, "fill row", type, job->channels);
    pf_grid grids[PF_MAX_MERGED];
    for (size_t piece = 0; piece < job->piece_count; piece++) {
        const lattice tensor =
            new_random_lattice(t, "input", type, job->lines, entry->points, job->channels);
        from[piece] = new_grid(t, tensor, fill, job->lines, entry->points);
        grids[piece] = from[piece].grid;
    }
    if (entry->kind == MERGE)
        job->pieces = new_copy(t, "pieces", grids, job->piece_count * sizeof *grids);
    else
        job->tensor = from->grid;
}

static void input_trial(trial *t, const void *subject) {
    const transform_entry *entry = subject;
    const size_t points = entry->points;
    const size_t lanes = (size_t)t->table->kernels->operand_lanes;
    const pf_epilogue epilogue = {.quant.flip = t->table->is_8bit && one_in(t, 2) ? 0x80 : 0};
    pf_transform_job job = {.epilogue = &epilogue, .piece_count = 1};
    job.lines = draw(t, 1, 3, MOST_LINES);
    if (entry->kind == MERGE)
        job.piece_count = draw(t, 2, lanes < PF_MAX_MERGED ? lanes : PF_MAX_MERGED, 2);
    job.channels = entry->kind == MERGE ? draw(t, 1, lanes / job.piece_count, lanes / 2)
                                        : draw(t, 1, 3 * lanes, 32);
    const size_t used = job.piece_count * job.channels;
    const size_t padded = round_up(used, lanes);
    const number_type to_type = t->table->is_8bit ? S16 : F32;
    const number_type from_type = entry->kind == INPUT ? to_type : tensor_type(t, &epilogue);
    const double to_signed = from_type == U8 ? -128 : 0;
    test_grid from[PF_MAX_MERGED] = {0};
    add_sources(t, entry, &job, from_type, padded, from);
    const lattice to = new_lattice(t, "output", WRITABLE, to_type, job.lines, points, padded);
    job.to = array_of(to);

    const matrix m = input_matrix(t, points);
    for (size_t l = 0; l < job.lines; l++) {
        for (size_t c = 0; c < used; c++) {
            double items[PF_MAX_POINTS];
            for (size_t i = 0; i < points; i++)
                items[i] =
                    get(from_type, from[c / job.channels].at[l][i], c % job.channels) + to_signed;
            for (size_t p = 0; p < points; p++) {
                const reference_sum sum = apply(m.at[p], items, points);
                expect(to_type, row_at(to, l, p), c, sum.value,
                       to_type == F32 ? tolerance_of(sum) : 0);
            }
        }
        for (size_t p = 0; p < points; p++)
            allow_writes(to_type, row_at(to, l, p), used, padded);
    }
    set_context_detail("%zu lines, %zu pieces of %zu channels", job.lines, job.piece_count,
                       job.channels);
    t->bytes = job.lines * points * used * size_of(from_type);
    CALL(t, entry->slot, &job);
}

// Small enough that no output passes 2^31 once it is shifted left by the most.
enum { LARGEST_PRODUCT = 1 << 16, MOST_SHIFT = 6 };

// On the last axis, 8-bit products are multiples of a constant. Returns that, or else 1.
static double add_products(trial *t, const transform_entry *entry, pf_transform_job *job,
                           size_t padded) {
    const lattice rows =
        new_random_lattice(t, "products", sum_type(t), job->lines, entry->points, padded);
    job->from = array_of(rows);
    if (!t->table->is_8bit || entry->kind == OUTPUT)
        return 1;
    const uint32_t odd = 2 * (uint32_t)draw(t, 0, 200, 4) + 1;
    job->shift = (int)draw(t, 0, MOST_SHIFT, 2);
    // Each turn of Newton's method doubles the bits that are right, from three.
    job->inverse = odd;
    for (int i = 0; i < 4; i++)
        job->inverse *= 2 - odd * job->inverse;
    const double constant = ldexp(odd, job->shift);
    for (size_t i = 0; i < job->lines * entry->points; i++)
        for (size_t c = 0; c < padded; c++)
            put(S32, row_at(rows, i / entry->points, i % entry->points), c,
                constant * (double)rng_between(&t->random, -LARGEST_PRODUCT, LARGEST_PRODUCT));
    return constant;
}

static void expect_line(trial *t, const transform_entry *entry, const pf_transform_job *job,
                        double constant, size_t line, const pf_address *outputs) {
    const number_type type = sum_type(t);
    const matrix m = output_matrix(t, entry->points, entry->outputs);
    for (size_t c = 0; c < job->channels; c++) {
        double items[PF_MAX_POINTS];
        for (size_t p = 0; p < entry->points; p++)
            items[p] = get(type, job->from.base + line * job->from.line + p * job->from.item, c) /
                       constant;
        for (size_t i = 0; i < entry->outputs; i++) {
            reference_sum sum = apply(m.at[i], items, entry->points);
            if (entry->kind != OUTPUT)
                add_term(&sum, get(type, (pf_address)job->bias, c));
            if (entry->kind != SCATTER)
                expect(type, outputs[i], c, sum.value, type == F32 ? tolerance_of(sum) : 0);
            else if (outputs[i] != job->tensor.base)
                expect_finished(t, job->epilogue, sum, job->channel + c, outputs[i], 0, c);
        }
    }
}

static void output_trial(trial *t, const void *subject) {
    const transform_entry *entry = subject;
    const size_t lanes = t->table->lanes;
    pf_transform_job job = {.lines = draw(t, 1, 3, MOST_LINES)};
    job.channel = draw(t, 0, 9, 0);
    // Only the arrays are padded, so the tensor takes whole vectors.
    job.channels = round_up(draw(t, 1, 3 * lanes, 32), entry->kind == SCATTER ? lanes : 1);
    const size_t padded = round_up(job.channels, lanes);
    const pf_epilogue epilogue =
        draw_epilogue(t, CLAMP_ONLY, job.channel + job.channels, 4.0 * LARGEST_PRODUCT);
    job.epilogue = &epilogue;
    const double constant = add_products(t, entry, &job, padded);
    if (entry->kind != OUTPUT) {
        const pf_address bias = new_random(t, "bias", sum_type(t), padded);
        for (size_t c = 0; t->table->is_8bit && c < padded; c++)
            put(S32, bias, c, fmod(get(S32, bias, c), LARGEST_PRODUCT));
        job.bias = (const void *)bias;
    }
    const number_type type = entry->kind == SCATTER ? tensor_type(t, &epilogue) : sum_type(t);
    const lattice rows =
        new_lattice(t, "output", WRITABLE, type, job.lines, entry->outputs, padded);
    test_grid to = {0};
    if (entry->kind == SCATTER) {
        const pf_address sink = new_buffer(t, "sink", WRITABLE, padded * size_of(type));
        allow_writes(type, sink, 0, padded);
        to = new_grid(t, rows, sink, job.lines, entry->outputs);
        job.tensor = to.grid;
    } else {
        job.to = array_of(rows);
    }
    for (size_t l = 0; l < job.lines; l++) {
        for (size_t i = 0; entry->kind != SCATTER && i < entry->outputs; i++) {
            to.at[l][i] = row_at(rows, l, i);
            allow_writes(type, to.at[l][i], job.channels, padded);
        }
        expect_line(t, entry, &job, constant, l, to.at[l]);
    }
    set_context_detail("%zu lines of %zu channels", job.lines, job.channels);
    t->bytes = job.lines * entry->points * job.channels * PF_WORD_SIZE;
    CALL(t, entry->slot, &job);
}

static void try_transform(const kernel_table *table, transform_entry entry) {
    static const char *const names[] = {"gather",           "merge",  "input", "output",
                                        "output_with_bias", "scatter"};
    if (entry.kind <= INPUT)
        try_entry(table, input_trial, &entry, 3 * (size_t)ROUNDS, "winograd/%s/%zu",
                  names[entry.kind], entry.points);
    else
        try_entry(table, output_trial, &entry, ROUNDS, "winograd/%s/%zuto%zu", names[entry.kind],
                  entry.points, entry.outputs);
}

void try_winograd_transforms(const kernel_table *table) {
    const pf_winograd_kernels *k = table->kernels->winograd;
    if (k == NULL)
        return;
    const size_t most = table->is_8bit ? PF_MAX_INTEGER_POINTS : PF_MAX_POINTS;
    for (size_t n = PF_MIN_POINTS; n <= most; n++) {
        try_transform(table, (transform_entry){GATHER, &k->gather[n], n, 0});
        if (k->merge[PF_MIN_POINTS] != NULL)
            try_transform(table, (transform_entry){MERGE, &k->merge[n], n, 0});
        try_transform(table, (transform_entry){INPUT, &k->input[n], n, 0});
        for (size_t m = 2; m < n && m <= PF_MAX_OUTPUTS; m++) {
            try_transform(table, (transform_entry){OUTPUT, &k->output[n][m], n, m});
            try_transform(table,
                          (transform_entry){OUTPUT_WITH_BIAS, &k->output_with_bias[n][m], n, m});
            try_transform(table, (transform_entry){SCATTER, &k->scatter[n][m], n, m});
        }
    }
}
