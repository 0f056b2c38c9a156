// A stage is an operation at one size, and its kind says how to size it and to run it.
#ifndef PF_NETWORK_STAGE_H
#define PF_NETWORK_STAGE_H

#include "band.h"
#include "network/network.h"

typedef struct pf_stage {
    // These are those of its own operation, unless it is an add that a convolution does.
    const pf_op *op;
    const int32_t *inputs;
    int32_t input_count; // whose elements it reads
    int32_t fused_inputs[2];
    pf_epilogue epilogue;

    const padfuse_network *network;
    const struct pf_stage *all; // which `inputs` index

    // Its tensor, as if it were stored whole. Only the pixels may have gaps between them.
    pf_tensor_type tensor;
    padfuse_shape shape;
    int64_t size[PF_AXES];
    size_t stride[PF_AXES]; // in bytes

    bool is_live;          // it has elements, and an output needs them
    bool is_idle;          // they are in the caller's memory already, or will be left there
    padfuse_layout layout; // of an input's or an output's memory
    int32_t readers, last_reader;

    // From its kind's `prepare`:
    pf_reach reach; // into its first input
    int64_t grain;  // of its rows
    bool reads_all; // of an input for each row, so that it has no reach
    int64_t units;  // that workers can share, if it runs whole
    double cycles;  // modelled, without the memory
    int64_t weight_size;
    size_t workspace_size;
    const char *kernel;
    padfuse_plan *plan; // of a layer

    int32_t storage; // the root that its tensor lies in
    // Of a root:
    int32_t first_use, last_use; // the stages that write or read any of its channels
    bool has_views;
    padfuse_place place;
    int32_t port; // in the caller's memory: the inputs are numbered first, and then the outputs
    size_t offset, storage_size;

    // In a chain:
    int64_t pace;     // the most rows at a time
    int64_t capacity; // the rows of a root's band
    int32_t step;

    // In a stream: the most rows of a band, and otherwise 0. Its shape then has PF_NOMINAL_ROWS.
    int64_t streamed_rows;
} pf_stage;

// The fewest that an element-wise operation does not repeat.
enum { PF_NOMINAL_ROWS = 2 };

enum { PF_MOST_OPERANDS = 3 };

// Some rows of one image. The addresses are those that its row 0 would have.
typedef struct {
    pf_address inputs[PF_MOST_OPERANDS], output;
    pf_range rows;
    bool is_unwrapped; // its input has the rows beyond its ends that a reach wraps to
    // In a stream, the rows of its first input and of its own that the addresses give, and the pads
    // between them. These replace the stage's. Otherwise it is NULL.
    const pf_axis *time;
    char *workspace; // on a cache line
} pf_band;

typedef struct pf_op_kind {
    const char *name;
    // Sets the batch and the sizes of the stage's shape, from those of its inputs.
    padfuse_status (*shape)(pf_stage *stage);
    // Modelled, for one thread and tensors in the cache. It needs only the shapes.
    double (*cycles)(const pf_stage *stage);
    // Optional. By default each row reads that row of the inputs, and needs no workspace.
    padfuse_status (*prepare)(pf_stage *stage);
    // NULL for a view.
    void (*run)(const pf_stage *stage, const pf_band *band);
} pf_op_kind;

extern const pf_op_kind pf_input_kind, pf_output_kind, pf_view_kind, pf_layer_kind, pf_pad_kind,
    pf_elementwise_kind, pf_moments_kind, pf_statistics_kind, pf_resize_kind,
    pf_depth_to_space_kind, pf_codes_kind, pf_recentre_kind;

static inline const pf_stage *pf_input_of(const pf_stage *stage, int index) {
    return &stage->all[stage->inputs[index]];
}

// Whether each of its elements follows from those at the same place in its inputs.
static inline bool pf_is_elementwise(const pf_op *op) {
    return op->kind == &pf_elementwise_kind || op->kind == &pf_codes_kind ||
           op->kind == &pf_recentre_kind;
}

