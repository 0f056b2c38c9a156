// The matrix products between a fast algorithm's input and output transforms.
#include "kernels/multiply.h"
#include "kernels/store.h"
#include "methods/winograd/contract.h"

typedef struct {
    size_t rows[PF_TILE]; // from the first
    pf_address inputs, products;
    const word *weights;
    lookahead ahead;
    pf_extent fetching;
    size_t fetched;
} cursor;

// The transforms wait for memory and the products do not, so the products fetch for them.
PF_INLINE void fetch_some(const pf_product_job *job, cursor *at) {
    if (at->fetching.begin >= at->fetching.end) {
        if (at->fetched == job->fetch_count)
            return;
        at->fetching = job->fetch[at->fetched++];
    }
    const pf_address end = smaller(at->fetching.begin + job->fetch_size, at->fetching.end);
    PF_ROLLED
    for (; at->fetching.begin < end; at->fetching.begin += 64)
        __builtin_prefetch(floats_at(at->fetching.begin), 0, 2);
}

// Moves the cursor down a tile, and returns the end of the panel's weights.
PF_INLINE const word *product_tile(const pf_product_job *job, const pf_point *point, cursor *at,
                                   int rows, int vectors) {
    const int lines = PF_PRODUCT_PREFETCH_LINES(vectors);
    fetch_some(job, at);
    sum_vec sums[MAX_SUMS];
    PF_UNROLLED (i, rows * vectors)
        sums[i] = sum_zero();
    const word *weights = at->weights;
    const pf_depth_run *run = point->runs;
    do {
        weights = multiply(sums, rows, vectors, at->rows, at->inputs + run->offset, weights,
                           run->length, &at->ahead, lines, false);
    } while (++run != point->runs + point->count);
    PF_UNROLLED (row, rows) {
        PF_UNROLLED (v, vectors)
            sum_store(floats_at(at->products + v * VEC_BYTES), sums[row * vectors + v]);
        at->products += job->product_row;
    }
    at->inputs += rows * job->input_row;
    return weights;
}

PF_INLINE void product(const pf_product_job *given, int rows, int vectors) {
    const pf_product_job job = *given;
    const size_t first_output = job.panels[0].first_output;
    const size_t panel_size = (size_t)vectors * VEC_BYTES * job.points[0].runs[0].length;
    // The tiles of one panel share the fetching of the next, so that its latency is spread out.
    const size_t tiles = job.tall + job.short_tiles;
    cursor at = {.weights = job.weights};
    PF_UNROLLED (row, rows)
        at.rows[row] = row == 0 ? 0 : opaque(row * job.input_row);
    at.ahead.step = ((size_t)vectors * VEC_BYTES * PF_DEPTH_STEP + tiles - 1) / tiles;
    for (size_t p = 0; p < job.point_count; p++)
        for (const pf_panel *panel = job.panels; panel != job.panels + job.panel_count; panel++) {
            at.inputs = job.inputs + p * job.input_point + panel->input_offset;
            at.products = job.products + p * job.product_point +
                          (panel->first_output - first_output) * sizeof(word);
            at.ahead.next = (pf_address)at.weights + panel_size;
            const word *end = at.weights;
            for (size_t i = 0; i < job.tall; i++)
                end = product_tile(&job, &job.points[p], &at, rows, vectors);
            for (size_t i = 0; rows > 1 && i < job.short_tiles; i++)
                product_tile(&job, &job.points[p], &at, rows - 1, vectors);
            at.weights = end;
        }
}

#define DEFINE_HEIGHT(pixels, vectors, rows)                                                       \
    static void product_##rows##x##vectors(const pf_product_job *job) {                            \
        if ((rows) <= (pixels))                                                                    \
            product(job, rows, vectors);                                                           \
    }
#define DEFINE_TILE(pixels, vectors, cycles) PF_EACH_TILE_SIZE(DEFINE_HEIGHT, pixels, vectors)
PF_DENSE_TILES(DEFINE_TILE)

#define NAME_HEIGHT(pixels, vectors, rows) (rows) <= (pixels) ? product_##rows##x##vectors : NULL,
#define LIST_TILE(pixels, vectors, cycles)                                                         \
    {pixels, (vectors)*VEC_LANES, cycles, {PF_EACH_TILE_SIZE(NAME_HEIGHT, pixels, vectors)}},
const pf_product_kernel PF_NAME(products)[] = {PF_DENSE_TILES(LIST_TILE){0}};
