// What Winograd's method asks of its kernels.
#ifndef PF_METHODS_WINOGRAD_CONTRACT_H
#define PF_METHODS_WINOGRAD_CONTRACT_H

#include "kernels/contract.h"

// ---- Matrix products ----

// Adjacent words in a row of transformed input.
typedef struct {
    size_t offset;
    size_t length; // in words
} pf_depth_run;

// The runs that count at one point of a fast algorithm.
typedef struct {
    const pf_depth_run *runs;
    size_t count;
} pf_point;

// Memory that the next stage will touch.
typedef struct {
    pf_address begin, end;
} pf_extent;

// At each point: products[row][panel] = inputs[row][runs] * weights, with no epilogue. The
// weights are read once from start to end, by point, panel and run. Rows go in `tall` tiles of
// the kernel's height, then in `short_tiles` of one row less.
typedef struct {
    const pf_point *points;
    const pf_panel *panels;
    size_t point_count, panel_count, tall, short_tiles;
    const void *weights;
    pf_address inputs, products;
    size_t input_row, input_point, product_row, product_point; // steps
    const pf_extent *fetch; // to prefetch meanwhile, `fetch_size` bytes for each tile
    size_t fetch_count, fetch_size;
} pf_product_job;

typedef void (*pf_product_fn)(const pf_product_job *job);

typedef struct {
    int pixels, width;          // of a tile: rows of the product, and output channels
    float cycles;               // modelled, for one word of the depth in a whole tile
    pf_product_fn run[PF_TILE]; // by rows in the tile, less one
} pf_product_kernel;

// ---- Transforms, along one axis ----

// The points are 0 if their count is even, then pairs +a and -a, then infinity.
#define PF_MIN_POINTS 3
#define PF_MAX_POINTS 10
#define PF_MAX_PAIRS 4
#define PF_MAX_OUTPUTS 8

// Each a, by count of points: those that a search found to amplify rounding errors least, among
// fractions short enough for the transforms' coefficients to be exact or nearly so.
static const float pf_point_pairs[PF_MAX_POINTS + 1][PF_MAX_PAIRS] = {
    [3] = {1},
    [4] = {1},
    [5] = {0.4375F, 1.25F},
    [6] = {0.6875F, 1.5F},
    [7] = {0.375F, 1, 1.875F},
    [8] = {0.5625F, 1, 1.75F},
    [9] = {0.25F, 0.6875F, 1.125F, 2},
    [10] = {0.4375F, 0.8125F, 1.25F, 2.25F},
};

// In 8 bits the points are integers, so that everything is exact. With two pairs, the output
// transform weights infinity by 4, which keeps the transformed weights within 16 bits.
#define PF_MAX_INTEGER_POINTS 6
static const float pf_integer_point_pairs[PF_MAX_POINTS + 1][PF_MAX_PAIRS] = {
    [3] = {1}, [4] = {1}, [5] = {1, 2}, [6] = {1, 2}};
#define PF_INTEGER_INFINITY_WEIGHT(points) ((points) > 4 ? 4 : 1)

// One coordinate of an address. The mask is 0 outside the tensor and all ones inside.
typedef struct {
    size_t offset, mask;
} pf_coordinate;

// Item i of line l is at base + ((lines[l].offset + items[i].offset) & both masks), so a
// coordinate outside the tensor leads to `base`: the fill row, or a sink for outputs that do not
// exist.
typedef struct {
    pf_address base;
    const pf_coordinate *lines, *items;
} pf_grid;

static inline pf_address pf_grid_address(const pf_grid *grid, size_t line, size_t item) {
    return grid->base + ((grid->lines[line].offset + grid->items[item].offset) &
                         grid->lines[line].mask & grid->items[item].mask);
}

#define PF_MAX_MERGED 6 // grids in one vector

// Item i of line l is at base + l * line + i * item.
typedef struct {
    pf_address base;
    size_t line, item;
} pf_array;

// Transforms lines of items. Arrays are padded to whole vectors of channels.
typedef struct {
    pf_array from, to;
    pf_grid tensor;        // takes the place of `from` when gathering, and of `to` when scattering
    const pf_grid *pieces; // take it when merging: each has `channels` lanes of a single vector
    size_t piece_count, lines, channels;
    // The last axis adds the bias, and takes whole vectors of channels.
    const void *bias;
    const pf_epilogue *epilogue;
    size_t channel; // the first
    // 8-bit sums come out times a constant: this inverts its odd part, and a shift the rest.
    uint32_t inverse;
    int shift;
} pf_transform_job;

typedef void (*pf_transform_fn)(const pf_transform_job *job);

typedef struct pf_winograd_kernels {
    const pf_product_kernel *products; // the list ends with an entry of no pixels
    pf_transform_fn gather[PF_MAX_POINTS + 1], input[PF_MAX_POINTS + 1]; // by points
    pf_transform_fn merge[PF_MAX_POINTS + 1]; // NULL without masked loads
    // And by outputs. The last axis gets its bias and goes to an array, for `finish`, or else
    // clamped or requantised and scattered to the tensor.
    pf_transform_fn output[PF_MAX_POINTS + 1][PF_MAX_OUTPUTS + 1];
    pf_transform_fn output_with_bias[PF_MAX_POINTS + 1][PF_MAX_OUTPUTS + 1];
    pf_transform_fn scatter[PF_MAX_POINTS + 1][PF_MAX_OUTPUTS + 1];
} pf_winograd_kernels;

#endif
