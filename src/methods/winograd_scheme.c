// The algebra of one axis: its pieces, the filter transform and the error that comes with it.
#include <math.h>

#include "methods/winograd.h"

bool pf_tile_axis_make(const pf_filter *filter, int a, pf_scheme scheme, pf_tile_axis *axis) {
    const int64_t kernel = filter->kernel[a];
    const int64_t common = pf_gcd(filter->stride[a], filter->dilation[a]);
    *axis = (pf_tile_axis){.outputs = scheme.outputs,
                           .taps = scheme.taps,
                           .points = scheme.outputs + scheme.taps - 1,
                           .tap_spacing = filter->stride[a] / common,
                           .spacing = scheme.outputs > 1 ? filter->dilation[a] / common : 1};
    const int64_t reach = (scheme.taps - 1) * axis->tap_spacing;
    // In order of their first taps, the full pieces come first.
    const int64_t count = pf_comb_count(kernel, scheme.taps, axis->tap_spacing);
    if (count > PF_MAX_PIECES)
        return false;
    axis->pieces = (int)count;
    for (int piece = 0; piece < axis->pieces; piece++) {
        axis->first_tap[piece] = pf_comb_start(piece, scheme.taps, axis->tap_spacing);
        axis->full += axis->first_tap[piece] + reach < kernel;
    }
    return axis->full > 0;
}

void pf_tile_shape_total(pf_tile_shape *shape) {
    shape->points = shape->outputs = shape->pieces = shape->products = 1;
    shape->transformed_count = 0;
    for (int a = 0; a < PF_AXES; a++) {
        const pf_tile_axis *axis = &shape->axes[a];
        shape->points *= axis->points;
        shape->outputs *= axis->outputs;
        shape->pieces *= axis->pieces;
        shape->products *= (axis->points - 1) * axis->pieces + axis->full;
        if (axis->points > 1)
            shape->transformed[shape->transformed_count++] = a;
    }
}

static double finite_point(int points, int index) {
    const int in_pairs = index - (1 - points % 2);
    if (in_pairs < 0)
        return 0;
    const double a = pf_point_pairs[points][in_pairs / 2];
    return in_pairs % 2 == 0 ? a : -a;
}

// The coefficient of x^power in a polynomial of `terms` terms, at a point.
static double monomial(int points, int point, int power, int terms) {
    if (point == points - 1)
        return power == terms - 1;
    double value = 1;
    for (int i = 0; i < power; i++)
        value *= finite_point(points, point);
    return value;
}

double pf_filter_coefficient(pf_scheme scheme, int point, int tap) {
    const int points = scheme.outputs + scheme.taps - 1;
    double value = monomial(points, point, tap, scheme.taps);
    for (int other = 0; other < points - 1 && point != points - 1; other++)
        if (other != point)
            value /= finite_point(points, point) - finite_point(points, other);
    return value;
}

// The input transform's row is the polynomial whose roots are the other finite points.
static double input_row_energy(int points, int point) {
    double row[PF_MAX_POINTS] = {1};
    for (int other = 0; other < points - 1; other++)
        for (int i = points - 1; i > 0 && other != point; i--)
            row[i] -= finite_point(points, other) * row[i - 1];
    double energy = 0;
    for (int i = 0; i < points; i++)
        energy += row[i] * row[i];
    return energy;
}

double pf_error_gain(pf_scheme scheme) {
    const int points = scheme.outputs + scheme.taps - 1;
    double energy[PF_MAX_OUTPUTS] = {0};
    double worst = 0;
    for (int point = 0; point < points; point++) {
        double filter = 0;
        for (int tap = 0; tap < scheme.taps; tap++) {
            const double coefficient = pf_filter_coefficient(scheme, point, tap);
            filter += coefficient * coefficient;
        }
        const double product = filter * input_row_energy(points, point);
        for (int i = 0; i < scheme.outputs; i++) {
            const double weight = monomial(points, point, i, scheme.outputs);
            energy[i] += weight * weight * product;
            worst = fmax(worst, energy[i]);
        }
    }
    return sqrt(worst / scheme.taps);
}
