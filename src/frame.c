// Fills the padding around a tensor that lies inside a larger buffer.
#include "base/status.h"
#include "layer/descriptor.h"
#include "layer/geometry.h"
#include "layer/view.h"

typedef struct {
    const padfuse_desc *desc;
    pf_axis axes[PF_AXES];
    pf_view view; // of the whole buffer
    char *interior;
} frame;

static char *pixel_at(const frame *f, const int64_t position[PF_AXES]) {
    return (char *)((uintptr_t)f->interior + pf_view_offset(&f->view, position));
}

// Writes `count` pixels along a row from those at `source`, whose indices may be PF_FILLED.
static void write_pixels(const frame *f, const int64_t target[PF_AXES],
                         const int64_t source[PF_AXES], int64_t count) {
    bool filled = false;
    for (int a = 0; a < PF_AXES; a++)
        filled |= source[a] == PF_FILLED;
    const size_t step = f->view.stride[PF_X];
    const bool gapless = step == f->view.pixel;
    const size_t bytes = f->view.pixel * (gapless ? (size_t)count : 1);
    const size_t elements = bytes / (size_t)pf_element_size(f->desc->type);
    for (size_t i = 0; i < (gapless ? 1 : (size_t)count); i++) {
        char *to = pixel_at(f, target) + i * step;
        if (filled)
            pf_fill_elements(f->desc, f->desc->border_value, to, elements);
        else
            memcpy(to, pixel_at(f, source) + i * step, bytes);
    }
}

static void fill_row(const frame *f, const int64_t row[PF_AXES]) {
    int64_t target[PF_AXES] = {0};
    int64_t source[PF_AXES] = {0};
    bool inside = true;
    for (int a = 0; a < PF_X; a++) {
        target[a] = row[a];
        source[a] = pf_axis_source(&f->axes[a], row[a]);
        inside &= row[a] >= 0 && row[a] < f->axes[a].input;
    }
    const pf_axis *x = &f->axes[PF_X];
    if (!inside)
        write_pixels(f, target, source, x->input);
    for (int64_t i = -x->before; i < x->after; i++) {
        target[PF_X] = i < 0 ? i : x->input + i;
        source[PF_X] = pf_axis_source(x, target[PF_X]);
        write_pixels(f, target, source, 1);
    }
}

padfuse_status padfuse_fill_frame(const padfuse_desc *desc, const padfuse_shape *shape,
                                  const padfuse_strides *strides, void *interior) {
    padfuse_desc checked;
    PF_TRY(pf_desc_copy(desc, &checked));
    PF_TRY(pf_check_padding(&checked));
    PF_TRY(pf_check_shape(checked.rank, shape));
    if (checked.kind == PADFUSE_DECONV)
        return pf_invalid("kind: a transposed convolution has no padding to fill");
    if (strides == NULL)
        return pf_invalid("strides: the buffer's must be given");

    frame f = {.desc = &checked, .interior = interior};
    for (int a = 0; a < PF_AXES; a++)
        f.axes[a] = pf_plain_axis(a == PF_BATCH ? shape->batch : 1);
    padfuse_shape padded = *shape;
    for (int given = 0; given < checked.rank; given++) {
        if (checked.pad_rule[given] > PADFUSE_PAD_VALID)
            PF_TRY(pf_check_window(&checked, given));
        pf_axis *axis = &f.axes[pf_axis_of(checked.rank, given)];
        axis->input = shape->size[given];
        axis->border = checked.border[given];
        pf_resolve_pads(&checked, given, axis->input, &axis->before, &axis->after);
        axis->before = pf_max(axis->before, 0);
        axis->after = pf_max(axis->after, 0);
        padded.size[given] += axis->before + axis->after;
        if (axis->border == PADFUSE_BORDER_IGNORE)
            axis->before = axis->after = 0;
    }
    const int64_t element = pf_element_size(checked.type);
    PF_TRY(pf_view_make(PF_TENSOR, element, checked.rank, &padded, strides, &f.view));
    if (shape->batch == 0)
        return pf_ok();
    if (interior == NULL || (uintptr_t)interior % (size_t)element != 0)
        return pf_invalid("interior: must not be NULL, and must be aligned to its element");

    pf_range rows[PF_X];
    int64_t row[PF_AXES] = {0};
    for (int a = 0; a < PF_X; a++) {
        rows[a] = (pf_range){-f.axes[a].before, f.axes[a].input + f.axes[a].after};
        row[a] = rows[a].begin;
    }
    do
        fill_row(&f, row);
    while (pf_next_position(row, rows, PF_X));
    return pf_ok();
}
