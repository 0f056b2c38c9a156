// The kernels of a network's own nodes.
#include "buffers.h"
#include "network/kernels/contract.h"
#include "sum.h"

// Rows that go forwards, with a gap after each or none. Returns the first, and sets their step.
static pf_address new_pixels(trial *t, const char *name, access_mode mode, size_t pixels,
                             size_t channels, size_t *step) {
    *step = (channels + draw(t, 0, 1, 0) * 3) * sizeof(float);
    const pf_address first =
        new_buffer(t, name, mode, (pixels - 1) * *step + channels * sizeof(float));
    for (size_t p = 0; p < pixels && mode == READ_ONLY; p++)
        put_random(t, F32, first + p * *step, channels);
    return first;
}

static pf_operand draw_operand(trial *t, size_t pixels, size_t channels) {
    pf_operand operand = {.is_single = one_in(t, 3)};
    const bool is_repeated = one_in(t, 3);
    operand.first = new_pixels(t, "operand", READ_ONLY, is_repeated ? 1 : pixels,
                               operand.is_single ? 1 : channels, &operand.step);
    if (is_repeated)
        operand.step = 0;
    if (one_in(t, 5))
        put(F32, operand.first, 0, one_in(t, 2) ? NAN : -INFINITY);
    return operand;
}

static reference_sum combined(pf_arithmetic arithmetic, const double *x) {
    const double results[PF_ARITHMETICS] = {[PF_COPY] = x[0],
                                            [PF_ADD] = x[0] + x[1],
                                            [PF_SUBTRACT] = x[0] - x[1],
                                            [PF_MULTIPLY] = x[0] * x[1],
                                            [PF_DIVIDE] = x[0] / x[1],
                                            [PF_PRELU] = x[0] < 0 ? x[0] * x[1] : x[0],
                                            [PF_AFFINE] = x[0] * x[1]};
    reference_sum sum = {0};
    add_term(&sum, results[arithmetic]);
    if (arithmetic == PF_AFFINE)
        add_term(&sum, x[2]);
    return sum;
}

static const pf_network_kernels *kernels_of(const kernel_table *table) {
    return pf_network_kernels_of(table->kernels->isa);
}

static void expect_elementwise(const pf_elementwise_job *job, pf_arithmetic arithmetic,
                               size_t operands, size_t p, size_t c) {
    double x[3] = {0};
    for (size_t i = 0; i < operands; i++) {
        const pf_operand *operand = &job->operands[i];
        x[i] = get(F32, operand->first + p * operand->step, operand->is_single ? 0 : c);
    }
    const reference_sum sum = combined(arithmetic, x);
    const double clamped = isnan(sum.value) ? NAN : fmin(fmax(sum.value, job->min), job->max);
    const bool is_exact = arithmetic == PF_COPY || !isfinite(sum.value);
    expect(F32, job->output + p * job->output_step, c, clamped, is_exact ? 0 : tolerance_of(sum));
}

static void elementwise_trial(trial *t, const void *subject) {
    const pf_elementwise_fn *slot = subject;
    const pf_arithmetic arithmetic = (pf_arithmetic)(slot - kernels_of(t->table)->elementwise);
    const size_t operands = arithmetic == PF_COPY ? 1 : 2 + (arithmetic == PF_AFFINE);
    const bool clamps = one_in(t, 2);
    pf_elementwise_job job = {.min = clamps ? -0.5F : -INFINITY, .max = clamps ? 0.75F : INFINITY};
    job.pixels = draw(t, 1, 5, 16);
    job.channels = draw_length(t, 5 * t->table->lanes + 2, 64);
    job.output = new_pixels(t, "output", WRITABLE, job.pixels, job.channels, &job.output_step);
    for (size_t i = 0; i < operands; i++)
        job.operands[i] = draw_operand(t, job.pixels, job.channels);
    const bool is_in_place = one_in(t, 4);
    if (is_in_place) {
        job.operands[draw(t, 0, operands - 1, 0)] =
            (pf_operand){job.output, job.output_step, false};
        for (size_t p = 0; p < job.pixels; p++)
            put_random(t, F32, job.output + p * job.output_step, job.channels);
    }
    for (size_t p = 0; p < job.pixels; p++)
        for (size_t c = 0; c < job.channels; c++)
            expect_elementwise(&job, arithmetic, operands, p, c);
    set_context_detail("%zu pixels of %zu channels, in place %d", job.pixels, job.channels,
                       is_in_place);
    t->bytes = job.pixels * job.channels * sizeof(float);
    CALL(t, slot, &job);
}

