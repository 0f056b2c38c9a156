// The depthwise lines: through a table of addresses, and evenly spaced with each pair of edges.
#include "epilogue.h"
#include "methods/depthwise/contract.h"

enum { MOST_SEGMENTS = 16, MOST_ENTRIES = 512 };

typedef struct {
    const pf_depthwise_kernel *kernel;
    const pf_depthwise_fn *slot;
    bool is_evenly_spaced;
    size_t lead, trail;
} depthwise_entry;

typedef struct {
    depthwise_entry entry;
    pf_epilogue epilogue;
    pf_depthwise_job job;
    pf_depthwise_tile tile;
    size_t width, stride, taps;
    // The wide ones come first. Their tables are whole, whether or not the kernel gets them.
    pf_segment segments[MOST_SEGMENTS];
    size_t segment_count;
    pf_address table[MOST_ENTRIES]; // 0 for an input that is left out
} depthwise_case;

static size_t taps_in(const depthwise_case *c, size_t segment) {
    return segment < c->tile.wide_count ? c->width : 1;
}

// A short tile's segments are as long as a whole one's.
static size_t entries_in(const depthwise_case *c, size_t segment) {
    return (size_t)(c->entry.kernel->pixels - 1) * c->stride + taps_in(c, segment);
}

static void draw_sizes(trial *t, depthwise_case *c) {
    const size_t lanes = t->table->lanes;
    const size_t pixels = (size_t)c->entry.kernel->pixels;
    pf_depthwise_tile *tile = &c->tile;
    tile->pixels = !c->entry.is_evenly_spaced && one_in(t, 2) ? draw(t, 1, pixels, 0) : pixels;
    tile->repeat = draw(t, 1, 2, 1);
    // The first round is sure to take the path for whole vectors.
    const bool is_plain = t->round == 0;
    tile->wide_count = !is_plain && one_in(t, 16) ? 0 : draw(t, 1, 3, c->width);
    // A kernel with an edge, or of one tap, takes only wide segments.
    if (c->width > 1 && c->entry.lead + c->entry.trail == 0 && one_in(t, 2))
        tile->single_count = draw(t, 1, 2, 0);
    c->segment_count = tile->wide_count + tile->single_count;
    REQUIRE(c->segment_count <= MOST_SEGMENTS, "raise MOST_SEGMENTS");
    c->taps = tile->wide_count * c->width + tile->single_count;

    c->job.multiplier = !is_plain && one_in(t, 5) ? draw(t, 2, 5, 0) : 1;
    tile->channels =
        is_plain ? draw(t, 1, 3, 4) * lanes : round_up(draw(t, 1, 4 * lanes, 0), c->job.multiplier);
    // A block of channels starts at a whole vector, and may end past the last channel.
    const size_t vectors = round_up(tile->channels, lanes) / lanes;
    const size_t first = one_in(t, 4) ? draw(t, 0, vectors - 1, 0) : 0;
    c->job.first_channel = first * lanes;
    c->job.end_channel = (one_in(t, 4) ? draw(t, first + 1, vectors + 1, 0) : vectors) * lanes;
}

// Weights are floats in either type. In 8 bits they are whole, and the bias is an int32_t.
static void put_vector(trial *t, const depthwise_case *c, pf_address vector, double typical_sum) {
    const size_t lanes = t->table->lanes;
    put_random(t, F32, vector, (1 + c->taps) * lanes);
    for (size_t i = 0; t->table->is_8bit && i < (1 + c->taps) * lanes; i++)
        put(i < lanes ? S32 : F32, vector, i,
            floor(get(F32, vector, i) * (i < lanes ? typical_sum : 127.9)));
}

// The offset of a channel's bias.
static size_t column_of(const trial *t, const depthwise_case *c, size_t channel) {
    const size_t lanes = t->table->lanes;
    return channel / lanes * c->job.vector_size + channel % lanes * sizeof(float);
}

