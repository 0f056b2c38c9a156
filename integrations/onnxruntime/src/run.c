#include "run.h"

// Moving an element takes about as long as this many multiply-adds.
static const double work_of_an_element = 8;

// Conversions are split between cache lines of channels, so that no two threads write to one.
enum { CHANNELS_IN_A_LINE = CACHE_LINE / sizeof(float) };

typedef struct {
    OrtKernelContext *context;
    thread_count *threads;
    scratch *memory;
    const schedule *schedule;
} region_run;

static float *port_data(const region_run *run, int port_index) {
    return ((float **)run->memory->port_data.data)[port_index];
}

static float *tensor_data(const region_run *run, int tensor) {
    const placed_tensor *t = &run->schedule->tensors[tensor];
    char *base = t->port == NONE ? run->memory->arena.data : (char *)port_data(run, t->port);
    return (float *)(base + t->offset);
}

typedef struct {
    const placed_tensor *tensor;
    float *channels_first, *channels_last;
    bool importing;
    int64_t lines; // in each image's channels
} conversion;

// A range of one image's channels is the only view that is dense on the channels-first side.
static padfuse_status convert_part(const void *job, size_t part, size_t parts) {
    const conversion *c = job;
    const placed_tensor *t = c->tensor;
    const int64_t channels = t->shape.channels;
    const int64_t all_lines = t->shape.batch * c->lines;
    const int64_t end = all_lines * (int64_t)(part + 1) / (int64_t)parts;
    padfuse_status status = {PADFUSE_OK, ""};
    for (int64_t line = all_lines * (int64_t)part / (int64_t)parts;
         line < end && status.code == PADFUSE_OK; line += c->lines - line % c->lines) {
        const int64_t image = line / c->lines;
        const int64_t from = line % c->lines * CHANNELS_IN_A_LINE;
        const int64_t to = from + (end - line) * CHANNELS_IN_A_LINE;
        padfuse_shape shape = t->shape;
        shape.batch = 1;
        shape.channels = (to < channels ? to : channels) - from;
        float *first = c->channels_first + (image * channels + from) * pixel_count(t);
        float *last = c->channels_last + image * t->strides.batch + from;
        status =
            c->importing
                ? padfuse_to_channels_last(PADFUSE_F32, t->rank, &shape, &t->strides, first, last)
                : padfuse_to_channels_first(PADFUSE_F32, t->rank, &shape, &t->strides, last, first);
    }
    return status;
}

static OrtStatus *run_conversion(const region_run *run, const step *s) {
    const int tensor = run->schedule->program->ports[s->port].tensor;
    const placed_tensor *t = &run->schedule->tensors[tensor];
    if (t->port == s->port || t->shape.batch == 0)
        return NULL;
    const conversion job = {.tensor = t,
                            .channels_first = port_data(run, s->port),
                            .channels_last = tensor_data(run, tensor),
                            .importing = s->kind == STEP_IMPORT,
                            .lines = (t->shape.channels - 1) / CHANNELS_IN_A_LINE + 1};
    const split division =
        split_work(run->threads, 2 * work_of_an_element * (double)element_count(t),
                   (size_t)(t->shape.batch * job.lines));
    return run_parts(run->threads, run->context, division, convert_part, &job, s->name);
}

typedef struct {
    const padfuse_plan *plan;
    padfuse_buffers buffers; // with the workspace of the first part
} layer_job;

static padfuse_status run_layer_part(const void *job, size_t part, size_t parts) {
    const layer_job *l = job;
    padfuse_buffers buffers = l->buffers;
    buffers.workspace = (char *)buffers.workspace + part * buffers.workspace_size;
    return padfuse_run_part(l->plan, &buffers, part, parts);
}

static OrtStatus *run_layer(const region_run *run, const step *s, const padfuse_plan *plan) {
    const placed_tensor *input = &run->schedule->tensors[s->input];
    const placed_tensor *output = &run->schedule->tensors[s->output];
    if (input->shape.batch == 0)
        return NULL;
    const padfuse_plan_info *info = padfuse_plan_get_info(plan);
    const double moved = (double)element_count(input) + (double)element_count(output);
    const split division = split_work(
        run->threads, info->multiply_adds + work_of_an_element * moved, info->useful_parts);

    // The size for the whole region, so that a part keeps one workspace from layer to layer.
    const size_t workspace_size = round_to_lines(run->schedule->workspace_size);
    block *workspaces = &run->memory->workspaces;
    TRY(block_reserve(workspaces, division.parts, workspace_size));
    layer_job job = {plan,
                     padfuse_buffers_init(tensor_data(run, s->input), tensor_data(run, s->output),
                                          workspaces->data, workspace_size)};
    if (s->residual != NONE)
        job.buffers.residual = tensor_data(run, s->residual);
    return run_parts(run->threads, run->context, division, run_layer_part, &job, s->name);
}