static inline bool pf_dequantises(const pf_op *op) {
    return op->kind == &pf_codes_kind && op->tensor.type == PADFUSE_F32;
}

// Views count, since a chain follows its rows through them.
static inline bool pf_takes_part(const pf_stage *stage) {
    return stage->is_live && !stage->is_idle;
}

// Only a first input is read through a window. A residual or an operand has the stage's own rows.
static inline const pf_reach *pf_reach_into(const pf_stage *stage, int index) {
    static const pf_reach own_rows = {.scale = 1};
    return index == 0 ? &stage->reach : &own_rows;
}

static inline int pf_row_axis(const pf_stage *stage) {
    return pf_axis_of(stage->tensor.rank, 0);
}

static inline int64_t pf_rows_of(const pf_stage *stage) {
    return stage->shape.size[0];
}

static inline size_t pf_row_size(const pf_stage *stage) {
    return stage->stride[pf_row_axis(stage)];
}

// In bytes, without the gap after it.
static inline size_t pf_pixel_size(const pf_stage *stage) {
    return (size_t)(stage->tensor.channels * pf_element_size(stage->tensor.type));
}

// From a pixel of its root to its own channels.
static inline size_t pf_channel_offset(const pf_stage *stage) {
    return (size_t)(stage->network->ops[stage - stage->all].first_channel *
                    pf_element_size(stage->tensor.type));
}

static inline int64_t pf_pixels_of_image(const pf_stage *stage) {
    return pf_size_mul(pf_size_mul(stage->size[PF_Z], stage->size[PF_Y]), stage->size[PF_X]);
}

static inline double pf_elements_of(const pf_stage *stage) {
    return (double)stage->size[PF_BATCH] * (double)pf_pixels_of_image(stage) *
           (double)stage->tensor.channels;
}

static inline double pf_vectors_of(const pf_stage *stage) {
    return pf_elements_of(stage) / stage->network->kernels->lanes;
}

// For work that takes a whole vector of bytes at a time, whatever the type.
static inline double pf_vectors_to_move(const pf_stage *stage) {
    return pf_vectors_of(stage) * (double)pf_element_size(stage->tensor.type) / sizeof(float);
}

static inline const pf_kernels *pf_kernels_of(const pf_stage *stage) {
    return pf_is_8bit(stage->tensor.type) ? stage->network->kernels_8bit : stage->network->kernels;
}

// Of an input or an output, in the caller's memory.
static inline size_t pf_port_element_size(const pf_stage *stage) {
    return stage->op->codes != NULL ? sizeof(float) : (size_t)pf_element_size(stage->tensor.type);
}

static inline size_t pf_port_image_size(const pf_stage *stage) {
    return (size_t)(pf_pixels_of_image(stage) * stage->tensor.channels) *
           pf_port_element_size(stage);
}

static inline size_t pf_port_row_size(const pf_stage *stage) {
    return pf_port_image_size(stage) / (size_t)pf_rows_of(stage);
}

static inline bool pf_is_empty(const pf_stage *stage) {
    return stage->size[PF_BATCH] == 0 || pf_pixels_of_image(stage) == 0;
}

// The band's pixels. The batch axis has the one index 0.
static inline void pf_box_of(const pf_stage *stage, const pf_band *band, pf_range box[PF_AXES],
                             int64_t first[PF_AXES]) {
    for (int a = 0; a < PF_AXES; a++) {
        box[a] = a == pf_row_axis(stage) ? band->rows
                                         : (pf_range){0, a == PF_BATCH ? 1 : stage->size[a]};
        first[a] = box[a].begin;
    }
}

static inline size_t pf_offset_of(const pf_stage *stage, const int64_t at[PF_AXES]) {
    size_t offset = 0;
    for (int a = PF_Z; a < PF_AXES; a++)
        offset += (size_t)at[a] * stage->stride[a];
    return offset;
}

#endif
