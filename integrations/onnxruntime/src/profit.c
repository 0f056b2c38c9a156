#include "profit.h"

#include "fusion.h"

// Work is counted in multiply-adds. Timed alone beside the CPU provider, layers break even at
// about this much.
static const double work_to_repay_a_conversion = 64; // for each element converted
static const double work_of_a_pass = 24;             // for each element that a layer writes
// A 1x1 convolution is a plain matrix product, at which the CPU provider is nearly as fast.
static const double worth_of_pointwise_work = 0.125;

// Counts how often the region's layers read each value.
static void count_reads(const network *net, int region, int *reads) {
    memset(reads, 0, net->graph.value_count * sizeof *reads);
    for (const layer *l = net->layers; l != net->layers + net->graph.node_count; l++)
        for (int i = 0; i < l->input_count && l->region == region; i++)
            reads[l->inputs[i]]++;
}

static bool is_made_in(const network *net, int region, int value) {
    const int producer = net->graph.values[value].producer;
    return producer != NONE && net->layers[producer].region == region;
}

static bool is_needed_outside(const network *net, const int *reads, int value) {
    return net->graph.values[value].is_output || net->readers[value] > reads[value];
}

static bool folds_into_a_reader(const network *net, int pad) {
    const layer *padding = &net->layers[pad];
    for (int n = pad + 1; n < net->graph.node_count; n++) {
        const layer *l = &net->layers[n];
        if (l->kind == LAYER_WINDOW && l->inputs[0] == padding->output &&
            fuse_backwards(net, n).input != padding->output)
            return true;
    }
    return false;
}

static bool earns_its_place(const network *net, const int *reads, int n) {
    const layer *l = &net->layers[n];
    int made_inside = 0;
    int converted_anyway = 0;
    for (int i = 0; i < l->input_count; i++) {
        made_inside += is_made_in(net, l->region, l->inputs[i]);
        converted_anyway += reads[l->inputs[i]] > 1;
    }
    if (reads[l->output] == 0) {
        if (l->kind == LAYER_CONCAT)
            return made_inside == l->input_count;
        // An Add of two inner tensors leaves one to convert in place of two.
        return made_inside == 2 || fuse_backwards(net, n).core != n;
    }
    if (made_inside > 0 || converted_anyway == l->input_count)
        return true;
    if (is_needed_outside(net, reads, l->output))
        return false;
    return l->kind == LAYER_CONCAT || (l->kind == LAYER_PAD && folds_into_a_reader(net, n));
}

static void trim_region(network *net, int region, int *reads) {
    count_reads(net, region, reads);
    for (bool trimmed = true; trimmed;) {
        trimmed = false;
        for (int n = 0; n < net->graph.node_count; n++) {
            layer *l = &net->layers[n];
            if (l->region != region || l->kind == LAYER_WINDOW || earns_its_place(net, reads, n))
                continue;
            refuse(l, "it would neither fuse nor save a conversion");
            for (int i = 0; i < l->input_count; i++)
                reads[l->inputs[i]]--;
            trimmed = true;
        }
    }
}

void trim_regions(network *net, int *reads) {
    for (int region = 0; region < net->graph.node_count; region++)
        if (net->layers[region].region == region)
            trim_region(net, region, reads);
}

static double count_pixels(const extents *shape) {
    double pixels = 1;
    for (int dim = FIRST_AXIS_DIM; dim < shape->dim_count; dim++)
        pixels *= likely_size(shape, dim);
    return pixels;
}

static double count_elements(const extents *shape) {
    return likely_size(shape, BATCH_DIM) * likely_size(shape, CHANNEL_DIM) * count_pixels(shape);
}

static double count_converted(const extents *shape) {
    const bool one_layout = likely_size(shape, CHANNEL_DIM) == 1 || count_pixels(shape) == 1;
    return one_layout ? 0 : count_elements(shape);
}

static double count_work(const layer *l, const extents *shapes) {
    const padfuse_desc *desc = &l->desc;
    const double outputs = count_elements(&shapes[l->output]);
    if (l->kind != LAYER_WINDOW)
        return outputs * work_of_a_pass;
    const double inputs = count_elements(&shapes[l->inputs[0]]);
    if (is_global_pool(desc))
        return inputs;
    double taps = 1;
    for (int axis = 0; axis < desc->rank; axis++)
        taps *= (double)desc->kernel[axis];
    if (!is_convolution(desc))
        return outputs * taps;
    const double positions = desc->kind == PADFUSE_DECONV ? inputs / (double)desc->in_channels
                                                          : outputs / (double)desc->out_channels;
    return positions * (double)l->weights.count * (taps == 1 ? worth_of_pointwise_work : 1);
}

const char *judge_region(const network *net, const extents *shapes, int region, bool claim_all,
                         int *reads) {
    count_reads(net, region, reads);
    bool has_window = false;
    bool has_output = false;
    bool has_dispute = false;
    double work = 0;
    double converted = 0;
    for (const layer *l = net->layers; l != net->layers + net->graph.node_count; l++) {
        if (l->region != region)
            continue;
        has_window = has_window || l->kind == LAYER_WINDOW;
        has_dispute = has_dispute || l->dispute != NULL;
        work += count_work(l, shapes);
        if (is_needed_outside(net, reads, l->output)) {
            has_output = true;
            converted += count_converted(&shapes[l->output]);
        }
    }
    for (int value = 0; value < net->graph.value_count; value++)
        if (reads[value] > 0 && !is_made_in(net, region, value))
            converted += count_converted(&shapes[value]);

    if (!has_window)
        return "it has no convolution or pool beside it";
    if (!has_output)
        return "nothing uses its result";
    if (!claim_all && !has_dispute && work < converted * work_to_repay_a_conversion)
        return "its region has too little work to repay the conversions";
    return NULL;
}