static OrtStatus *bind_input(const OrtKernelContext *context, const port *input,
                             padfuse_shape *shape, float **data) {
    const OrtValue *value = NULL;
    TRY(ort->KernelContext_GetInput(context, input->position, &value));
    if (value == NULL)
        return failure(ORT_INVALID_ARGUMENT, "%s: is missing", input->name);
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    const int64_t *dims = NULL;
    size_t dim_count = 0;
    TRY(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &dims, &dim_count));
    if (type != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT ||
        dim_count != (size_t)input->rank + FIRST_AXIS_DIM)
        return failure(ORT_INVALID_ARGUMENT, "%s: must be float32 with %d dimensions", input->name,
                       input->rank + FIRST_AXIS_DIM);
    *shape = (padfuse_shape){.batch = dims[BATCH_DIM], .channels = dims[CHANNEL_DIM]};
    memcpy(shape->size, dims + FIRST_AXIS_DIM, input->rank * sizeof *dims);
    const void *elements = NULL;
    TRY(ort->GetTensorData(value, &elements));
    *data = (float *)elements; // no step writes to an input's port
    return NULL;
}

static OrtStatus *bind_output(const region_run *run, const port *output, float **data) {
    const placed_tensor *t = &run->schedule->tensors[output->tensor];
    int64_t dims[MAX_DIMS] = {t->shape.batch, t->shape.channels};
    memcpy(dims + FIRST_AXIS_DIM, t->shape.size, t->rank * sizeof *dims);
    OrtValue *value = NULL;
    TRY(ort->KernelContext_GetOutput(run->context, output->position, dims, FIRST_AXIS_DIM + t->rank,
                                     &value));
    if (value == NULL)
        return failure(ORT_FAIL, "%s: could not be allocated", output->name);
    void *elements = NULL;
    TRY(ort->GetTensorMutableData(value, &elements));
    *data = elements;
    return NULL;
}

static OrtStatus *run_steps(const region_run *run) {
    const program *p = run->schedule->program;
    float **data = run->memory->port_data.data;
    TRY(block_reserve(&run->memory->arena, 1, run->schedule->arena_size));
    for (int i = p->input_count; i < p->port_count; i++)
        TRY(bind_output(run, &p->ports[i], &data[i]));
    for (int i = 0; i < p->step_count; i++) {
        if (p->steps[i].kind == STEP_LAYER)
            TRY(run_layer(run, &p->steps[i], run->schedule->plans[i]));
        else if (p->steps[i].kind != STEP_JOIN)
            TRY(run_conversion(run, &p->steps[i]));
    }
    return NULL;
}

static OrtStatus *schedule_and_run(schedule_cache *schedules, region_run *run) {
    const program *p = schedules->program;
    TRY(block_reserve(&run->memory->input_shapes, p->input_count, sizeof(padfuse_shape)));
    TRY(block_reserve(&run->memory->port_data, p->port_count, sizeof(float *)));
    padfuse_shape *shapes = run->memory->input_shapes.data;
    float **data = run->memory->port_data.data;
    for (int i = 0; i < p->input_count; i++)
        TRY(bind_input(run->context, &p->ports[i], &shapes[i], &data[i]));

    shared_schedule *shared = NULL;
    TRY(schedule_acquire(schedules, shapes, &shared));
    run->schedule = &shared->schedule;
    OrtStatus *status = run_steps(run);
    schedule_release(schedules, shared);
    return status;
}

OrtStatus *run_region(schedule_cache *schedules, scratch_pool *pool, thread_count *threads,
                      OrtKernelContext *context) {
    region_run run = {.context = context, .threads = threads, .memory = scratch_take(pool)};
    if (run.memory == NULL)
        return out_of_memory();
    OrtStatus *status = schedule_and_run(schedules, &run);
    scratch_return(pool, run.memory);
    return status;
}
