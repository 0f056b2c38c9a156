// Sizes the boxes and their planes, and models what they cost.
#include "methods/planar/planar.h"

enum { LEAST_PIXELS = 96, MOST_PIXELS = 6144, STAGE_SHARE = 8, SLAB_CHANNELS = 16 };
enum { MOST_STAGED_BYTES = 128 * 1024 };

// The longest tile of any panel, by which the kernels may overrun a line.
static int64_t overrun(const pf_sublayer *layer) {
    return (int64_t)layer->kernels->planar->vectors[0] * layer->kernels->lanes;
}

// The taps of one phase share a plane, unless they are so far apart that its halo costs more.
// `halo_cost` is that of a place in the halo, as a multiple of staging it.
static pf_plane_axis make_axis(const pf_sublayer *layer, int a, int64_t outputs, double halo_cost) {
    const int64_t kernel = layer->kernel[a];
    const int64_t common = pf_gcd(layer->stride[a], layer->dilation[a]);
    const int64_t planes = pf_min(layer->stride[a] / common, kernel);
    const int64_t shift = layer->dilation[a] / common;
    const int64_t halo = (kernel - 1) / planes * shift;
    if ((double)halo * halo_cost * (double)planes < (double)((kernel - planes) * outputs))
        return (pf_plane_axis){outputs, planes, shift, outputs + halo};
    return (pf_plane_axis){outputs, kernel, 0, outputs};
}

// In floats. Planes shorter than a cache line are not padded.
static int64_t plane_pitch(int64_t floats) {
    const int64_t bytes = pf_size_mul(floats, PF_WORD_SIZE);
    return bytes <= PF_CACHE_LINE ? floats : pf_odd_lines(bytes) / PF_WORD_SIZE;
}

static int64_t line_length(const pf_planar_blocking *blocking) {
    const pf_plane_axis *x = &blocking->axes[PF_X];
    return (blocking->axes[PF_Y].outputs - 1) * x->length + x->outputs;
}

// Returns the bytes that a box keeps in the cache.
static int64_t size_box(const pf_sublayer *layer, const int64_t outputs[PF_AXES], int64_t pixels,
                        pf_planar_blocking *blocking) {
    pf_plane_axis *axes = blocking->axes;
    const int64_t widest =
        layer->kernel[PF_Y] > 1 ? pf_max(pixels / pf_min(outputs[PF_Y], 8), 32) : pixels;
    const int64_t width = pf_even_piece(outputs[PF_X], widest, 1);
    const int64_t height = pf_even_piece(outputs[PF_Y], pixels / width, 1);
    // Between the rows of a box, the halo is multiplied too.
    const double products = (double)layer->taps * (double)layer->group_outputs /
                            (double)(layer->stride[PF_Y] * layer->stride[PF_X]);
    axes[PF_BATCH] = make_axis(layer, PF_BATCH, 1, 1);
    axes[PF_Z] = make_axis(layer, PF_Z, 1, INFINITY);
    axes[PF_Y] = make_axis(layer, PF_Y, height, 1);
    axes[PF_X] = make_axis(layer, PF_X, width, height > 1 ? fmin(1 + products / 8, 3) : 1);
    blocking->plane_size = plane_pitch(pf_size_mul(axes[PF_Y].length, axes[PF_X].length));
    blocking->sums_size = plane_pitch(line_length(blocking) + overrun(layer));
    // The last planes hold the interleaved pixels.
    const int64_t planes = pf_size_mul(pf_planes_of_channel(blocking), layer->group_inputs) +
                           pf_max(layer->group_inputs, layer->group_outputs);
    return pf_size_mul(pf_size_add(pf_size_mul(planes, blocking->plane_size),
                                   pf_size_mul(layer->group_outputs, blocking->sums_size)),
                       blocking->groups * PF_WORD_SIZE);
}

static pf_planar_blocking block(const pf_sublayer *layer, const int64_t outputs[PF_AXES]) {
    const int64_t narrower = pf_min(layer->group_inputs, layer->group_outputs);
    const int64_t slab = pf_max(pf_ceil_div(SLAB_CHANNELS, narrower), 1);
    const int64_t groups = layer->desc->groups;
    pf_planar_blocking blocking = {.groups = groups < 2 * slab ? groups : slab};
    const int64_t budget = pf_min(pf_cache_share(layer, STAGE_SHARE), MOST_STAGED_BYTES);
    const int64_t channels = blocking.groups * (layer->group_inputs + layer->group_outputs);
    int64_t pixels = pf_clamp(budget / PF_WORD_SIZE / channels, LEAST_PIXELS, MOST_PIXELS);
    while (size_box(layer, outputs, pixels, &blocking) > 7 * budget / 4 && pixels > LEAST_PIXELS)
        pixels = pf_max(pixels / 2, LEAST_PIXELS);
    return blocking;
}

