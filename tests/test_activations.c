// Each activation is accurate over all of float32, after each kind of kernel.
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "support/check.h"
#include "support/compare.h"
#include "support/isas.h"
#include "support/reference.h"
#include "support/rig.h"

enum { SAMPLES = 11 * 2048 };

// Each passes its input through unchanged when its weights are 1. The first spreads an input over
// nine outputs; the others have a vector and a tail of channels.
static const char *const identity_layers[] = {
    "conv in=1,22528,1 out=9 kernel=1",
    "conv in=1,2048,11 out=11 groups=11 kernel=1",
    "maxpool in=1,2048,11 kernel=1 stride=1",
    "avgpool in=1,2048,11 kernel=1 stride=1",
};

static array sample_inputs(void) {
    static const float landmarks[] = {0, 3, 6, FLT_MIN, FLT_TRUE_MIN, FLT_MAX, INFINITY, NAN};
    array samples = array_new(SAMPLES);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(landmarks); i++) {
        samples.at[count++] = landmarks[i];
        samples.at[count++] = -landmarks[i];
    }
    rng random = {1};
    for (int exponent = FLT_MIN_EXP; exponent < FLT_MAX_EXP; exponent++)
        for (int sign = -1; sign <= 1; sign += 2)
            samples.at[count++] = ldexp(sign * (double)rng_float(&random, 1, 1.99), exponent);
    // Past 104, exp(-x) is below the smallest float.
    for (; count < SAMPLES; count++)
        samples.at[count] = count % 4 ? rng_float(&random, -8, 8) : rng_float(&random, -110, 110);
    return samples;
}

static bool is_acceptable(const padfuse_desc *desc, double x, double actual) {
    const double expected = reference_activation(desc, x);
    // x times a gate is NaN at minus infinity by its formula, and 0 in the limit.
    const bool is_gated =
        desc->activation == PADFUSE_ACT_SILU || desc->activation == PADFUSE_ACT_GELU;
    if (is_gated && x == -INFINITY && actual == 0)
        return true;
    if (isnan(expected))
        return isnan(actual);
    if (actual == (float)expected)
        return true;
    return isfinite(expected) &&
           fabs(actual - expected) <= ACTIVATION_TOLERANCE * fmax(1, fabs(expected));
}

static void check_after(const char *identity, const char *activation) {
    char notation[128];
    snprintf(notation, sizeof notation, "%s act=%s", identity, activation);
    set_context("%s", notation);
    test_layer layer = layer_parse(notation);
    layer.input = sample_inputs();
    if (is_convolution(&layer.desc))
        layer.weights = array_new((size_t)layer.desc.out_channels);
    for (size_t i = 0; i < layer.weights.count; i++)
        layer.weights.at[i] = 1;

    FOR_EACH_ISA(isa) {
        layer_result result = run_layer(&layer, (rig_options){.isa = isa});
        const size_t copies = result.values.count / SAMPLES;
        REQUIRE(copies > 0, "too few outputs");
        for (size_t i = 0; i < result.values.count; i++) {
            const double x = layer.input.at[i / copies];
            REQUIRE(is_acceptable(&layer.desc, x, result.values.at[i]), "%.9g gave %.9g, not %.9g",
                    x, result.values.at[i], reference_activation(&layer.desc, x));
        }
        result_free(&result);
    }
    layer_free(&layer);
    clear_context();
}

static void activation_is_accurate(void **state) {
    for (size_t i = 0; i < COUNT_OF(identity_layers); i++)
        check_after(identity_layers[i], *state);
}

#define ACTIVATION(notation)                                                                       \
    { notation, activation_is_accurate, NULL, print_context, notation }

int main(void) {
    const struct CMUnitTest tests[] = {
        ACTIVATION("none"),       ACTIVATION("relu"),
        ACTIVATION("relu6"),      ACTIVATION("clamp:-1.5:2.25"),
        ACTIVATION("leaky:0.1"),  ACTIVATION("leaky:1.5"),
        ACTIVATION("leaky:-0.5"), ACTIVATION("hardswish"),
        ACTIVATION("silu"),       ACTIVATION("sigmoid"),
        ACTIVATION("tanh"),       ACTIVATION("gelu"),
        ACTIVATION("elu"),        TEST(expected_instruction_sets_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
