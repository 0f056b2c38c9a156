#include "network/chain.h"

// An input that has one image gives it to every image of the batch.
static pf_address address_of_image(const pf_worker *worker, const pf_stage *tensor, int64_t image) {
    const pf_stage *root = &tensor->all[tensor->storage];
    const pf_address first =
        root->place == PADFUSE_PLACE_CALLER
            ? pf_address_of_port(worker->plan, worker->buffers, (size_t)root->port)
            : (pf_address)worker->arena + root->offset;
    return first + pf_channel_offset(tensor) +
           (tensor->size[PF_BATCH] > 1 ? (size_t)image * tensor->stride[PF_BATCH] : 0);
}

void pf_locate_operands(const pf_worker *worker, const pf_stage *stage, int64_t image,
                        pf_band *band) {
    band->output = address_of_image(worker, stage, image);
    for (int i = 0; i < stage->input_count; i++)
        band->inputs[i] = address_of_image(worker, pf_input_of(stage, i), image);
    if (stage->op->kind == &pf_input_kind)
        band->inputs[0] =
            pf_address_of_port(worker->plan, worker->buffers, (size_t)stage->op->port) +
            (size_t)image * pf_port_image_size(stage);
}

typedef struct {
    const pf_worker *worker;
    const pf_step *step;
    const pf_stage *stages;
    pf_cursor *cursors;
    int64_t image;
} chain;

static pf_cursor *cursor_of(const chain *c, int32_t index) {
    return &c->cursors[index - c->step->first];
}

// Which repeat of the image a row is in.
static int64_t period_of(const pf_stage *stage, int64_t row) {
    return row >= 0 && row < pf_rows_of(stage) ? 0 : pf_floor_div(row, pf_rows_of(stage));
}

static int64_t round_down(const pf_stage *stage, int64_t row) {
    const int64_t start = period_of(stage, row) * pf_rows_of(stage);
    return start + pf_floor_div(row - start, stage->grain) * stage->grain;
}

static int64_t round_up(const pf_stage *stage, int64_t row) {
    const int64_t start = period_of(stage, row) * pf_rows_of(stage);
    return start + pf_min(pf_round_up(row - start, stage->grain), pf_rows_of(stage));
}

// The first or the last row of an input that a row reads.
static int64_t reached_row(const pf_stage *stage, int which, int64_t row, bool is_last) {
    const pf_reach *reach = pf_reach_into(stage, which);
    const int64_t inputs = pf_rows_of(pf_input_of(stage, which));
    const int64_t period = period_of(stage, row);
    const double start = (double)(row - period * pf_rows_of(stage)) * reach->scale;
    const int64_t reached = (int64_t)floor(start + (is_last ? reach->last : reach->first));
    return period * inputs + (reach->wraps ? reached : pf_clamp(reached, 0, inputs - 1));
}

// By some rows that are not empty. Where the image repeats, the rows beside the seam may reach
// furthest.
static pf_range rows_read(const pf_stage *stage, int which, pf_range rows) {
    pf_range read = {reached_row(stage, which, rows.begin, false),
                     reached_row(stage, which, rows.end - 1, true) + 1};
    const int64_t first_seam = (period_of(stage, rows.begin) + 1) * pf_rows_of(stage);
    if (first_seam < rows.end) {
        const int64_t last_seam = period_of(stage, rows.end - 1) * pf_rows_of(stage);
        read.begin = pf_min(read.begin, reached_row(stage, which, first_seam, false));
        read.end = pf_max(read.end, reached_row(stage, which, last_seam - 1, true) + 1);
    }
    return read;
}

// Works back from the result's rows to those of every stage.
static void start_cursors(const chain *c, pf_range rows) {
    for (int32_t i = c->step->first; i < c->step->last; i++)
        *cursor_of(c, i) = (pf_cursor){PF_HUGE, -PF_HUGE, {-PF_HUGE, -PF_HUGE}, 0};
    *cursor_of(c, c->step->last) = (pf_cursor){.done = rows.begin, .end = rows.end};
    for (int32_t i = c->step->last; i >= c->step->first; i--) {
        const pf_stage *stage = &c->stages[i];
        pf_cursor *own = cursor_of(c, i);
        if (!pf_takes_part(stage))
            continue;
        own->done = round_down(stage, own->done);
        own->end = round_up(stage, own->end);
        for (int j = 0; j < stage->input_count; j++) {
            if (!pf_is_in_band(pf_input_of(stage, j)))
                continue;
            const pf_range read = rows_read(stage, j, (pf_range){own->done, own->end});
            pf_cursor *input = cursor_of(c, stage->inputs[j]);
            input->done = pf_min(input->done, read.begin);
            input->end = pf_max(input->end, read.end);
        }
    }
}

static void keep_rows_from(const chain *c, const pf_stage *tensor, int64_t row) {
    pf_cursor *root = cursor_of(c, tensor->storage);
    root->needed = pf_min(root->needed, row);
}

