#include "census.h"

#include "check.h"
#include "isas.h"

// Each must run in both types on every instruction set, unless a flag excuses it.
enum { NEEDS_VECTORS = 1, FLOAT_ONLY = 2, NOT_WITH_DOT_PRODUCTS = 4, ONLY_DOT_PRODUCTS = 8 };
static const struct {
    const char *name; // a final * stands for any ending
    int flags;
} expected_kernels[] = {
    {"dense", 0},
    {"dense-one-vector", 0},
    {"dense-dot", NEEDS_VECTORS},
    {"dense-groups", NEEDS_VECTORS | FLOAT_ONLY},
    {"planar", NEEDS_VECTORS},
    {"fft", FLOAT_ONLY},
    {"winograd*", NOT_WITH_DOT_PRODUCTS},
    {"depthwise", FLOAT_ONLY},
    {"depthwise-dot", ONLY_DOT_PRODUCTS},
    {"depthwise-folded", NEEDS_VECTORS},
    {"depthwise-staged", 0},
    {"pool", 0},
    {"pool-separable", 0},
    {"pool-global", FLOAT_ONLY},
    {"pool-staged", 0},
    {"pool-window", 0},
};

static size_t kernel_runs[ISA_LIMIT][COUNT_OF(expected_kernels)][2]; // float, then 8 bits

static bool matches(const char *pattern, const char *kernel) {
    const size_t length = strcspn(pattern, "*");
    return strncmp(pattern, kernel, length) == 0 && (pattern[length] || !kernel[length]);
}

bool is_fast_algorithm(const char *kernel) {
    return matches("winograd*", kernel) || matches("fft", kernel);
}

void note_kernel_ran(padfuse_isa max_isa, const padfuse_plan_info *info, padfuse_type type) {
    note_isa_ran(max_isa);
    for (size_t i = 0; i < COUNT_OF(expected_kernels); i++)
        kernel_runs[max_isa][i][type != PADFUSE_F32] +=
            info->geometry.output.batch > 0 && matches(expected_kernels[i].name, info->kernel);
}

static void require_runs(bool in_float_too) {
    size_t missed = 0;
    FOR_EACH_ISA(isa) {
        for (size_t i = 0; i < COUNT_OF(expected_kernels); i++) {
            const int flags = expected_kernels[i].flags;
            const size_t *runs = kernel_runs[isa][i];
            if (((flags & NEEDS_VECTORS) && isa == PADFUSE_ISA_SCALAR) ||
                ((flags & ONLY_DOT_PRODUCTS) && !has_dot_products(isa)))
                continue;
            const bool float_only =
                (flags & FLOAT_ONLY) || ((flags & NOT_WITH_DOT_PRODUCTS) && has_dot_products(isa));
            if ((runs[0] == 0 && in_float_too && !(flags & ONLY_DOT_PRODUCTS)) ||
                (runs[1] == 0 && !float_only)) {
                print_error("%s on %s ran %zu times in float32 and %zu in 8 bits\n",
                            expected_kernels[i].name, padfuse_isa_name(isa), runs[0], runs[1]);
                missed++;
            }
        }
    }
    REQUIRE(missed == 0, "%zu kernels never ran", missed);
}

void every_kernel_ran(void **state) {
    (void)state;
    require_runs(true);
}

void every_8bit_kernel_ran(void **state) {
    (void)state;
    require_runs(false);
}