static void add_weights(trial *t, depthwise_case *c, bool may_overlap, double typical_sum) {
    const size_t lanes = t->table->lanes;
    const size_t channels = c->tile.channels;
    const size_t tap_size = lanes * sizeof(float);
    const size_t vectors = round_up(channels, lanes) / lanes;
    pf_depthwise_job *job = &c->job;
    job->vector_size = (1 + c->taps) * tap_size;
    if (may_overlap && channels > lanes && channels % lanes != 0)
        job->overlap = vectors * job->vector_size;
    const pf_address weights =
        new_buffer(t, "weights", READ_ONLY, (vectors + (job->overlap != 0)) * job->vector_size);
    for (size_t v = 0; v < vectors; v++)
        put_vector(t, c, weights + v * job->vector_size, typical_sum);
    for (size_t lane = 0; job->overlap != 0 && lane < lanes; lane++)
        for (size_t row = 0; row < job->vector_size; row += tap_size)
            memcpy((void *)(weights + job->overlap + row + lane * sizeof(float)),
                   (const void *)(weights + column_of(t, c, channels - lanes + lane) + row),
                   sizeof(float));
    job->weights = (const char *)weights;

    // The taps of a wide segment are a row of the window, or a column.
    const bool by_columns = one_in(t, 2);
    const size_t wide = c->tile.wide_count;
    job->tap_step = (by_columns ? wide : 1) * tap_size;
    for (size_t s = 0; s < c->segment_count; s++) {
        const size_t tap = s >= wide ? wide * c->width + s - wide : by_columns ? s : s * c->width;
        c->segments[s].weights = (1 + tap) * tap_size;
    }
}

static void shuffle(trial *t, pf_address *addresses, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const size_t other = draw(t, 0, i, i);
        const pf_address moved = addresses[i];
        addresses[i] = addresses[other];
        addresses[other] = moved;
    }
}

// Returns the table as the kernel gets it, in which the inputs that are left out are at `zeros`.
static const pf_address *new_table(trial *t, const depthwise_case *c, size_t entries,
                                   pf_address zeros) {
    pf_address *table =
        (pf_address *)new_buffer(t, "table of inputs", READ_ONLY, entries * sizeof *table);
    for (size_t i = 0; i < entries; i++)
        table[i] = c->table[i] != 0 ? c->table[i] : zeros;
    return table;
}

// The inputs that are left out have no memory, unless a tail or a multiplier needs the table.
static void add_inputs(trial *t, depthwise_case *c) {
    const depthwise_entry *entry = &c->entry;
    pf_depthwise_job *job = &c->job;
    const bool has_table = !entry->is_evenly_spaced || job->multiplier != 1 ||
                           (job->overlap == 0 && c->tile.channels % t->table->lanes != 0);
    size_t entries = 0;
    for (size_t s = 0; s < c->segment_count; s++)
        entries += entries_in(c, s);
    REQUIRE(entries <= MOST_ENTRIES, "raise MOST_ENTRIES");
    const size_t present = entries - c->segment_count * (entry->lead + entry->trail);
    const bool has_zeros = present == 0 || (has_table && present != entries);
    const size_t channels = c->tile.channels / job->multiplier;
    const number_type type = tensor_type(t, &c->epilogue);
    const lattice inputs =
        new_random_lattice(t, "input", type, c->tile.repeat, present + has_zeros, channels);
    const int32_t zero = c->epilogue.quant.input_zero + c->epilogue.quant.flip;
    for (size_t i = 0; has_zeros && i < c->tile.repeat * channels; i++)
        put(type, row_at(inputs, i / channels, present), i % channels, zero);
    job->shift.input = draw_shift(t);
    job->step.input = inputs.outer_step;
    job->along.input = entry->is_evenly_spaced ? inputs.inner_step : 0;

    pf_address *next = c->table;
    size_t pixel = 0;
    for (size_t s = 0; s < c->segment_count; next += entries_in(c, s++)) {
        for (size_t i = entry->lead; i < entries_in(c, s) - entry->trail; i++)
            next[i] = row_at(inputs, 0, pixel++) - job->shift.input;
        c->segments[s].inputs = next;
        c->segments[s].first = entry->is_evenly_spaced ? next[entry->lead] : 0;
    }
    if (!entry->is_evenly_spaced)
        shuffle(t, c->table, entries);

    const pf_address *table =
        has_table ? new_table(t, c, entries, row_at(inputs, 0, present) - job->shift.input) : NULL;
    pf_segment given[MOST_SEGMENTS];
    for (size_t s = 0; s < c->segment_count; s++) {
        given[s] = c->segments[s];
        given[s].inputs = has_table ? table + (c->segments[s].inputs - c->table) : NULL;
    }
    c->tile.wide = new_copy(t, "wide segments", given, c->tile.wide_count * sizeof *given);
    c->tile.single = new_copy(t, "single segments", given + c->tile.wide_count,
                              c->tile.single_count * sizeof *given);
}

static void aim_outputs(trial *t, depthwise_case *c, const output_tensors *to) {
    pf_depthwise_job *job = &c->job;
    job->shift.output = draw_shift(t);
    job->shift.residual = draw_shift(t);
    job->step.output = to->output.outer_step;
    job->step.residual = to->residual.outer_step;
    job->along.output = c->entry.is_evenly_spaced ? to->output.inner_step : 0;
    job->along.residual = c->entry.is_evenly_spaced ? to->residual.inner_step : 0;
    for (size_t p = 0; p < PF_TILE; p++) {
        const size_t pixel = p < c->tile.pixels ? p : c->tile.pixels - 1;
        c->tile.to.output[p] = row_at(to->output, 0, pixel) - job->shift.output;
        c->tile.to.residual[p] = row_at(to->residual, 0, pixel) - job->shift.residual;
    }
}

