// Drives the transforms of one tile, an axis at a time. Borders are resolved here, as the
// coordinates that the first axis gathers from, so that a tile costs the same anywhere in the
// image.
#include "methods/winograd/worker.h"

static pf_coordinate join(pf_coordinate a, pf_coordinate b) {
    return (pf_coordinate){a.offset + b.offset, a.mask & b.mask};
}

// Lists the lines of a tile: the product of every axis but the innermost transformed one, which
// holds the items.
static pf_grid make_grid(const pf_tile_shape *shape, pf_address base, pf_address tensor,
                         const pf_coordinate *const along[PF_AXES], const int counts[PF_AXES],
                         pf_coordinate *lines) {
    const int last = shape->transformed[shape->transformed_count - 1];
    pf_coordinate origin = {tensor - base, SIZE_MAX};
    for (int a = 0; a < PF_AXES; a++)
        if (counts[a] == 1)
            origin = join(origin, along[a][0]);
    lines[0] = origin;
    int count = 1;
    for (int i = 0; i < shape->transformed_count - 1; i++) {
        const int a = shape->transformed[i];
        for (int line = count - 1; line >= 0; line--) {
            const pf_coordinate outer = lines[line];
            for (int item = 0; item < counts[a]; item++)
                lines[line * counts[a] + item] = join(outer, along[a][item]);
        }
        count *= counts[a];
    }
    return (pf_grid){base, lines, along[last]};
}

static void locate_inputs(pf_winograd_worker *w, int a, int64_t tile) {
    const pf_tile_axis *along = &w->form.shape->axes[a];
    const pf_axis *axis = &w->pass->axes[a];
    const int64_t first = pf_spaced_tile_start(tile, along->outputs, along->spacing);
    const int64_t step = along->spacing * axis->stride;
    const size_t stride = w->pass->input.stride[a];
    pf_coordinate *next = w->coordinates[a];
    for (int piece = 0; piece < along->pieces; piece++) {
        int64_t position = pf_axis_position(axis, first, along->first_tap[piece]);
        for (int point = 0; point < along->points; point++, position += step) {
            const int64_t source = pf_axis_source(axis, position);
            *next++ = (pf_coordinate){(size_t)source * stride, source < 0 ? 0 : SIZE_MAX};
        }
    }
    w->located[a] = tile;
}

// Each axis turns [line][item] into [point][line], from the innermost, which restores their order.
static void transform_pieces(const pf_winograd_worker *w, const pf_grid *grids, size_t count,
                             pf_address row) {
    const pf_tile_shape *shape = w->form.shape;
    const pf_winograd_kernels *kernels = w->pass->layer->kernels->winograd;
    const size_t channels = (size_t)w->pass->layer->desc->in_channels;
    const size_t most = (size_t)w->blocking->channels;
    pf_transform_job job;
    job.tensor = grids[0];
    job.pieces = grids;
    job.piece_count = count;
    job.epilogue = &w->call->epilogue;
    for (size_t c = 0; c < channels; c += most, job.tensor.base += most * w->element_size) {
        job.channels = channels - c < most ? channels - c : most;
        for (int i = shape->transformed_count - 1; i >= 0; i--) {
            const int points = shape->axes[shape->transformed[i]].points;
            job.lines = (unsigned)shape->points / (unsigned)points;
            job.from = (pf_array){w->spare[i % 2], (size_t)points * w->slot, w->slot};
            job.to = i == 0 ? (pf_array){row + c * w->transformed_size, w->inputs.item,
                                         job.lines * w->inputs.item}
                            : (pf_array){w->spare[(i - 1) % 2], w->slot, job.lines * w->slot};
            const pf_transform_fn *first = count > 1 ? kernels->merge : kernels->gather;
            (i == shape->transformed_count - 1 ? first : kernels->input)[points](&job);
        }
    }
}

void pf_winograd_transform_input(pf_winograd_worker *w, const int64_t tile[PF_AXES],
                                 pf_address row) {
    const pf_tile_shape *shape = w->form.shape;
    pf_range pieces[PF_AXES];
    int counts[PF_AXES];
    for (int a = 0; a < PF_AXES; a++) {
        if (w->located[a] != tile[a])
            locate_inputs(w, a, tile[a]);
        pieces[a] = (pf_range){0, shape->axes[a].pieces};
        counts[a] = shape->axes[a].points;
    }
    const size_t piece_size = (size_t)w->pass->layer->desc->in_channels * w->transformed_size;
    pf_coordinate lines[PF_MAX_MERGED][PF_MAX_POINTS * PF_MAX_POINTS];
    pf_grid grids[PF_MAX_MERGED];
    size_t count = 0;
    int64_t piece[PF_AXES] = {0};
    for (bool more = true; more;) {
        const pf_coordinate *along[PF_AXES];
        for (int a = 0; a < PF_AXES; a++)
            along[a] = w->coordinates[a] + piece[a] * counts[a];
        const pf_address fill = (pf_address)w->pass->layer->fill;
        grids[count] = make_grid(shape, fill, w->call->input, along, counts, lines[count]);
        more = pf_next_position(piece, pieces, PF_AXES);
        if (++count == w->merged || !more) {
            transform_pieces(w, grids, count, row);
            row += count * piece_size;
            count = 0;
        }
    }
}

