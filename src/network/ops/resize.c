// Nearest and linear resizing, with ONNX's coordinates.
#include "methods/rows.h"
#include "network/stage.h"

enum { STRIP = 512 }; // outputs of a line whose neighbours are listed at a time

static padfuse_status shape(pf_stage *stage) {
    const pf_resize_parameters *resize = &stage->op->resize;
    const pf_stage *input = pf_input_of(stage, 0);
    stage->shape.batch = input->shape.batch;
    bool is_empty = false;
    for (int axis = 0; axis < stage->tensor.rank; axis++) {
        const float scaled = resize->scales[axis] * (float)input->shape.size[axis];
        int64_t *size = &stage->shape.size[axis];
        if (stage->input_count == 2)
            *size = pf_input_of(stage, 1)->shape.size[axis];
        else
            *size =
                resize->sizes[axis] != 0 ? resize->sizes[axis] : (int64_t)fminf(scaled, 0x1p32F);
        is_empty |= *size == 0;
    }
    // The second input gives only the sizes.
    stage->input_count = 1;
    if (pf_pixels_of_image(input) == 0 && !is_empty)
        return pf_invalid("input: is empty along an axis, so it has nothing to resize");
    return pf_ok();
}

static bool is_linear(const pf_stage *stage) {
    return stage->op->resize.interpolation == PADFUSE_LINEAR;
}

static double cycles(const pf_stage *stage) {
    const double pixels = pf_elements_of(stage) / (double)stage->tensor.channels;
    const double taps = is_linear(stage) ? 1 << stage->tensor.rank : 1;
    return (pf_vectors_to_move(stage) + 2 * pixels) * (1 + 0.6 * taps);
}

// In float32, as ONNX Runtime has it, so that the nearest input is the same one.
static float coordinate(const pf_stage *stage, int a, int64_t output) {
    const pf_resize_parameters *resize = &stage->op->resize;
    const float inputs = (float)pf_input_of(stage, 0)->size[a];
    const float outputs = (float)stage->size[a];
    const float given = resize->scales[a - pf_row_axis(stage)];
    const float scale = given != 0 ? given : outputs / inputs;
    const float i = (float)output;
    const float half_pixel = (i + 0.5F) / scale - 0.5F;
    switch (resize->coordinates) {
    case PADFUSE_HALF_PIXEL_SYMMETRIC:
        return inputs / 2 * (1 - outputs / (scale * inputs)) + (i + 0.5F) / scale - 0.5F;
    case PADFUSE_PYTORCH_HALF_PIXEL: return outputs > 1 ? half_pixel : 0;
    case PADFUSE_ALIGN_CORNERS: return outputs > 1 ? i * (inputs - 1) / (outputs - 1) : 0;
    case PADFUSE_ASYMMETRIC: return i / scale;
    default: return half_pixel;
    }
}

static int64_t nearest_input(padfuse_interpolation interpolation, double x) {
    const double tie = 1e-6; // within which ONNX Runtime takes a coordinate for a half
    switch (interpolation) {
    case PADFUSE_NEAREST_HALF_DOWN: return (int64_t)ceil(x - 0.5 - tie);
    case PADFUSE_NEAREST_HALF_UP: return (int64_t)floor(x + 0.5 + tie);
    case PADFUSE_NEAREST_CEIL: return (int64_t)ceil(x);
    default: return (int64_t)floor(x);
    }
}

static pf_neighbours neighbours_of(const pf_stage *stage, int a, int64_t output) {
    const pf_stage *input = pf_input_of(stage, 0);
    const int64_t last = input->size[a] - 1;
    const double x = fmin(fmax(coordinate(stage, a, output), 0), (double)last);
    const int64_t first = nearest_input(stage->op->resize.interpolation, x);
    const float beyond = (float)(x - (double)first);
    // An input whose weight is 0 is not read, so its NaN does not spread.
    const int64_t second = beyond > 0 ? pf_min(first + 1, last) : first;
    const bool is_between = second != first;
    return (pf_neighbours){{(size_t)first * input->stride[a], (size_t)second * input->stride[a]},
                           {is_between ? 1 - beyond : 0.5F, is_between ? beyond : 0.5F}};
}

static padfuse_status prepare(pf_stage *stage) {
    const int a = pf_row_axis(stage);
    const int64_t last = pf_rows_of(stage) - 1;
    const double first = coordinate(stage, a, 0);
    const double scale = last > 0 ? (coordinate(stage, a, last) - first) / (double)last : 0;
    const double rounding = (double)(pf_rows_of(pf_input_of(stage, 0)) + 2) * 0x1p-20;
    stage->reach = (pf_reach){scale, first - rounding, first + 1 + rounding, false};
    stage->workspace_size = STRIP * sizeof(pf_neighbours);
    stage->kernel = is_linear(stage) ? "resize-linear" : "resize-nearest";
    return pf_ok();
}

// Each outer axis doubles the lines of a linear resize.
static void list_lines(const pf_stage *stage, pf_address image, const int64_t at[PF_AXES],
                       pf_resample_job *job) {
    job->lines[0] = image;
    job->weights[0] = 1;
    job->line_count = is_linear(stage);
    for (int a = pf_row_axis(stage); a < PF_X; a++) {
        const pf_neighbours near = neighbours_of(stage, a, at[a]);
        for (size_t i = 0; i < job->line_count; i++) {
            job->lines[job->line_count + i] = job->lines[i] + near.offsets[1];
            job->weights[job->line_count + i] = job->weights[i] * near.weights[1];
        }
        for (size_t i = 0; i == 0 || i < job->line_count; i++) {
            job->lines[i] += near.offsets[0];
            job->weights[i] *= near.weights[0];
        }
        job->line_count *= 2;
    }
}

// Only a nearest resize has bytes. A line that repeats the last one is copied from that whole.
static void pick_bytes(const pf_resample_job *job, pf_resample_job *last) {
    const size_t step = job->output_step;
    if (last->pixels != 0 && last->lines[0] == job->lines[0]) {
        pf_copy_pixels(job->output, step, last->output, step, job->pixels, job->channels);
        return;
    }
    for (size_t p = 0; p < job->pixels; p++)
        memcpy((void *)(job->output + p * step),
               (const void *)(job->lines[0] + job->neighbours[p].offsets[0]), job->channels);
    *last = *job;
}

static void run(const pf_stage *stage, const pf_band *band) {
    pf_neighbours *neighbours = (pf_neighbours *)band->workspace;
    pf_resample_job job = {.neighbours = neighbours,
                           .output_step = stage->stride[PF_X],
                           .channels = (size_t)stage->tensor.channels};
    pf_range box[PF_AXES];
    int64_t at[PF_AXES];
    pf_box_of(stage, band, box, at);
    for (; at[PF_X] < box[PF_X].end; at[PF_X] += STRIP) {
        job.pixels = (size_t)pf_min(box[PF_X].end - at[PF_X], STRIP);
        for (size_t i = 0; i < job.pixels; i++)
            neighbours[i] = neighbours_of(stage, PF_X, at[PF_X] + (int64_t)i);
        pf_resample_job last = {0};
        do {
            list_lines(stage, band->inputs[0], at, &job);
            job.output = band->output + pf_offset_of(stage, at);
            if (pf_is_8bit(stage->tensor.type))
                pick_bytes(&job, &last);
            else
                stage->network->own_kernels->resample(&job);
        } while (pf_next_position(at, box, PF_X));
    }
}

const pf_op_kind pf_resize_kind = {"resize", shape, cycles, prepare, run};