static reference_sum sum_of(const trial *t, const depthwise_case *c, size_t turn, size_t pixel,
                            size_t channel) {
    const pf_depthwise_job *job = &c->job;
    const number_type type = tensor_type(t, &c->epilogue);
    const int32_t zero = c->epilogue.quant.input_zero + c->epilogue.quant.flip;
    const pf_address column = (pf_address)job->weights + column_of(t, c, channel);
    const size_t shift = job->shift.input + turn * job->step.input;
    reference_sum sum = {0};
    add_term(&sum, get(sum_type(t), column, 0));
    for (size_t s = 0; s < c->segment_count; s++)
        for (size_t j = 0; j < taps_in(c, s); j++) {
            const pf_address input = c->segments[s].inputs[pixel * c->stride + j];
            if (input != 0)
                add_term(&sum,
                         (get(type, input + shift, channel / job->multiplier) - zero) *
                             get(F32, column + c->segments[s].weights + j * job->tap_step, 0));
        }
    return sum;
}

static void expect_outputs(trial *t, const depthwise_case *c, const output_tensors *to) {
    const size_t channels = c->tile.channels;
    const size_t end = c->job.end_channel < channels ? c->job.end_channel : channels;
    size_t first = c->job.first_channel;
    // The overlapping vector is stored whole, even where it starts before the block.
    if (c->job.overlap != 0 && c->job.multiplier == 1 && first > channels - t->table->lanes)
        first = channels - t->table->lanes;
    for (size_t turn = 0; turn < c->tile.repeat; turn++)
        for (size_t p = 0; p < c->tile.pixels; p++)
            for (size_t channel = first; channel < end; channel++)
                expect_finished(t, &c->epilogue, sum_of(t, c, turn, p, channel), channel,
                                row_at(to->output, turn, p), row_at(to->residual, turn, p),
                                channel);
}

static void line_trial(trial *t, const void *subject) {
    depthwise_case c = {.entry = *(const depthwise_entry *)subject};
    c.width = (size_t)c.entry.kernel->width;
    c.stride = (size_t)c.entry.kernel->stride;
    draw_sizes(t, &c);
    const double typical_sum = 8000 * sqrt((double)c.taps + 1);
    c.epilogue =
        draw_epilogue(t, t->round == 0 ? CLAMP_ONLY : ANY_EPILOGUE, c.tile.channels, typical_sum);
    c.job.epilogue = &c.epilogue;
    const output_tensors to =
        new_outputs(t, &c.epilogue, c.tile.repeat, c.tile.pixels, c.tile.channels);
    // An output that is its own residual must not be written twice.
    add_weights(t, &c, !to.is_in_place && !one_in(t, 3), typical_sum);
    add_inputs(t, &c);
    aim_outputs(t, &c, &to);
    expect_outputs(t, &c, &to);
    set_context_detail("%zu pixels, channels %zu to %zu of %zu, multiplier %zu, overlap %d, "
                       "%zu wide and %zu single segments",
                       c.tile.pixels, c.job.first_channel, c.job.end_channel, c.tile.channels,
                       c.job.multiplier, c.job.overlap != 0, c.tile.wide_count,
                       c.tile.single_count);
    t->multiply_adds = c.tile.repeat * c.tile.pixels * c.tile.channels * c.taps;
    CALL(t, c.entry.slot, &c.job, &c.tile);
}

void try_depthwise(const kernel_table *table) {
    if (table->kernels->depthwise == NULL)
        return;
    for (const pf_depthwise_kernel *k = table->kernels->depthwise->lines; k->pixels != 0; k++) {
        try_entry(table, line_trial, &(depthwise_entry){k, &k->run, false, 0, 0}, 32,
                  "depthwise/%dx%ds%d/table", k->pixels, k->width, k->stride);
        for (size_t lead = 0; lead <= PF_MAX_EDGE; lead++)
            for (size_t trail = 0; trail <= PF_MAX_EDGE; trail++) {
                const depthwise_entry entry = {k, &k->evenly_spaced[lead][trail], true, lead,
                                               trail};
                if (*entry.slot != NULL)
                    try_entry(table, line_trial, &entry, 24, "depthwise/%dx%ds%d/spaced%zu%zu",
                              k->pixels, k->width, k->stride, lead, trail);
            }
    }
}
