// Transforms the weights, in double, into the order in which the products read them:
// [chunk][point][panel][piece][input channel][lane].
#include "methods/winograd/winograd.h"

enum { CHUNK_CHANNELS = 64, POINT_CLASSES = 1 << PF_AXES, LANE_GROUP = 4 };

typedef struct {
    size_t shape, points, runs, bias, weights;
    int64_t size;
} form_layout;

static form_layout lay_out(const pf_sublayer *layer, const pf_tile_shape *shape) {
    const int64_t biases = layer->desc->out_channels + layer->kernels->lanes;
    form_layout layout = {.size = pf_panel_table_size(layer, shape->kernel->width)};
    layout.shape = pf_reserve(&layout.size, sizeof *shape);
    layout.points = pf_reserve(&layout.size, shape->points * (int64_t)sizeof(pf_point));
    layout.runs =
        pf_reserve(&layout.size, POINT_CLASSES * shape->pieces * (int64_t)sizeof(pf_depth_run));
    layout.bias = pf_reserve(&layout.size, biases * (int64_t)sizeof(uint32_t));
    layout.weights =
        pf_reserve(&layout.size, pf_size_mul(pf_winograd_panel_words(layer, shape),
                                             pf_panel_count(layer, shape->kernel->width) *
                                                 (int64_t)sizeof(uint32_t)));
    return layout;
}

static void make_shape(const pf_sublayer *layer, pf_tile_shape *shape) {
    const pf_winograd_variant variant = pf_winograd_variant_of(layer);
    shape->kernel = variant.kernel;
    for (int a = 0; a < PF_AXES; a++)
        pf_tile_axis_make(layer, a, variant.scheme[a], &shape->axes[a]);
    pf_tile_shape_total(shape);
}

int64_t pf_winograd_size(const pf_sublayer *layer, const pf_tile_shape *shape) {
    return lay_out(layer, shape).size;
}

int64_t pf_winograd_packed_size(const pf_sublayer *layer) {
    pf_tile_shape shape;
    make_shape(layer, &shape);
    return pf_winograd_size(layer, &shape);
}

int64_t pf_winograd_chunk(const pf_sublayer *layer, const pf_tile_shape *shape) {
    const int64_t limit = pf_ceil_div(CHUNK_CHANNELS, shape->kernel->width);
    return pf_even_piece(pf_panel_count(layer, shape->kernel->width), limit, 1);
}

pf_winograd_form pf_winograd_form_of(const pf_sublayer *layer) {
    const pf_tile_shape *shape =
        (const void *)(layer->packed +
                       pf_panel_table_size(layer, pf_winograd_variant_of(layer).kernel->width));
    const form_layout layout = lay_out(layer, shape);
    return (pf_winograd_form){shape, (const pf_point *)(layer->packed + layout.points),
                              (const uint32_t *)(layer->packed + layout.bias),
                              (const uint32_t *)(layer->packed + layout.weights),
                              pf_winograd_chunk(layer, shape)};
}

// A bit for each axis on which the point is the last, infinity.
static unsigned point_class(const pf_tile_shape *shape, int64_t point) {
    unsigned bits = 0;
    for (int a = PF_X; a >= 0; point /= shape->axes[a--].points)
        bits |= (unsigned)(point % shape->axes[a].points == shape->axes[a].points - 1) << a;
    return bits;
}

// A bit for each axis on which the piece is short. It counts at points with none of those bits.
static unsigned piece_class(const pf_tile_shape *shape, int64_t piece) {
    unsigned bits = 0;
    for (int a = PF_X; a >= 0; piece /= shape->axes[a--].pieces)
        bits |= (unsigned)(piece % shape->axes[a].pieces >= shape->axes[a].full) << a;
    return bits;
}

