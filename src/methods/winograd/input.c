// Drives the input transform of a strip of tiles. The outer axes go first, on whole rows of the
// tensor, so their vectors are full even with few channels and neighbours share their columns.
// Borders are resolved there, as the addresses that are gathered from.
#include "methods/winograd/worker.h"

// Some channels of one piece on each outer axis.
typedef struct {
    const pf_winograd_worker *w;
    const pf_strip *strip;
    size_t offsets[PF_X][PF_MAX_POINTS]; // of each point's input on those axes, or PF_NO_OFFSET
    pf_range channels;
} strip_slice;

static void list_offsets(strip_slice *slice, int a, int64_t piece) {
    const pf_pass *pass = slice->w->pass;
    const pf_tile_axis *along = &slice->w->shape->axes[a];
    int64_t position =
        pf_axis_position(&pass->axes[a], slice->strip->first[a], along->first_tap[piece]);
    for (int i = 0; i < along->points; i++, position += along->spacing * pass->axes[a].stride)
        slice->offsets[a][i] = pf_source_offset(pass, a, position);
}

static pf_address image_of(const strip_slice *slice) {
    const pf_pass *pass = slice->w->pass;
    return slice->w->call->input +
           (size_t)slice->strip->first[PF_BATCH] * pass->input.stride[PF_BATCH] +
           (size_t)(slice->channels.begin * pass->layer->type->size);
}

// The job has all but its sources. `column` is their offset along the row.
static void gather(const strip_slice *slice, pf_input_job *job, const size_t *rows, int points,
                   size_t column) {
    const pf_winograd_worker *w = slice->w;
    const pf_address first = image_of(slice) + column;
    size_t all_inside = SIZE_MAX;
    for (int i = 0; i < points; i++) {
        const bool inside = rows[i] != PF_NO_OFFSET && column != PF_NO_OFFSET;
        job->from[i] = inside ? first + rows[i] : (pf_address)w->fill;
        job->masks[i] = inside ? SIZE_MAX : 0;
        all_inside &= job->masks[i];
    }
    job->channels = (size_t)(slice->channels.end - slice->channels.begin);
    // Pixels without gaps are one long pixel.
    if (job->inner.from == job->channels * (size_t)w->pass->layer->type->size &&
        job->inner.to == job->channels * (size_t)pf_transformed_size(w->pass->layer)) {
        job->channels *= job->inner.count;
        job->inner.count = 1;
    }
    (all_inside != 0 ? w->kernels->gather : w->kernels->gather_masked)[points](job);
}

static int64_t input_end(const pf_axis *axis) {
    return axis->input + pf_min(axis->after, 0);
}

// `count` inputs of the strip, a dilation apart from this position on.
static void gather_columns(const strip_slice *slice, pf_input_job *job, const size_t *rows,
                           int points, int64_t position, int64_t count) {
    const pf_pass *pass = slice->w->pass;
    const pf_axis *x = &pass->axes[PF_X];
    const size_t pixel = slice->w->blocking->input_strip.pixel;
    while (count > 0) {
        // Each mirrored input has a source of its own.
        int64_t alike = 1;
        if (position >= 0 && position < input_end(x))
            alike = pf_ceil_div(input_end(x) - position, x->dilation);
        else if (!pf_axis_mirrors(x))
            alike = position < 0 ? pf_ceil_div(-position, x->dilation) : count;
        alike = pf_min(alike, count);
        job->inner =
            (pf_loop){(size_t)alike, (size_t)x->dilation * pass->input.stride[PF_X], pixel, 0};
        gather(slice, job, rows, points, pf_source_offset(pass, PF_X, position));
        job->to += (size_t)alike * pixel;
        position += alike * x->dilation;
        count -= alike;
    }
}

static bool is_inside_row(const strip_slice *slice) {
    const pf_strip_inputs *inputs = &slice->w->blocking->strip_inputs;
    const pf_axis *x = &slice->w->pass->axes[PF_X];
    const int64_t first = pf_axis_position(x, slice->strip->first[PF_X], 0);
    return first >= 0 && first + (slice->strip->tiles - 1) * inputs->tile_step +
                                 (inputs->length - 1) * x->dilation <
                             input_end(x);
}

