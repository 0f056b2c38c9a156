// The two reductions of an instance or group norm. `moments` cuts each image into chunks, whatever
// the workers, and gives each chunk's means and then its variances. `statistics` joins those, and
// gives one pixel of scales and then shifts, which an element-wise operation applies.
#include "network/stage.h"

enum {
    MOST_CHUNKS = 64,
    CHUNK_ELEMENTS = 65536,
    SLAB = 512,  // channels at a time
    BLOCK = 256, // pixels that are added up in float32
    FIRST_BLOCK = 8,
};

// Of some values, with the sum of their squared differences from the mean.
typedef struct {
    double count, mean, squares;
} moments;

// By the formula of Chan, Golub and LeVeque.
static void join(moments *to, moments other) {
    const double count = to->count + other.count;
    const double difference = other.mean - to->mean;
    const double share = other.count / count;
    to->mean += difference * share;
    to->squares += other.squares + difference * difference * to->count * share;
    to->count = count;
}

static padfuse_status shape_of_moments(pf_stage *stage) {
    const pf_stage *input = pf_input_of(stage, 0);
    const int64_t pixels = pf_pixels_of_image(input);
    const int64_t chunks =
        pf_clamp(pf_size_mul(pixels, input->tensor.channels) / CHUNK_ELEMENTS, 1, MOST_CHUNKS);
    stage->shape = (padfuse_shape){.batch = input->shape.batch, .size = {pf_min(chunks, pixels)}};
    return pf_ok();
}

static double cycles_of_moments(const pf_stage *stage) {
    return 1.5 * pf_vectors_of(pf_input_of(stage, 0)) + 20 * pf_elements_of(stage);
}

typedef struct {
    float pivots[SLAB], sums[SLAB], squares[SLAB];
    moments totals[SLAB];
} scratch;

static padfuse_status prepare_moments(pf_stage *stage) {
    stage->reads_all = true;
    stage->workspace_size = sizeof(scratch);
    return pf_ok();
}

// Each of the job's channels is one of the slab's `channels`, which it may have several times over.
// Sums about the mean so far lose nothing to a mean that is far from 0.
static void add_block(const pf_stage *stage, scratch *s, pf_moments_job job, size_t channels) {
    const size_t padded = (size_t)pf_round_up((int64_t)job.channels, PF_MAX_LANES);
    for (size_t c = 0; c < padded; c++) {
        s->pivots[c] = c < channels ? (float)s->totals[c].mean : s->pivots[c - channels];
        s->sums[c] = s->squares[c] = 0;
    }
    stage->network->own_kernels->moments(&job);
    const size_t values = job.pixels * (job.channels / channels);
    const double share = 1 / (double)values;
    for (size_t c = 0; c < channels; c++) {
        double sum = 0;
        double squares = 0;
        for (size_t lane = c; lane < job.channels; lane += channels) {
            sum += s->sums[lane];
            squares += s->squares[lane];
        }
        join(&s->totals[c],
             (moments){(double)values, s->pivots[c] + sum * share, squares - sum * sum * share});
    }
}

static void add_up_slab(const pf_stage *stage, scratch *s, pf_address first, size_t pixels,
                        size_t channels) {
    const size_t step = pf_input_of(stage, 0)->stride[PF_X];
    // Thin pixels without gaps go several as one.
    const size_t most_fold =
        step == channels * sizeof(float) && channels < PF_MAX_LANES ? PF_MAX_LANES : 1;
    for (size_t c = 0; c < channels; c++)
        s->totals[c] = (moments){0, ((const float *)first)[c], 0};
    for (size_t done = 0, most = FIRST_BLOCK; done < pixels; most = BLOCK) {
        const size_t fold = pixels - done >= most_fold ? most_fold : 1;
        const size_t count = (size_t)pf_min((int64_t)((pixels - done) / fold), (int64_t)most);
        add_block(stage, s,
                  (pf_moments_job){first + done * step, fold * step, count, fold * channels,
                                   s->pivots, s->sums, s->squares},
                  channels);
        done += count * fold;
    }
}

static void run_moments(const pf_stage *stage, const pf_band *band) {
    const pf_stage *input = pf_input_of(stage, 0);
    const int64_t channels = input->tensor.channels;
    scratch *s = (scratch *)band->workspace;
    for (int64_t chunk = band->rows.begin; chunk < band->rows.end; chunk++) {
        const pf_range pixels = pf_share(pf_pixels_of_image(input), chunk, pf_rows_of(stage));
        const pf_address first = band->inputs[0] + (size_t)pixels.begin * input->stride[PF_X];
        float *means = (float *)(band->output + (size_t)chunk * pf_row_size(stage));
        for (int64_t slab = 0; slab < channels; slab += SLAB) {
            const int64_t count = pf_min(channels - slab, SLAB);
            add_up_slab(stage, s, first + (size_t)slab * sizeof(float),
                        (size_t)(pixels.end - pixels.begin), (size_t)count);
            for (int64_t c = 0; c < count; c++) {
                means[slab + c] = (float)s->totals[c].mean;
                means[channels + slab + c] = (float)(s->totals[c].squares / s->totals[c].count);
            }
        }
    }
}

static padfuse_status shape_of_statistics(pf_stage *stage) {
    stage->shape = (padfuse_shape){.batch = pf_input_of(stage, 0)->shape.batch, .size = {1, 1, 1}};
    return pf_ok();
}

static double cycles_of_statistics(const pf_stage *stage) {
    return 10 * pf_elements_of(pf_input_of(stage, 0));
}

static padfuse_status prepare_statistics(pf_stage *stage) {
    stage->reads_all = true;
    return pf_ok();
}

static moments moments_of_group(const pf_stage *chunks, pf_address first, pf_range group) {
    const pf_stage *input = pf_input_of(chunks, 0);
    moments total = {0, 0, 0};
    for (int64_t chunk = 0; chunk < pf_rows_of(chunks); chunk++) {
        const pf_range pixels = pf_share(pf_pixels_of_image(input), chunk, pf_rows_of(chunks));
        const double count = (double)(pixels.end - pixels.begin);
        const float *means = (const float *)(first + (size_t)chunk * pf_row_size(chunks));
        for (int64_t c = group.begin; c < group.end; c++)
            join(&total, (moments){count, means[c], count * means[input->tensor.channels + c]});
    }
    return total;
}

static void run_statistics(const pf_stage *stage, const pf_band *band) {
    const pf_norm_parameters *norm = stage->op->norm;
    const int64_t channels = stage->tensor.channels / 2;
    float *scales = (float *)band->output;
    for (int64_t index = 0; index < norm->groups; index++) {
        const pf_range group = pf_piece_of(index, channels / norm->groups, channels);
        const moments total = moments_of_group(pf_input_of(stage, 0), band->inputs[0], group);
        // Rounding may leave a constant image's variance just below 0. A NaN stays.
        const double variance = total.squares < 0 ? 0 : total.squares / total.count;
        const double inverse = 1 / sqrt(variance + norm->epsilon);
        for (int64_t c = group.begin; c < group.end; c++) {
            scales[c] = (float)(inverse * pf_constant_at(norm->affine.scale, c));
            scales[channels + c] =
                (float)(pf_constant_at(norm->affine.shift, c) - total.mean * scales[c]);
        }
    }
}

const pf_op_kind pf_moments_kind = {"moments", shape_of_moments, cycles_of_moments, prepare_moments,
                                    run_moments};
const pf_op_kind pf_statistics_kind = {"statistics", shape_of_statistics, cycles_of_statistics,
                                       prepare_statistics, run_statistics};
