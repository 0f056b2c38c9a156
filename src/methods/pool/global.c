// Pools a whole image in one pass, in address order. A few pixels at a time are added to a line in
// the first cache. Short pixels are first taken as a few long ones, whose total is a smaller image.
#include "methods/pool/pool.h"

// More streams than a batch and the line would not fit the ways of the first cache.
enum { LINE = PF_GLOBAL_CHANNELS, BATCH = 6 };
// The rounding errors of more batches than this would add up to more than a sum in double has.
enum { MOST_BATCHES = 512, LONG_PIXEL = 512 };

// From each pixel of an image to the next, or 0 if that varies.
static size_t even_step(const pf_view *view) {
    size_t step = 0;
    size_t next = 0;
    for (int a = PF_X; a > PF_BATCH; a--) {
        if (view->size[a] == 1)
            continue;
        if (step != 0 && view->stride[a] != next)
            return 0;
        step = step != 0 ? step : view->stride[a];
        next = view->stride[a] * (size_t)view->size[a];
    }
    return step;
}

size_t pf_global_step(const pf_pass *pass) {
    if (pf_pool_has_fixed_order(pass))
        return 0;
    for (int a = PF_Z; a < PF_AXES; a++) {
        const pf_axis *axis = &pass->axes[a];
        if (axis->output != 1 || axis->before != 0 || axis->after < 0 ||
            axis->kernel != axis->input || pf_axis_extent(axis) != axis->input)
            return 0;
    }
    return even_step(&pass->input);
}

bool pf_pool_is_global(const pf_pass *pass) {
    const size_t step = pf_global_step(pass);
    const bool streams =
        step == pass->input.pixel || (step != 0 && pass->input.pixel >= LONG_PIXEL);
    const int64_t fold = pass->input.pixel < LONG_PIXEL ? LINE / pass->channels : 1;
    return streams && pass->layer->type->family == PF_FLOAT32_KERNELS &&
           pf_reduction_of(pass->layer->desc) <= PF_SUM && pf_image_pixels(pass) > PF_FEW_TAPS &&
           pf_image_pixels(pass) <= fold * BATCH * MOST_BATCHES;
}

typedef struct {
    pf_address first;
    size_t step, channels;
    int64_t count;
} pixel_run;

// The running total goes back and forth between two lines, unless a kernel can take it in place.
static void reduce_pixels(const pf_pass *pass, pixel_run pixels, const pf_address lines[2],
                          pf_address output, float scale) {
    pf_address taps[PF_FEW_TAPS];
    pf_reduce_job job = {.taps = taps, .channels = pixels.channels, .repeat = 1};
    job.initial[0] = pf_reduction_of(pass->layer->desc) == PF_MAX ? -INFINITY : 0;
    // A maximum that meets a NaN is taken again, from a line that must not have changed.
    const bool in_place = pf_reduction_of(pass->layer->desc) == PF_SUM &&
                          pixels.channels % (size_t)pass->layer->kernels->lanes == 0;
    for (int64_t done = 0, turn = 0; done < pixels.count; turn++) {
        while (job.tap_count <= BATCH && done < pixels.count)
            taps[job.tap_count++] = pixels.first + (size_t)done++ * pixels.step;
        job.output[0] = done < pixels.count ? lines[in_place ? 0 : turn % 2] : output;
        job.scale[0] = done < pixels.count ? 1 : scale;
        pf_pool_reduce(pass, &job, 1, 1);
        taps[0] = job.output[0];
        job.tap_count = 1;
    }
}

int64_t pf_global_workspace_size(void) {
    return 6 * (int64_t)(LINE * sizeof(float));
}

void pf_pool_globally(const pf_pass *pass, const pf_call *call, const pf_pool_strip *strip) {
    const size_t line = LINE * sizeof(float);
    const pf_address memory = (pf_address)call->workspace;
    const pf_address lines[] = {memory, memory + line};
    // A smaller image has a line's worth of totals, and less than another of pixels left over.
    const pf_address images[] = {memory + 2 * line, memory + 4 * line};
    const size_t shift = (size_t)strip->channels.begin * sizeof(float);
    pixel_run pixels = {
        call->input + pf_view_offset(&pass->input, strip->at) + shift, even_step(&pass->input),
        (size_t)(strip->channels.end - strip->channels.begin), pf_image_pixels(pass)};
    for (int turn = 0; pixels.step < LONG_PIXEL && pixels.count >= 2 * (int64_t)BATCH; turn++) {
        const int64_t fold = pf_min(LINE / pass->channels, pixels.count / BATCH);
        const pixel_run folded = {pixels.first, (size_t)fold * pixels.step,
                                  (size_t)fold * pixels.channels, pixels.count / fold};
        const int64_t left_over = pixels.count % fold;
        reduce_pixels(pass, folded, lines, images[turn % 2], 1);
        memcpy((void *)(images[turn % 2] + folded.step),
               (const void *)(pixels.first + (size_t)folded.count * folded.step),
               (size_t)left_over * pixels.step);
        pixels.first = images[turn % 2];
        pixels.count = fold + left_over;
    }
    reduce_pixels(pass, pixels, lines,
                  call->output + pf_view_offset(&pass->output, strip->at) + shift,
                  1 / (float)pf_pool_divisor(pass->layer->desc, pf_image_pixels(pass)));
}