static int64_t input_count(const strip_slice *slice) {
    const pf_strip_inputs *inputs = &slice->w->blocking->strip_inputs;
    return (slice->strip->tiles - 1) * inputs->advance + inputs->length;
}

// Transforms across these rows, into lines that are `to_item` apart.
static void gather_rows(const strip_slice *slice, const size_t *rows, int points, pf_address to,
                        size_t to_item) {
    const pf_winograd_worker *w = slice->w;
    const pf_strip_inputs *inputs = &w->blocking->strip_inputs;
    const pf_axis *x = &w->pass->axes[PF_X];
    int64_t position = pf_axis_position(x, slice->strip->first[PF_X], 0);
    pf_input_job job;
    job.to = to;
    job.to_item = to_item;
    job.outer = (pf_loop){.count = 1};
    job.flip = w->call->epilogue.quant.flip;
    if (inputs->advance * x->dilation == inputs->tile_step) {
        gather_columns(slice, &job, rows, points, position, input_count(slice));
    } else if (is_inside_row(slice)) {
        job.outer = (pf_loop){(size_t)slice->strip->tiles,
                              (size_t)inputs->tile_step * w->pass->input.stride[PF_X],
                              (size_t)inputs->advance * w->blocking->input_strip.pixel, 0};
        gather_columns(slice, &job, rows, points, position, inputs->length);
    } else {
        for (int64_t tile = 0; tile < slice->strip->tiles; tile++, position += inputs->tile_step)
            gather_columns(slice, &job, rows, points, position, inputs->length);
    }
}

static size_t whole_vectors(const pf_winograd_worker *w, size_t elements) {
    const size_t lanes = (size_t)w->pass->layer->kernels->operand_lanes;
    return (elements + lanes - 1) & ~(lanes - 1);
}

// Leaves a line for each point of the outer axes in the first spare array.
static void transform_outer_axes(const strip_slice *slice) {
    const pf_winograd_worker *w = slice->w;
    const int deep = w->shape->axes[PF_Z].points;
    const int high = w->shape->axes[PF_Y].points;
    const size_t line = w->blocking->input_strip.line;
    const pf_address result = w->workspace + w->blocking->spare[0];
    const pf_address between = high > 1 ? w->workspace + w->blocking->spare[1] : result;
    size_t rows[PF_MAX_POINTS];
    if (deep == 1) {
        for (int y = 0; y < high; y++)
            rows[y] = pf_add_offsets(slice->offsets[PF_Z][0], slice->offsets[PF_Y][y]);
        gather_rows(slice, rows, high, result, line);
        return;
    }
    pf_input_job job = {.to = result,
                        .to_item = line,
                        .outer = {(size_t)deep, high * line, high * line, 0},
                        .inner.count = 1};
    for (int y = 0; y < high; y++) {
        for (int z = 0; z < deep; z++)
            rows[z] = pf_add_offsets(slice->offsets[PF_Z][z], slice->offsets[PF_Y][y]);
        job.from[y] = between + y * line;
        gather_rows(slice, rows, deep, job.from[y], high * line);
    }
    job.channels = whole_vectors(w, (size_t)input_count(slice) * w->blocking->input_strip.pixel /
                                        (size_t)pf_transformed_size(w->pass->layer));
    if (high > 1)
        w->kernels->input[high](&job);
}

// Lines of the strip's inputs, for the last axis.
typedef struct {
    pf_address first;
    size_t input, tile, line; // steps
    bool is_tensor;
} lines;

