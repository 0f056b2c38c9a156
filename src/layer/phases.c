#include "layer/phases.h"

pf_axis pf_phase_window(const padfuse_desc *desc, int axis, int64_t first_tap) {
    return (pf_axis){
        .kernel = pf_ceil_div(desc->kernel[axis] - first_tap, pf_phase_tap_step(desc, axis)),
        .stride = 1,
        .dilation = desc->dilation[axis] / pf_gcd(desc->stride[axis], desc->dilation[axis])};
}

pf_phase pf_phase_of(const padfuse_desc *desc, int axis, int64_t first_tap, int64_t count,
                     int64_t input, const padfuse_geometry *geometry) {
    const int64_t stride = desc->stride[axis];
    // Through its first tap, input i reaches output i * stride + landing.
    const int64_t landing = first_tap * desc->dilation[axis] - geometry->pad_before[axis];
    const int64_t first_input = pf_ceil_div(-landing - (count - 1), stride);
    pf_phase phase = {pf_phase_window(desc, axis, first_tap), first_input * stride + landing};
    pf_axis *window = &phase.axis;
    const int64_t overlap = pf_axis_extent(window) - 1;
    window->input = input;
    window->output = pf_ceil_div(geometry->output.size[axis] - phase.first_output, stride);
    window->before = overlap - first_input;
    window->after = window->output + overlap - input - window->before;
    pf_axis_find_interior(window);
    return phase;
}

// By Euclid's extended algorithm, for a value that shares no factor with the modulus.
static int64_t inverse_modulo(int64_t value, int64_t modulus) {
    int64_t rest = modulus;
    int64_t inverse = 1;
    int64_t other = 0;
    while (rest != 0) {
        const int64_t quotient = value / rest;
        const int64_t next_rest = value - quotient * rest;
        const int64_t next_other = inverse - quotient * other;
        value = rest;
        inverse = other;
        rest = next_rest;
        other = next_other;
    }
    return pf_modulo(inverse, modulus);
}

pf_phase_finder pf_phase_finder_of(const padfuse_desc *desc, int axis) {
    const int64_t common = pf_gcd(desc->stride[axis], desc->dilation[axis]);
    const int64_t step = pf_phase_tap_step(desc, axis);
    return (pf_phase_finder){common, step, inverse_modulo(desc->dilation[axis] / common, step),
                             pf_phase_count(desc, axis)};
}
