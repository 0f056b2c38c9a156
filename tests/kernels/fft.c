// The FFT's transforms and products, against the definition of the discrete Fourier transform.
#include "buffers.h"
#include "methods/fft/contract.h"
#include "sum.h"

#define TURN 6.283185307179586

enum { MOST_SIZE = 1024, CHECKED_ITEMS = 12 };

static size_t reversed(size_t index, size_t size) {
    size_t result = 0;
    for (; size > 1; size /= 4, index /= 4)
        result = 4 * result + index % 4;
    return result;
}

// Of item `i` of a transform, in one lane.
static void expect_item(const trial *t, pf_address items, size_t size, size_t i, size_t lane,
                        bool is_inverse) {
    const size_t lanes = t->table->lanes;
    double re = 0;
    double im = 0;
    for (size_t j = 0; j < size; j++) {
        const size_t product = is_inverse ? i * reversed(j, size) : reversed(i, size) * j;
        const double angle = (is_inverse ? TURN : -TURN) * (double)(product % size) / (double)size;
        const double x = get(F32, items, 2 * j * lanes + lane);
        const double y = get(F32, items, (2 * j + 1) * lanes + lane);
        re += x * cos(angle) - y * sin(angle);
        im += x * sin(angle) + y * cos(angle);
    }
    // Each of the log2(size) levels adds a few roundings of the spectrum's usual size.
    const double tolerance = 4 * ROUNDING * log2((double)size) * sqrt((double)size);
    expect(F32, items, 2 * i * lanes + lane, re, tolerance);
    expect(F32, items, (2 * i + 1) * lanes + lane, im, tolerance);
}

static void transform_trial(trial *t, const void *subject) {
    const size_t size = t->is_timed ? MOST_SIZE : (size_t)4 << 2 * (t->round % 5);
    const size_t item = 2 * t->table->lanes;
    const pf_address twiddles = new_buffer(t, "twiddles", READ_ONLY, size / 4 * 6 * sizeof(float));
    for (size_t j = 0; j < size / 4 * 3; j++) {
        put(F32, twiddles, 2 * j, cos(TURN * (double)j / (double)size));
        put(F32, twiddles, 2 * j + 1, -sin(TURN * (double)j / (double)size));
    }
    const pf_address items = new_buffer(t, "items", WRITABLE, size * item * sizeof(float));
    put_random(t, F32, items, size * item);
    // Every result depends on every step, so a sample of them is enough.
    const size_t spacing = size / CHECKED_ITEMS | 1;
    const size_t first = draw(t, 0, spacing - 1, 0);
    for (size_t i = 0; i < size; i++) {
        for (size_t lane = 0; lane < item / 2 && i % spacing == first; lane++)
            expect_item(t, items, size, i, lane, subject == &t->table->kernels->fft->inverse);
        if (i % spacing != first)
            allow_writes(F32, items, i * item, (i + 1) * item);
    }
    set_context_detail("%zu items", size);
    t->bytes = size * item * sizeof(float);
    CALL(t, (const pf_fft_fn *)subject, (float *)items, size, (const float *)twiddles);
}

static void spectrum_trial(trial *t, const void *subject) {
    const size_t lanes = t->table->lanes;
    const size_t size = draw(t, 1, 8, 256);
    const pf_address items = new_random(t, "items", F32, 2 * size * lanes);
    const pf_address factors = new_random(t, "factors", F32, 2 * size);
    const pf_address sums = new_buffer(t, "sums", WRITABLE, 2 * size * lanes * sizeof(float));
    const bool adds = subject == &t->table->kernels->fft->multiply_add;
    put_random(t, F32, sums, adds ? 2 * size * lanes : 0);
    for (size_t i = 0; i < 2 * size * lanes; i++) {
        const size_t factor = i / lanes / 2 * 2;
        const bool is_real = i / lanes % 2 == 0;
        reference_sum sum = {0};
        add_term(&sum, adds ? get(F32, sums, i) : 0);
        add_term(&sum, get(F32, items, i) * get(F32, factors, factor));
        add_term(&sum, (is_real ? -get(F32, items, i + lanes) : get(F32, items, i - lanes)) *
                           get(F32, factors, factor + 1));
        expect(F32, sums, i, sum.value, tolerance_of(sum));
    }
    t->multiply_adds = 4 * size * lanes;
    CALL(t, (const pf_spectrum_fn *)subject, (float *)sums, (const float *)items,
         (const float *)factors, size);
}

void try_fft(const kernel_table *table) {
    const pf_fft_kernels *fft = table->kernels->fft;
    if (fft == NULL)
        return;
    try_entry(table, transform_trial, &fft->forward, 5, "fft/forward");
    try_entry(table, transform_trial, &fft->inverse, 5, "fft/inverse");
    try_entry(table, spectrum_trial, &fft->multiply, 10, "fft/multiply");
    try_entry(table, spectrum_trial, &fft->multiply_add, 10, "fft/multiply_add");
}