static pf_point list_runs(const pf_sublayer *layer, const pf_tile_shape *shape, unsigned bits,
                          pf_depth_run *runs) {
    size_t count = 0;
    for (int64_t piece = 0; piece < shape->pieces; piece++) {
        if ((piece_class(shape, piece) & bits) != 0)
            continue;
        const size_t offset =
            (size_t)(piece * layer->desc->in_channels * pf_transformed_size(layer));
        if (count == 0 ||
            runs[count - 1].offset + runs[count - 1].length * sizeof(uint32_t) != offset)
            runs[count++] = (pf_depth_run){offset, 0};
        runs[count - 1].length += (size_t)pf_words_for(layer, layer->group_inputs);
    }
    return (pf_point){runs, count};
}

typedef double lane_group[LANE_GROUP];

typedef struct {
    const pf_sublayer *layer;
    const pf_weights *weights;
    const pf_tile_shape *shape;
    double coefficients[PF_AXES][PF_MAX_POINTS][PF_MAX_POINTS];
    unsigned char classes[PF_MAX_TILE_POINTS];
    uint32_t *next[PF_MAX_TILE_POINTS]; // where each point's weights of this panel go on
    lane_group values[2][PF_MAX_TILE_POINTS];
} packer;

// Transforms [line][tap] to [point][line] on each axis in turn, which restores the axes' order.
static lane_group *transform_piece(const packer *p, lane_group *from, lane_group *to,
                                   int64_t count) {
    for (int i = p->shape->transformed_count - 1; i >= 0; i--) {
        const int a = p->shape->transformed[i];
        const pf_tile_axis *axis = &p->shape->axes[a];
        const int64_t lines = count / axis->taps;
        for (int point = 0; point < axis->points; point++)
            for (int64_t line = 0; line < lines; line++) {
                lane_group sum = {0};
                for (int tap = 0; tap < axis->taps; tap++)
                    for (int lane = 0; lane < LANE_GROUP; lane++)
                        sum[lane] +=
                            p->coefficients[a][point][tap] * from[line * axis->taps + tap][lane];
                memcpy(to[point * lines + line], sum, sizeof sum);
            }
        count = lines * axis->points;
        lane_group *spare = from;
        from = to;
        to = spare;
    }
    return from;
}

#define NO_TAP INT64_MIN

// Where each of a piece's taps is among the weights; returns their count.
static int64_t list_taps(const packer *p, int64_t piece, int64_t *offsets) {
    pf_range box[PF_AXES];
    int64_t first[PF_AXES];
    for (int a = PF_X; a >= 0; piece /= p->shape->axes[a--].pieces) {
        box[a] = (pf_range){0, p->shape->axes[a].taps};
        first[a] = p->shape->axes[a].first_tap[piece % p->shape->axes[a].pieces];
    }
    int64_t at[PF_AXES] = {0};
    int64_t count = 0;
    do {
        int64_t offset = 0;
        for (int a = 0; a < PF_AXES && offset != NO_TAP; a++) {
            const int64_t tap = first[a] + at[a] * p->shape->axes[a].tap_spacing;
            offset = tap < p->layer->kernel[a] ? offset + tap * p->weights->tap_stride[a] : NO_TAP;
        }
        offsets[count++] = offset;
    } while (pf_next_position(at, box, PF_AXES));
    return count;
}

// Some neighbouring output channels' taps of one piece and one input channel.
static void read_taps(const pf_weights *weights, int64_t first, int64_t lanes, const int64_t *taps,
                      int64_t count, lane_group *values) {
    for (int64_t tap = 0; tap < count; tap++)
        for (int64_t i = 0; i < LANE_GROUP; i++)
            values[tap][i] =
                i < lanes && taps[tap] != NO_TAP
                    ? pf_weight_at(weights, first + taps[tap] + i * weights->out_stride)
                    : 0;
}

