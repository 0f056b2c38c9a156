// The dense method's kernels that skip zeros.
#include "epilogue.h"
#include "methods/dense/contract.h"

enum { MOST_PIXELS = 5 };

static void masks_trial(trial *t, const void *subject) {
    (void)subject;
    static const float specials[] = {0, -0.0F, 0, NAN};
    const size_t pixels = draw(t, 1, MOST_PIXELS, MOST_PIXELS);
    const size_t depth =
        draw(t, t->table->lanes, (size_t)3 * PF_SPARSE_DEPTH, (size_t)4 * PF_SPARSE_DEPTH);
    const size_t blocks = round_up(depth, PF_SPARSE_DEPTH) / PF_SPARSE_DEPTH;
    const lattice rows = new_random_lattice(t, "input", F32, 1, pixels, depth);
    const pf_address masks = new_buffer(t, "masks", WRITABLE, blocks * pixels * sizeof(uint64_t));
    pf_address inputs[MOST_PIXELS];
    for (size_t p = 0; p < pixels; p++) {
        inputs[p] = row_at(rows, 0, p);
        for (size_t first = 0; first < blocks * PF_SPARSE_DEPTH; first += 8) {
            unsigned bits = 0;
            for (size_t k = first; k < first + 8 && k < depth; k++) {
                if (one_in(t, 2))
                    put(F32, inputs[p], k, specials[draw(t, 0, 3, 0)]);
                bits |= (unsigned)(get(F32, inputs[p], k) != 0) << (k - first);
            }
            // The sets that have these kernels are little-endian.
            const size_t mask = first / PF_SPARSE_DEPTH * pixels + p;
            expect(U8, masks + mask * sizeof(uint64_t), first % PF_SPARSE_DEPTH / 8, bits, 0);
        }
    }
    set_context_detail("%zu pixels, depth %zu", pixels, depth);
    t->bytes = pixels * depth * sizeof(float);
    CALL(t, &t->table->kernels->sparse->find_nonzeros, inputs, pixels, depth, (uint64_t *)masks);
}

static reference_sum sum_of_block(const pf_sparse_job *job, size_t width, size_t pixel,
                                  size_t channel, double start) {
    const pf_address panel = (pf_address)job->weights + channel / width * job->panel_size;
    reference_sum sum = {0};
    add_term(&sum, job->first == 0 ? get(F32, panel, channel % width) : start);
    for (size_t k = job->first; k < job->first + PF_SPARSE_DEPTH; k++)
        if (job->masks[pixel] >> (k - job->first) & 1)
            add_term(&sum, get(F32, job->inputs[pixel], k) *
                               get(F32, panel, (1 + k) * width + channel % width));
    return sum;
}

// The masks are random, so a kernel that read an input without a bit would be wrong.
static void block_trial(trial *t, const void *subject) {
    const pf_sparse_kernel *kernel = subject;
    const size_t width = (size_t)kernel->width;
    const size_t channels = width * (size_t)kernel->panels;
    pf_sparse_job job = {.pixels = draw(t, 1, MOST_PIXELS, MOST_PIXELS)};
    job.first = PF_SPARSE_DEPTH * draw(t, 0, 1, 0);
    job.channel = draw(t, 0, 30, 0);
    job.fetch_lines = draw(t, 0, 2, 0);
    const size_t count = draw(t, 1, PF_SPARSE_DEPTH, PF_SPARSE_DEPTH);
    job.panel_size = (1 + job.first + count) * width * sizeof(float);
    job.weights = (const char *)new_random(t, "weights", F32, (1 + job.first + count) * channels);
    const lattice rows = new_random_lattice(t, "input", F32, 1, job.pixels, job.first + count);
    const pf_address sums = new_buffer(t, "sums", WRITABLE, job.pixels * channels * sizeof(float));
    const pf_epilogue epilogue = draw_epilogue(t, ANY_EPILOGUE, job.channel + channels, 1);
    const output_tensors to = new_outputs(t, &epilogue, 1, job.pixels, channels);
    job.epilogue = one_in(t, 2) ? NULL : &epilogue;
    job.sums = (float *)sums;
    pf_address addresses[3][MOST_PIXELS];
    uint64_t masks[MOST_PIXELS];
    job.inputs = addresses[0];
    job.outputs = addresses[1];
    job.residuals = addresses[2];
    job.masks = masks;
    for (size_t p = 0; p < job.pixels; p++) {
        addresses[0][p] = row_at(rows, 0, p);
        addresses[1][p] = row_at(to.output, 0, p) - job.channel * sizeof(float);
        addresses[2][p] = row_at(to.residual, 0, p) - job.channel * sizeof(float);
        masks[p] = one_in(t, 6) ? 0 : rng_next(&t->random) >> (PF_SPARSE_DEPTH - count);
        put_random(t, F32, sums + p * channels * sizeof(float), channels);
        for (size_t c = 0; c < channels; c++) {
            const double carried = get(F32, sums, p * channels + c);
            const reference_sum sum = sum_of_block(&job, width, p, c, carried);
            if (job.epilogue == NULL) {
                expect(F32, sums, p * channels + c, sum.value, tolerance_of(sum));
                continue;
            }
            expect(F32, sums, p * channels + c, carried, 0);
            expect_finished(t, &epilogue, sum, job.channel + c, row_at(to.output, 0, p),
                            row_at(to.residual, 0, p), c);
        }
    }
    set_context_detail("%zu pixels, %zu inputs from %zu", job.pixels, count, job.first);
    t->multiply_adds = job.pixels * channels * count;
    CALL(t, &kernel->run, &job);
}

void try_sparse(const kernel_table *table) {
    const pf_sparse_kernels *sparse = table->kernels->sparse;
    if (sparse == NULL)
        return;
    try_entry(table, masks_trial, NULL, 40, "sparse/masks");
    for (const pf_sparse_kernel *kernel = sparse->tiles; kernel->panels != 0; kernel++)
        try_entry(table, block_trial, kernel, 40, "sparse/%dx%d", kernel->panels, kernel->width);
}
