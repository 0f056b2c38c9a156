// Element-wise operations that read or write 8-bit values. Their kernels take only adjacent
// elements, so pixels that have gaps or are repeated go through the workspace, a block at a time.
#include "network/ops/codes.h"

#include "methods/rows.h"
#include "network/ops/elementwise.h"

enum { OUTPUT = 2, SIDES = 3, BLOCK_SIZE = PF_CODES_WORKSPACE / SIDES };

static bool is(const pf_stage *stage, pf_code_operation operation) {
    return stage->op->codes->table == NULL && stage->op->codes->operation == operation;
}

double pf_cycles_of_codes(const pf_stage *stage) {
    static const double per_vector[] = {[PF_ADD_CODES] = 3,
                                        [PF_MULTIPLY_CODES] = 3,
                                        [PF_DIVIDE_CODES] = 9,
                                        [PF_QUANTISE] = 4.5,
                                        [PF_DEQUANTISE] = 1.5};
    const pf_code_parameters *own = stage->op->codes;
    const int lanes = stage->network->kernels_8bit->lanes;
    const double look_up = lanes == 1 ? 1 : lanes >= 16 ? 1.5 : 4;
    return 100 + pf_elements_of(stage) / lanes *
                     (own->table != NULL ? look_up : per_vector[own->operation]);
}

static bool goes_in_blocks(const pf_stage *stage) {
    bool does = stage->stride[PF_X] != pf_pixel_size(stage);
    for (int i = 0; i < stage->input_count; i++)
        does |= pf_input_of(stage, i)->stride[PF_X] != pf_pixel_size(pf_input_of(stage, i)) ||
                pf_input_of(stage, i)->tensor.channels != stage->tensor.channels;
    return does;
}

static double cycles(const pf_stage *stage) {
    const double copies = 2 * pf_elements_of(stage) / (double)stage->tensor.channels +
                          1.5 * pf_vectors_to_move(stage);
    return pf_cycles_of_codes(stage) + (goes_in_blocks(stage) ? copies : 0);
}

static padfuse_status prepare(pf_stage *stage) {
    static const char *const names[] = {[PF_ADD_CODES] = "add-8bit",
                                        [PF_MULTIPLY_CODES] = "multiply-8bit",
                                        [PF_DIVIDE_CODES] = "divide-8bit",
                                        [PF_QUANTISE] = "quantise",
                                        [PF_DEQUANTISE] = "dequantise"};
    const pf_code_parameters *own = stage->op->codes;
    stage->kernel = own->table != NULL ? "table" : names[own->operation];
    stage->workspace_size = PF_CODES_WORKSPACE;
    return pf_ok();
}

void pf_run_codes(const pf_stage *stage, pf_address first, pf_address second, pf_address output,
                  size_t count) {
    const pf_code_parameters *own = stage->op->codes;
    if (own->table != NULL)
        stage->network->kernels_8bit->look_up(own->table, (const uint8_t *)first, (uint8_t *)output,
                                              count);
    else
        stage->network->own_kernels_8bit->codes[own->operation](
            &(pf_code_job){{first, second}, output, count, &own->constants, &stage->epilogue});
}

// An input or the output of a line.
typedef struct {
    pf_operand pixels;
    size_t element;
    pf_address buffer;
} side;

typedef struct {
    size_t pixel, pixels, channel, channels;
} block;

static pf_address start_of(const side *s, block b) {
    return s->pixels.first + b.pixel * s->pixels.step +
           (s->pixels.is_single ? 0 : b.channel * s->element);
}

static bool is_adjacent(const side *s, block b) {
    return !s->pixels.is_single && (b.pixels == 1 || s->pixels.step == b.channels * s->element);
}

static pf_address gather(const side *s, block b) {
    const pf_address from = start_of(s, b);
    const size_t size = b.channels * s->element;
    if (is_adjacent(s, b))
        return from;
    // What is the same in every pixel is still there from the first block.
    if (s->pixels.step == 0 && b.pixel != 0)
        return s->buffer;
    if (!s->pixels.is_single)
        pf_copy_pixels(s->buffer, size, from, s->pixels.step, b.pixels, size);
    for (size_t p = 0; p < b.pixels && s->pixels.is_single; p++)
        memset((void *)(s->buffer + p * size), *(const uint8_t *)(from + p * s->pixels.step), size);
    return s->buffer;
}

static void run_block(const pf_stage *stage, const side sides[SIDES], block b) {
    const side *output = &sides[OUTPUT];
    const size_t size = b.channels * output->element;
    const pf_address to = start_of(output, b);
    pf_run_codes(stage, gather(&sides[0], b), stage->input_count > 1 ? gather(&sides[1], b) : 0,
                 is_adjacent(output, b) ? to : output->buffer, b.pixels * b.channels);
    if (!is_adjacent(output, b))
        pf_copy_pixels(to, output->pixels.step, output->buffer, size, b.pixels, size);
}

void pf_run_line_of_codes(const pf_stage *stage, const pf_band *band, pf_elementwise_job line) {
    const pf_address buffers = (pf_address)band->workspace;
    const side sides[SIDES] = {
        {line.operands[0], is(stage, PF_QUANTISE) ? sizeof(float) : 1, buffers},
        {line.operands[1], 1, buffers + BLOCK_SIZE},
        {{line.output, line.output_step, false},
         is(stage, PF_DEQUANTISE) ? sizeof(float) : 1,
         buffers + (size_t)OUTPUT * BLOCK_SIZE}};
    block b = {0, line.pixels, 0, line.channels};
    if (is_adjacent(&sides[0], b) && (stage->input_count < 2 || is_adjacent(&sides[1], b)) &&
        is_adjacent(&sides[OUTPUT], b)) {
        run_block(stage, sides, b);
        return;
    }
    const size_t most = BLOCK_SIZE / (sides[0].element * sides[OUTPUT].element);
    for (; b.channel < line.channels; b.channel += b.channels) {
        b.channels = (size_t)pf_min((int64_t)(line.channels - b.channel), (int64_t)most);
        for (b.pixel = 0; b.pixel < line.pixels; b.pixel += b.pixels) {
            b.pixels =
                (size_t)pf_min((int64_t)(line.pixels - b.pixel), (int64_t)(most / b.channels));
            run_block(stage, sides, b);
        }
    }
}

static void run(const pf_stage *stage, const pf_band *band) {
    pf_run_lines(stage, band, pf_run_line_of_codes);
}

const pf_op_kind pf_codes_kind = {"", pf_broadcast_shape, cycles, prepare, run};