// A tile's outputs in one tensor.
typedef struct {
    pf_coordinate along[PF_AXES][PF_MAX_OUTPUTS];
    pf_coordinate lines[PF_MAX_OUTPUTS * PF_MAX_OUTPUTS];
    pf_grid grid;
} output_coordinates;

static void locate_outputs(const pf_winograd_worker *w, const int64_t tile[PF_AXES],
                           const pf_view *view, pf_address tensor,
                           output_coordinates *coordinates) {
    const pf_tile_shape *shape = w->form.shape;
    const pf_coordinate *along[PF_AXES];
    int counts[PF_AXES];
    for (int a = 0; a < PF_AXES; a++) {
        const pf_tile_axis *axis = &shape->axes[a];
        int64_t output = pf_spaced_tile_start(tile[a], axis->outputs, axis->spacing);
        for (int i = 0; i < axis->outputs; i++, output += axis->spacing)
            coordinates->along[a][i] = (pf_coordinate){
                (size_t)output * view->stride[a], output < w->pass->axes[a].output ? SIZE_MAX : 0};
        along[a] = coordinates->along[a];
        counts[a] = axis->outputs;
    }
    coordinates->grid = make_grid(shape, w->sink, tensor, along, counts, coordinates->lines);
}

static void list_pixels(const pf_grid *grid, size_t lines, size_t items, pf_address *pixels) {
    for (size_t line = 0; line < lines; line++)
        for (size_t item = 0; item < items; item++)
            *pixels++ = pf_grid_address(grid, line, item);
}

// The last axis of the output transform by way of memory, for the epilogues and channel tails that
// its kernel does not do. The grids' bases are at the tensors' first channel.
static void finish_slowly(const pf_winograd_worker *w, pf_transform_job *job,
                          pf_transform_fn output_with_bias, size_t items, const pf_grid *output,
                          const pf_grid *residual, size_t shift) {
    const pf_address values = w->spare[w->form.shape->transformed_count % 2 == 0];
    job->to = (pf_array){values, items * w->slot, w->slot};
    output_with_bias(job);
    pf_address outputs[PF_MAX_TILE_POINTS];
    pf_address residuals[PF_MAX_TILE_POINTS];
    list_pixels(output, job->lines, items, outputs);
    if (residual != NULL)
        list_pixels(residual, job->lines, items, residuals);
    const pf_sums sums = {.values = (const void *)values,
                          .pitch = w->slot / sizeof(uint32_t),
                          .pixels = job->lines * items,
                          .channels = job->channels,
                          .channel = job->channel,
                          .output = outputs,
                          .residual = residuals,
                          .output_shift = shift,
                          .residual_shift = shift};
    w->pass->layer->kernels->finish(&w->call->epilogue, &sums);
}

// Each axis turns [point][line] into [line][output], from the outermost.
void pf_winograd_transform_output(const pf_winograd_worker *w, const int64_t tile[PF_AXES],
                                  pf_address row, pf_range channels) {
    const pf_pass *pass = w->pass;
    const pf_tile_shape *shape = w->form.shape;
    const pf_kernels *kernels = pass->layer->kernels;
    const pf_epilogue *epilogue = &w->call->epilogue;
    const int64_t slot = (int64_t)(w->slot / sizeof(uint32_t));
    for (int64_t c = channels.begin; c < channels.end; c += slot, row += w->slot) {
        pf_transform_job job;
        job.channels = (size_t)pf_min(channels.end - c, slot);
        job.epilogue = epilogue;
        job.channel = (size_t)c;
        job.inverse = shape->inverse;
        job.shift = shape->shift;
        pf_address from = row;
        size_t from_slot = w->products.item;
        unsigned count = (unsigned)shape->points;
        const pf_tile_axis *axis = NULL;
        for (int i = 0;; i++) {
            axis = &shape->axes[shape->transformed[i]];
            job.lines = count / (unsigned)axis->points;
            job.from = (pf_array){from, from_slot, job.lines * from_slot};
            if (i == shape->transformed_count - 1)
                break;
            job.to = (pf_array){w->spare[i % 2], (size_t)axis->outputs * w->slot, w->slot};
            kernels->winograd->output[axis->points][axis->outputs](&job);
            from = job.to.base;
            from_slot = w->slot;
            count = (unsigned)job.lines * (unsigned)axis->outputs;
        }
        const size_t shift = (size_t)c * w->element_size;

        output_coordinates output;
        locate_outputs(w, tile, &pass->output, w->call->output + shift, &output);
        job.bias = w->form.bias + c;
        const size_t all = job.channels;
        const bool plain = !epilogue->residual && epilogue->activation <= PADFUSE_ACT_CLAMP &&
                           !epilogue->quant.twice;
        const size_t direct = plain ? all & ~(size_t)(kernels->lanes - 1) : 0;
        if (direct != 0) {
            job.channels = direct;
            job.tensor = output.grid;
            kernels->winograd->scatter[axis->points][axis->outputs](&job);
        }
        if (direct != all) {
            output_coordinates residual;
            if (epilogue->residual)
                locate_outputs(w, tile, &pass->residual, w->call->residual + shift, &residual);
            job.channels = all - direct;
            job.channel += direct;
            job.bias = w->form.bias + job.channel;
            job.from.base += direct * sizeof(uint32_t);
            finish_slowly(w, &job, kernels->winograd->output_with_bias[axis->points][axis->outputs],
                          (size_t)axis->outputs, &output.grid,
                          epilogue->residual ? &residual.grid : NULL, direct * w->element_size);
        }
    }
}