// With no outer axis to transform, the row is read where it lies if it can be.
static lines prepare_lines(const strip_slice *slice) {
    const pf_winograd_worker *w = slice->w;
    const pf_winograd_blocking *blocking = w->blocking;
    const size_t row = pf_add_offsets(slice->offsets[PF_Z][0], slice->offsets[PF_Y][0]);
    if (w->shape->points == w->shape->axes[PF_X].points && row != PF_NO_OFFSET &&
        is_inside_row(slice)) {
        const pf_axis *x = &w->pass->axes[PF_X];
        const size_t pixel = w->pass->input.stride[PF_X];
        return (lines){image_of(slice) + row +
                           (size_t)pf_axis_position(x, slice->strip->first[PF_X], 0) * pixel,
                       (size_t)x->dilation * pixel,
                       (size_t)blocking->strip_inputs.tile_step * pixel, 0, true};
    }
    transform_outer_axes(slice);
    const size_t pixel = blocking->input_strip.pixel;
    return (lines){w->workspace + blocking->spare[0], pixel,
                   (size_t)blocking->strip_inputs.advance * pixel, blocking->input_strip.line,
                   false};
}

// `to` is the first piece's place in the first tile's row of transformed inputs.
static void transform_slice(const strip_slice *slice, pf_address to) {
    const pf_winograd_worker *w = slice->w;
    const pf_sublayer *layer = w->pass->layer;
    const pf_tile_axis *x = &w->shape->axes[PF_X];
    const pf_point_array *array = &w->blocking->inputs;
    const lines from = prepare_lines(slice);
    const size_t channels = (size_t)(slice->channels.end - slice->channels.begin);
    const size_t size = (size_t)pf_transformed_size(layer);
    // Pieces whose pixels are adjacent share their vectors.
    const bool are_adjacent =
        channels == (size_t)layer->desc->in_channels &&
        from.input == channels * (from.is_tensor ? (size_t)layer->type->size : size);
    pf_input_job job;
    job.to = to + (size_t)slice->channels.begin * size;
    job.to_item = array->point;
    job.outer = (pf_loop){(size_t)(w->shape->axes[PF_Z].points * w->shape->axes[PF_Y].points),
                          from.line, (size_t)x->points * array->point, 0};
    job.inner = (pf_loop){(size_t)slice->strip->tiles, from.tile, array->tile, 0};
    job.flip = w->call->epilogue.quant.flip;
    for (int piece = 0, count = 0; piece < x->pieces; piece += count) {
        count = are_adjacent ? pf_adjacent_pieces(x, piece) : 1;
        for (int i = 0; i < x->points; i++)
            job.from[i] =
                from.first + (size_t)(x->first_tap[piece] + i * x->tap_spacing) * from.input;
        job.channels = from.is_tensor ? count * channels : whole_vectors(w, count * channels);
        (from.is_tensor ? w->kernels->gather : w->kernels->input)[x->points](&job);
        job.to += (size_t)(count * layer->desc->in_channels) * size;
    }
}

void pf_winograd_transform_input(const pf_winograd_worker *w, const pf_strip *strip) {
    const pf_tile_axis *axes = w->shape->axes;
    const int64_t channels = w->pass->layer->desc->in_channels;
    const int64_t most = w->blocking->input_strip.channels;
    // A last vector runs into the next piece, so channels that end in part of one go first.
    const int64_t start =
        whole_vectors(w, (size_t)channels) != (size_t)channels ? (channels - 1) / most * most : 0;
    pf_address to =
        w->workspace + w->blocking->inputs.offset + strip->index * w->blocking->inputs.tile;
    strip_slice slice = {.w = w, .strip = strip};
    for (int z = 0; z < axes[PF_Z].pieces; z++) {
        list_offsets(&slice, PF_Z, z);
        for (int y = 0; y < axes[PF_Y].pieces; y++) {
            list_offsets(&slice, PF_Y, y);
            int64_t c = start;
            do {
                slice.channels = (pf_range){c, pf_min(c + most, channels)};
                transform_slice(&slice, to);
                c = c + most < channels ? c + most : 0;
            } while (c != start);
            to += (size_t)(axes[PF_X].pieces * channels * pf_transformed_size(w->pass->layer));
        }
    }
}
