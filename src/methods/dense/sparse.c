// Skips the inputs of a 1x1 layer that are 0, where a sample shows that enough of them are. The
// sums take their products in the same order as a tile's, so the results are the same either way.
#include "methods/dense/dense.h"

enum {
    MOST_PIXELS = 128, // that go through a block of weights together
    LEAST_PIXELS = 16, // that pay for bringing it into the first cache
    LEAST_DEPTH = 32,
    SAMPLES = 128,
    MOST_NONZEROS = 72, // of the samples; on Zen 3 the two ways are level at about 70%
};

// The kernel for the next of these panels, which leaves the fewest over. NULL if they are too few.
static const pf_sparse_kernel *kernel_for(const pf_sublayer *layer, int64_t panels) {
    const int width = pf_dense_kernel_of(layer)->width;
    const pf_sparse_kernel *best = NULL;
    int fewest = 0;
    // Those of a width are listed from the fewest panels to the most.
    for (const pf_sparse_kernel *k = layer->kernels->sparse->tiles; k->panels != 0; k++) {
        if (k->width != width || k->panels > panels)
            continue;
        fewest = fewest == 0 ? k->panels : fewest;
        if (best == NULL || panels == k->panels || panels - k->panels >= fewest ||
            panels - best->panels < fewest)
            best = k;
    }
    return best;
}

static int64_t whole_panels(const pf_sublayer *layer) {
    return layer->group_outputs / pf_dense_kernel_of(layer)->width;
}

// Adding 1 to an exponent of all ones carries into the top bit. Compilers vectorise this form.
static bool are_finite(const float *values, int64_t count) {
    uint32_t carries = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        carries |= (bits & 0x7f800000) + 0x00800000;
    }
    return carries >> 31 == 0;
}

// Zero times an infinite weight is NaN, and a bias of -0 would keep its sign.
void pf_dense_inspect(pf_sublayer *layer) {
    const pf_dense_kernel *kernel = pf_dense_kernel_of(layer);
    if (layer->kernels->sparse == NULL || layer->taps != 1 || layer->desc->groups != 1 ||
        layer->joined_phases != 1 || layer->group_inputs < LEAST_DEPTH || kernel->dot ||
        kernel_for(layer, whole_panels(layer)) == NULL)
        return;
    bool may = true;
    for (int64_t panel = 0; panel < whole_panels(layer); panel++) {
        const float *words = (const float *)pf_dense_panel_weights(layer, panel);
        may &= are_finite(words, pf_dense_panel_size(layer) / PF_WORD_SIZE);
        for (int lane = 0; lane < kernel->width; lane++)
            may &= words[lane] != 0 || !signbit(words[lane]);
    }
    layer->may_skip_zeros = may;
}

typedef struct {
    pf_address inputs[MOST_PIXELS], outputs[MOST_PIXELS], residuals[MOST_PIXELS];
    float sums[MOST_PIXELS * PF_MOST_SPARSE_CHANNELS];
    uint64_t masks[];
} scratch;

int64_t pf_sparse_workspace_size(const pf_sublayer *layer) {
    return (int64_t)sizeof(scratch) + pf_ceil_div(layer->group_inputs, PF_SPARSE_DEPTH) *
                                          MOST_PIXELS * (int64_t)sizeof(uint64_t);
}

// The input of a pixel of a tile's turn. Every tap is inside, so there is one run.
static pf_address input_of(const pf_dense_tile *tile, size_t pixel, size_t shift) {
    return shift +
           (tile->mixed ? tile->runs->offset[pixel] : tile->input[pixel] + tile->runs->offset[0]);
}

