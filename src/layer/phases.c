#include "layer/phases.h"

pf_axis pf_phase_window(const padfuse_desc *desc, int axis, int64_t first_tap) {
    return (pf_axis){
        .kernel = pf_ceil_div(desc->kernel[axis] - first_tap, pf_phase_tap_step(desc, axis)),
        .stride = 1,
        .dilation = desc->dilation[axis] / pf_gcd(desc->stride[axis], desc->dilation[axis])};
}

pf_phase pf_phase_of(const padfuse_desc *desc, int axis, int64_t first_tap, int64_t input,
                     const padfuse_geometry *geometry) {
    const int64_t stride = desc->stride[axis];
    // Through its first tap, input i reaches output i * stride + landing.
    const int64_t landing = first_tap * desc->dilation[axis] - geometry->pad_before[axis];
    const int64_t first_input = pf_ceil_div(-landing, stride);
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

bool pf_phase_has_taps(const padfuse_desc *desc, int axis, int64_t uncropped) {
    const int64_t count = pf_phase_count(desc, axis);
    if (desc->dilation[axis] == 1)
        return pf_modulo(uncropped, desc->stride[axis]) < count;
    for (int64_t tap = 0; tap < count; tap++)
        if ((uncropped - tap * desc->dilation[axis]) % desc->stride[axis] == 0)
            return true;
    return false;
}
