// What a network's operations on 8-bit tensors ask of their kernels. Every set gives the same bits.
#ifndef PF_NETWORK_KERNELS_CONTRACT_8BIT_H
#define PF_NETWORK_KERNELS_CONTRACT_8BIT_H

#include "kernels/table.h"

// Here a and b are codes less their zero points, p and q are their scales, s is the job's own, and
// x is a float. Each step rounds to float32.
typedef enum {
    PF_ADD_CODES,      // a p + b q
    PF_MULTIPLY_CODES, // a b s
    PF_DIVIDE_CODES,   // a p / (b q) / s
    PF_QUANTISE,       // x / s
    PF_DEQUANTISE,     // a p, which is stored as a float
    PF_CODE_OPERATIONS
} pf_code_operation;

typedef struct {
    float scale;
    int32_t zero; // read as signed
    uint8_t flip;
} pf_code_operand;

typedef struct {
    pf_code_operand operands[2];
    float scale;
} pf_code_constants;

// Adjacent elements. Results are rounded to even and kept within the bounds, which are those of
// pf_bound_codes. A quotient that is NaN gives the lowest; a sum or a product must be finite. An
// output of codes may be one of the inputs of codes.
typedef struct {
    pf_address inputs[2], output;
    size_t count;
    const pf_code_constants *constants;
    const pf_epilogue *bounds;
} pf_code_job;

typedef void (*pf_code_fn)(const pf_code_job *job);

// Takes zero * weight_sums[c] from each channel c of some int32 pixels, modulo 2^32. The output may
// be the input.
typedef struct {
    pf_address input, output;
    size_t input_step, output_step, pixels, channels;
    const int32_t *weight_sums;
    int32_t zero;
} pf_recentre_job;

typedef void (*pf_recentre_fn)(const pf_recentre_job *job);

typedef struct pf_network_kernels_8bit {
    padfuse_isa isa;
    pf_code_fn codes[PF_CODE_OPERATIONS];
    pf_recentre_fn recentre;
} pf_network_kernels_8bit;

// Those of this 8-bit table's set, or else of the next older one that has them.
const pf_network_kernels_8bit *pf_network_kernels_8bit_of(const pf_kernels *kernels);

#endif