// An input with no zeros at all, such as that of a linear bottleneck, is seen to be so early.
static bool is_sparse(const pf_sublayer *layer, const pf_dense_tile *tiles, size_t count,
                      pf_steps step) {
    const uint64_t golden = 0x9e3779b9;
    int nonzeros = 0;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        // Each takes an even share of its range, without a division.
        const pf_dense_tile *tile = &tiles[i * count / SAMPLES];
        const size_t turn = (size_t)((uint32_t)(i / 8 * golden) * (uint64_t)tile->repeat >> 32);
        const size_t channel =
            (size_t)((uint32_t)(i * golden) * (uint64_t)layer->group_inputs >> 32);
        nonzeros += ((const float *)input_of(tile, (size_t)(i % 8 * tile->pixels / 8),
                                             turn * step.input))[channel] != 0;
        if (nonzeros > MOST_NONZEROS || (nonzeros == 24 && i == 23))
            return false;
    }
    return true;
}

// Returns the end of the panels that it has done.
static int64_t run_pixels(const pf_pass *pass, const pf_call *call, scratch *s, size_t pixels,
                          pf_range panels) {
    const pf_sublayer *layer = pass->layer;
    const size_t depth = (size_t)layer->group_inputs;
    layer->kernels->sparse->find_nonzeros(s->inputs, pixels, depth, s->masks);
    pf_sparse_job job = {.inputs = s->inputs,
                         .outputs = s->outputs,
                         .residuals = s->residuals,
                         .pixels = pixels,
                         .panel_size = (size_t)pf_dense_panel_size(layer),
                         .sums = s->sums};
    for (const pf_sparse_kernel *kernel = NULL;
         (kernel = kernel_for(layer, panels.end - panels.begin)) != NULL;
         panels.begin += kernel->panels) {
        const size_t row = (size_t)kernel->width * sizeof(float);
        job.weights = pf_dense_panel_weights(layer, panels.begin);
        job.channel = (size_t)(panels.begin * kernel->width);
        job.fetch_lines = (PF_SPARSE_DEPTH * row / PF_CACHE_LINE + pixels - 1) / pixels;
        for (job.first = 0; job.first < depth; job.first += PF_SPARSE_DEPTH) {
            const size_t next = job.first + PF_SPARSE_DEPTH;
            job.masks = s->masks + job.first / PF_SPARSE_DEPTH * pixels;
            job.epilogue = next >= depth ? &call->epilogue : NULL;
            job.fetch =
                (pf_address)job.weights +
                (next >= depth ? (size_t)kernel->panels * job.panel_size : (1 + next) * row);
            kernel->run(&job);
        }
    }
    return panels.begin;
}

int64_t pf_run_sparsely(const pf_pass *pass, const pf_call *call, const pf_dense_tile *tiles,
                        size_t count, pf_range panels) {
    // A band of a stream may have a border that its plan lacks.
    if (pf_dense_blocking_of(pass)->sparse == 0 || pf_has_border(pass))
        return panels.begin;
    const pf_sublayer *layer = pass->layer;
    const pf_steps step = pf_steps_along(pass, PF_X, pf_dense_kernel_of(layer)->pixels);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (int64_t)(tiles[i].pixels * tiles[i].repeat);
    panels.end = pf_min(panels.end, whole_panels(layer));
    if (total < LEAST_PIXELS || kernel_for(layer, panels.end - panels.begin) == NULL ||
        !is_sparse(layer, tiles, count, step))
        return panels.begin;
    scratch *s = (scratch *)(call->workspace + pf_dense_blocking_of(pass)->sparse);
    const size_t most = (size_t)pf_even_piece(total, MOST_PIXELS, 1);
    size_t pixels = 0;
    int64_t done = panels.begin;
    for (const pf_dense_tile *tile = tiles; tile != tiles + count; tile++)
        for (size_t turn = 0; turn < tile->repeat; turn++)
            for (size_t p = 0; p < tile->pixels; p++) {
                s->inputs[pixels] = input_of(tile, p, turn * step.input);
                s->outputs[pixels] = tile->to.output[p] + turn * step.output;
                s->residuals[pixels] = tile->to.residual[p] + turn * step.residual;
                if (--total == 0 || pixels + 1 == most) {
                    done = run_pixels(pass, call, s, pixels + 1, panels);
                    pixels = 0;
                } else {
                    pixels++;
                }
            }
    return done;
}