// A band must keep the rows that are still to be read, and must not pass those still to be written.
static void find_needed_rows(const chain *c) {
    for (int32_t i = c->step->first; i < c->step->last; i++)
        cursor_of(c, i)->needed = PF_HUGE;
    for (int32_t i = c->step->first; i <= c->step->last; i++) {
        const pf_stage *stage = &c->stages[i];
        const pf_cursor *own = cursor_of(c, i);
        if (own->done >= own->end)
            continue;
        if (i != c->step->last)
            keep_rows_from(c, stage, own->done);
        for (int j = 0; j < stage->input_count; j++) {
            const pf_stage *input = pf_input_of(stage, j);
            if (pf_is_in_band(input))
                keep_rows_from(c, input,
                               rows_read(stage, j, (pf_range){own->done, own->end}).begin);
        }
    }
}

static bool inputs_are_ready(const chain *c, const pf_stage *stage, pf_range rows) {
    for (int j = 0; j < stage->input_count; j++) {
        const pf_stage *input = pf_input_of(stage, j);
        if (pf_is_in_band(input) &&
            rows_read(stage, j, rows).end > cursor_of(c, stage->inputs[j])->done)
            return false;
    }
    return true;
}

// The rows that a stage can make now, which may be none.
static pf_range next_rows(const chain *c, int32_t index) {
    const pf_stage *stage = &c->stages[index];
    const pf_cursor *own = cursor_of(c, index);
    int64_t most = pf_min(own->end, own->done + stage->pace);
    if (index != c->step->last)
        most =
            pf_min(most, cursor_of(c, stage->storage)->needed + c->stages[stage->storage].capacity);
    int64_t ready = own->done;
    while (ready < most) {
        const int64_t middle = ready + (most - ready + 1) / 2;
        if (inputs_are_ready(c, stage, (pf_range){own->done, middle}))
            ready = middle;
        else
            most = middle - 1;
    }
    return (pf_range){own->done, round_down(stage, ready)};
}

// Slides the root's band, if that costs nothing or it has no room for the rows up to `end`.
static void make_room(const chain *c, int32_t index, int64_t end) {
    const pf_stage *root = &c->stages[index];
    pf_cursor *own = cursor_of(c, index);
    const int64_t kept = own->held.end - own->needed;
    if (kept <= 0 || end - own->held.begin > root->capacity) {
        char *band = c->worker->own + root->offset;
        if (kept > 0)
            memmove(band, band + (size_t)(own->needed - own->held.begin) * pf_row_size(root),
                    (size_t)kept * pf_row_size(root));
        own->held.begin = own->needed;
    }
    own->held.end = pf_max(own->held.end, end);
}

// Where row 0 of this repeat of the image would be.
static pf_address address_in_band(const chain *c, const pf_stage *tensor, int64_t period) {
    const int64_t row = period * pf_rows_of(tensor) - cursor_of(c, tensor->storage)->held.begin;
    return (pf_address)c->worker->own + c->stages[tensor->storage].offset +
           pf_channel_offset(tensor) + (size_t)row * pf_row_size(tensor);
}

static void make_rows(const chain *c, const pf_stage *stage, pf_range rows) {
    pf_band band = {.workspace = c->worker->own + c->step->workspace};
    pf_locate_operands(c->worker, stage, c->image, &band);
    for (int64_t period = period_of(stage, rows.begin); period * pf_rows_of(stage) < rows.end;
         period++) {
        const int64_t start = period * pf_rows_of(stage);
        band.rows =
            (pf_range){pf_max(rows.begin - start, 0), pf_min(rows.end - start, pf_rows_of(stage))};
        if (pf_is_in_band(stage))
            band.output = address_in_band(c, stage, period);
        for (int j = 0; j < stage->input_count; j++)
            if (pf_is_in_band(pf_input_of(stage, j))) {
                band.inputs[j] = address_in_band(c, pf_input_of(stage, j), period);
                band.is_unwrapped = stage->reach.wraps;
            }
        stage->op->kind->run(stage, &band);
    }
}

void pf_run_chain(const pf_worker *worker, const pf_step *step, int64_t image, pf_range rows) {
    const chain c = {worker, step, worker->plan->stages, (pf_cursor *)(worker->own + step->cursors),
                     image};
    start_cursors(&c, rows);
    while (cursor_of(&c, step->last)->done < rows.end) {
        find_needed_rows(&c);
        for (int32_t i = step->first; i <= step->last; i++) {
            const pf_stage *stage = &c.stages[i];
            pf_cursor *own = cursor_of(&c, i);
            const pf_range next = own->done < own->end ? next_rows(&c, i) : (pf_range){0, 0};
            if (next.begin == next.end)
                continue;
            if (stage->op->kind->run != NULL) {
                if (i != step->last)
                    make_room(&c, stage->storage, next.end);
                make_rows(&c, stage, next);
            }
            own->done = next.end;
        }
    }
}
