// The tiles of the planar method.
#include "epilogue.h"
#include "methods/planar/contract.h"

enum { MOST_DEPTH = 1100, PLANE = 40 };

// In 8 bits the floats are whole, and now and then so large that a float could not hold their sum.
static void put_factors(trial *t, pf_address first, size_t count, int largest, bool are_extreme) {
    put_random(t, F32, first, count);
    for (size_t i = 0; i < count && t->table->is_8bit; i++)
        put(F32, first, i,
            are_extreme ? largest - (get(F32, first, i) > 0) : round(get(F32, first, i) * largest));
}

static void planes_trial(trial *t, const void *subject) {
    const size_t outputs = *(const size_t *)subject;
    const pf_planar_kernels *planar = t->table->kernels->planar;
    const size_t tile = (size_t)planar->vectors[outputs - 1] * t->table->lanes;
    const bool is_extreme = one_in(t, 12);
    pf_planar_job job = {.depth = is_extreme ? MOST_DEPTH : draw(t, 1, 12, 25)};
    job.length = draw(t, 1, is_extreme ? tile : 2 * tile, 4 * tile);
    const size_t length = round_up(job.length, tile);
    job.input = new_buffer(t, "planes", READ_ONLY, (PLANE + length) * sizeof(float));
    put_factors(t, job.input, PLANE + length, 255, is_extreme);
    size_t offsets[MOST_DEPTH];
    for (size_t k = 0; k < job.depth; k++)
        offsets[k] = draw(t, 0, PLANE, k) * sizeof(float);
    job.offsets = new_copy(t, "offsets", offsets, job.depth * sizeof *offsets);
    const pf_address packed =
        new_buffer(t, "weights", READ_ONLY, (1 + job.depth) * outputs * sizeof(float));
    put_factors(t, packed, (1 + job.depth) * outputs, 127, is_extreme);
    job.packed = (const float *)packed;
    const lattice sums = new_lattice(t, "sums", WRITABLE, sum_type(t), 1, outputs, length);
    job.sums = sums.base;
    job.sums_pitch = sums.inner_step;
    for (size_t o = 0; o < outputs; o++) {
        put(sum_type(t), packed, o, get(F32, packed, o));
        for (size_t i = 0; i < job.length; i++) {
            reference_sum sum = {0};
            add_term(&sum, get(sum_type(t), packed, o));
            for (size_t k = 0; k < job.depth; k++)
                add_term(&sum, get(F32, packed, (1 + k) * outputs + o) *
                                   get(F32, job.input + offsets[k], i));
            expect(sum_type(t), row_at(sums, 0, o), i, sum.value,
                   t->table->is_8bit ? 0 : tolerance_of(sum));
        }
        allow_writes(sum_type(t), row_at(sums, 0, o), job.length, length);
    }
    set_context_detail("%zu pixels, depth %zu", job.length, job.depth);
    t->multiply_adds = outputs * job.length * job.depth;
    CALL(t, &planar->run[outputs - 1], &job);
}

void try_planar(const kernel_table *table) {
    for (size_t outputs = 1; outputs <= PF_PLANAR_OUTPUTS && table->kernels->planar != NULL;
         outputs++)
        try_entry(table, planes_trial, &outputs, 40, "planar/%zu", outputs);
}