static void moments_trial(trial *t, const void *subject) {
    pf_moments_job job = {0};
    job.pixels = draw(t, 1, 11, 64);
    job.channels = draw_length(t, 3 * t->table->lanes + 2, 64);
    const size_t padded = round_up(job.channels, t->table->lanes);
    job.input = new_pixels(t, "input", READ_ONLY, job.pixels, job.channels, &job.step);
    const pf_address pivots = new_random(t, "pivots", F32, padded);
    const pf_address totals[] = {new_buffer(t, "sums", WRITABLE, padded * sizeof(float)),
                                 new_buffer(t, "squares", WRITABLE, padded * sizeof(float))};
    for (size_t power = 0; power < 2; power++) {
        put_random(t, F32, totals[power], padded);
        allow_writes(F32, totals[power], job.channels, padded);
        for (size_t c = 0; c < job.channels; c++) {
            reference_sum sum = {0};
            add_term(&sum, get(F32, totals[power], c));
            for (size_t p = 0; p < job.pixels; p++) {
                const double difference =
                    get(F32, job.input + p * job.step, c) - get(F32, pivots, c);
                add_term(&sum, power ? difference * difference : difference);
            }
            expect(F32, totals[power], c, sum.value, tolerance_of(sum));
        }
    }
    job.pivots = (const float *)pivots;
    job.sums = (float *)totals[0];
    job.squares = (float *)totals[1];
    set_context_detail("%zu pixels of %zu channels", job.pixels, job.channels);
    t->bytes = job.pixels * job.channels * sizeof(float);
    CALL(t, (const pf_moments_fn *)subject, &job);
}

static void expect_resampled(const pf_resample_job *job, size_t p, size_t c) {
    const pf_neighbours *near = &job->neighbours[p];
    reference_sum sum = {0};
    for (size_t line = 0; line < job->line_count; line++)
        for (size_t side = 0; side < 2; side++)
            add_term(&sum, get(F32, job->lines[line] + near->offsets[side], c) *
                               job->weights[line] * near->weights[side]);
    if (job->line_count == 0)
        sum.value = get(F32, job->lines[0] + near->offsets[0], c);
    expect(F32, job->output + p * job->output_step, c, sum.value, tolerance_of(sum));
}

static void resample_trial(trial *t, const void *subject) {
    enum { MOST_PIXELS = 16, INPUTS = 3 };
    static const size_t line_counts[] = {0, 1, 2, PF_MOST_LINES};
    pf_resample_job job = {.line_count = line_counts[draw(t, 0, 3, 2)]};
    job.pixels = draw(t, 1, 5, MOST_PIXELS);
    job.channels = draw_length(t, 3 * t->table->lanes + 2, 64);
    for (size_t line = 0; line == 0 || line < job.line_count; line++) {
        job.lines[line] = new_random(t, "line", F32, INPUTS * job.channels);
        job.weights[line] = rng_float(&t->random, 0, 1);
    }
    pf_neighbours neighbours[MOST_PIXELS];
    for (size_t p = 0; p < job.pixels; p++)
        for (size_t side = 0; side < 2; side++) {
            neighbours[p].offsets[side] =
                draw(t, 0, INPUTS - 1, side) * job.channels * sizeof(float);
            neighbours[p].weights[side] = rng_float(&t->random, 0, 1);
        }
    job.neighbours = new_copy(t, "neighbours", neighbours, job.pixels * sizeof *neighbours);
    job.output = new_pixels(t, "output", WRITABLE, job.pixels, job.channels, &job.output_step);
    for (size_t p = 0; p < job.pixels; p++)
        for (size_t c = 0; c < job.channels; c++)
            expect_resampled(&job, p, c);
    set_context_detail("%zu pixels of %zu channels from %zu lines", job.pixels, job.channels,
                       job.line_count);
    t->bytes = job.pixels * job.channels * sizeof(float);
    CALL(t, (const pf_resample_fn *)subject, &job);
}

void try_network(const kernel_table *table) {
    static const char *const names[PF_ARITHMETICS] = {"copy",   "add",   "subtract", "multiply",
                                                      "divide", "prelu", "affine"};
    if (table->is_8bit)
        return;
    const pf_network_kernels *kernels = kernels_of(table);
    assert_int_equal(kernels->isa, table->kernels->isa);
    for (size_t i = 0; i < PF_ARITHMETICS; i++)
        try_entry(table, elementwise_trial, &kernels->elementwise[i], 60, "network/%s", names[i]);
    try_entry(table, moments_trial, &kernels->moments, 60, "network/moments");
    try_entry(table, resample_trial, &kernels->resample, 100, "network/resample");
}