// For one row of a plane, of some channels.
static double staging_cycles(const pf_sublayer *layer, int64_t channels, int64_t length) {
    const double lanes = layer->kernels->lanes;
    const double bytes = layer->type->is_quantised ? 1.5 : 1;
    if (channels >= PF_LEAST_TRANSPOSED)
        return 110 + (ceil((double)channels / lanes) * 4.5 +
                      ((double)channels < lanes ? (double)channels : 1)) *
                         lanes * ceil((double)length / lanes);
    const bool takes_vectors = layer->desc->in_channels * layer->stride[PF_X] <= 2;
    return (double)channels * (70 + (double)length * bytes * (takes_vectors ? 2 / lanes : 1.2));
}

static double product_cycles(const pf_sublayer *layer, int64_t length) {
    double cycles = 0;
    for (int64_t first = 0, width = 0; first < layer->group_outputs; first += width) {
        width = pf_planar_panel(layer, first);
        const int64_t vectors = layer->kernels->planar->vectors[width - 1];
        const double sums = (double)(width * vectors);
        // A lone channel has a load for each product, and most of those are not aligned.
        const double tap = sums * (width == 1 ? 0.85 : 0.55);
        cycles += 20 + (double)pf_ceil_div(length, vectors * layer->kernels->lanes) *
                           ((double)pf_planar_depth(layer) * tap + 10 +
                            sums * (layer->type->is_quantised ? 3 : 1));
    }
    return cycles;
}

static double storing_cycles(const pf_sublayer *layer, int64_t channels, int64_t length) {
    const double lanes = layer->kernels->lanes;
    const double transpose = channels == 1                    ? 0
                             : channels < PF_LEAST_TRANSPOSED ? 1.2 * (double)channels
                                                              : ceil((double)channels / lanes) * 4;
    const double gaps = layer->desc->kind == PADFUSE_DECONV ? 1.5 : 0;
    return 80 + (double)length * (transpose + gaps + (double)channels * 2.5 / lanes);
}

double pf_planar_cycles(const pf_sublayer *layer, const pf_forecast *forecast) {
    const pf_planar_blocking blocking = block(layer, forecast->outputs);
    const pf_plane_axis *x = &blocking.axes[PF_X];
    const pf_plane_axis *y = &blocking.axes[PF_Y];
    double boxes = (double)layer->desc->groups / (double)blocking.groups;
    for (int a = 0; a < PF_AXES; a++)
        boxes *= (double)pf_ceil_div(forecast->outputs[a], blocking.axes[a].outputs);
    const double box =
        (double)pf_planes_of_channel(&blocking) * (double)y->length *
            staging_cycles(layer, blocking.groups * layer->group_inputs, x->length) +
        (double)blocking.groups * product_cycles(layer, line_length(&blocking)) +
        (double)y->outputs *
            storing_cycles(layer, blocking.groups * layer->group_outputs, x->outputs);
    // A slab reads and writes a part of each pixel, which the prefetchers follow less well.
    const double hops = blocking.groups < layer->desc->groups ? 1.2 : 1;
    return 1000 + 3 * (double)pf_planar_depth(layer) + boxes * box * hops;
}

void pf_planar_plan(pf_pass *pass) {
    const pf_sublayer *layer = pass->layer;
    pf_planar_blocking *blocking = pass->blocking;
    int64_t outputs[PF_AXES];
    for (int a = 0; a < PF_AXES; a++)
        outputs[a] = pass->axes[a].output;
    *blocking = block(layer, outputs);
    pf_range counts[PF_AXES + 1];
    pass->units = pf_count_planar_boxes(pass, counts);

    const int64_t inputs = blocking->groups * layer->group_inputs;
    const int64_t sums = blocking->groups * layer->group_outputs;
    const int64_t planes =
        pf_size_mul(pf_size_mul(inputs, pf_planes_of_channel(blocking)), blocking->plane_size);
    const int64_t pixels = pf_size_mul(pf_max(inputs, sums), blocking->plane_size);
    int64_t size = pf_size_mul(pf_planar_depth(layer), sizeof(size_t));
    blocking->planes = pf_reserve(&size, pf_size_mul(planes + overrun(layer), PF_WORD_SIZE));
    blocking->sums = pf_reserve(&size, pf_size_mul(sums * PF_WORD_SIZE, blocking->sums_size));
    blocking->pixels = pf_reserve(&size, pf_size_mul(pixels + PF_MAX_LANES, PF_WORD_SIZE));
    pass->workspace_size = size;
    pass->multiply_adds = pf_direct_multiply_adds(pass, false);
    pf_name_pass(pass, "planar");
}
