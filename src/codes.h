// Single 8-bit values, and tables of what each becomes.
#ifndef PF_CODES_H
#define PF_CODES_H

#include "kernels/contract.h"

// What the bytes of a tensor stand for.
typedef struct {
    padfuse_type type;
    padfuse_quant quant;
} pf_codes;

enum { PF_TABLE_SIZE = 256 }; // an entry for each byte, as it lies in memory

// These two follow ONNX's DequantizeLinear and QuantizeLinear. A NaN gives the lowest code.
float pf_dequantise(pf_codes codes, uint8_t byte);
uint8_t pf_quantise(pf_codes codes, float value);

// Fills a table with an activation, whose bounds are real values.
void pf_tabulate(pf_codes from, const pf_epilogue *activation, pf_codes to,
                 uint8_t table[PF_TABLE_SIZE]);

#endif