static void pack_piece(packer *p, const pf_panel *panel, int64_t piece) {
    const pf_weights *weights = p->weights;
    const int64_t width = p->shape->kernel->width;
    const unsigned short_axes = piece_class(p->shape, piece);
    int64_t taps[PF_MAX_TILE_POINTS];
    const int64_t count = list_taps(p, piece, taps);
    const int64_t first = pf_weights_of_output(weights, (int64_t)panel->first_output);
    for (int64_t c = 0; c < p->layer->group_inputs; c++)
        for (int64_t lane = 0; lane < (int64_t)panel->width; lane += LANE_GROUP) {
            const int64_t lanes = pf_min(LANE_GROUP, (int64_t)panel->width - lane);
            read_taps(weights, first + c * weights->in_stride + lane * weights->out_stride, lanes,
                      taps, count, p->values[0]);
            lane_group *result = transform_piece(p, p->values[0], p->values[1], count);
            for (int64_t point = 0; point < p->shape->points; point++)
                for (int64_t i = 0; i < lanes && (p->classes[point] & short_axes) == 0; i++)
                    pf_store_weight(p->layer, (char *)p->next[point], width, lane + i, c,
                                    (float)result[point][i]);
        }
    for (int64_t point = 0; point < p->shape->points; point++)
        if ((p->classes[point] & short_axes) == 0)
            p->next[point] += pf_words_for(p->layer, p->layer->group_inputs) * width;
}

static void pack_chunk(packer *p, const pf_point *points, pf_range panels, uint32_t *to) {
    for (int64_t point = 0; point < p->shape->points; point++) {
        p->next[point] = to;
        for (size_t i = 0; i < points[point].count; i++)
            to += (int64_t)points[point].runs[i].length * p->shape->kernel->width *
                  (panels.end - panels.begin);
    }
    for (int64_t panel = panels.begin; panel < panels.end; panel++)
        for (int64_t piece = 0; piece < p->shape->pieces; piece++)
            pack_piece(p, &pf_panels(p->layer)[panel], piece);
}

// The scale is a power of two times a power of three, and 3 has an inverse modulo 2^32.
static void invert_scale(const pf_sublayer *layer, pf_tile_shape *shape) {
    int64_t scale = pf_integer_bounds_of(pf_winograd_variant_of(layer).scheme).scale;
    for (shape->inverse = 1; scale % 3 == 0; scale /= 3)
        shape->inverse *= 0xaaaaaaabU;
    for (shape->shift = 0; scale > 1; scale /= 2)
        shape->shift++;
}

void pf_winograd_pack(const pf_sublayer *layer, const pf_weights *weights) {
    pf_list_panels(layer, pf_winograd_variant_of(layer).kernel->width,
                   layer->group_inputs * pf_transformed_size(layer));
    pf_tile_shape *shape =
        (void *)(layer->packed +
                 pf_panel_table_size(layer, pf_winograd_variant_of(layer).kernel->width));
    make_shape(layer, shape);
    const form_layout layout = lay_out(layer, shape);
    for (int64_t c = 0; c < layer->desc->out_channels; c++)
        pf_store_dense_bias(layer, weights, c, (uint32_t *)(layer->packed + layout.bias) + c);
    if (weights->integer)
        invert_scale(layer, shape);

    packer p = {.layer = layer, .weights = weights, .shape = shape};
    for (int a = 0; a < PF_AXES; a++)
        for (int point = 0; point < shape->axes[a].points; point++)
            for (int tap = 0; tap < shape->axes[a].taps; tap++)
                p.coefficients[a][point][tap] = pf_weight_coefficient(
                    pf_winograd_variant_of(layer).scheme[a], weights->integer, point, tap);
    pf_point *points = (pf_point *)(layer->packed + layout.points);
    pf_depth_run *runs = (pf_depth_run *)(layer->packed + layout.runs);
    pf_point by_class[POINT_CLASSES];
    for (unsigned bits = 0; bits < POINT_CLASSES; bits++)
        by_class[bits] = list_runs(layer, shape, bits, runs + bits * shape->pieces);
    for (int64_t point = 0; point < shape->points; point++) {
        p.classes[point] = (unsigned char)point_class(shape, point);
        points[point] = by_class[p.classes[point]];
    }

    const int64_t panels = pf_panel_count(layer, shape->kernel->width);
    const int64_t chunk = pf_winograd_chunk(layer, shape);
    for (int64_t first = 0; first < panels; first += chunk)
        pack_chunk(&p, points, (pf_range){first, pf_min(first + chunk, panels)},
                   (uint32_t *)(layer->packed + layout.weights) +
                       first * pf_winograd_panel_words(layer, shape));
}
