// The operands of a matrix product, whose depth goes in words.
#ifndef PADFUSE_TESTS_KERNELS_WORDS_H
#define PADFUSE_TESTS_KERNELS_WORDS_H

#include "buffers.h"
#include "sum.h"

number_type staged_type(const kernel_table *table);
number_type weight_type(const kernel_table *table);

// Adds the products of `length` words of inputs and one column of weights that are [length][width].
void add_column(reference_sum *sum, const kernel_table *table, pf_address inputs,
                pf_address weights, size_t length, size_t width, size_t column);
// The same with weights that lie as the inputs do.
void add_row(reference_sum *sum, const kernel_table *table, pf_address inputs, pf_address weights,
             size_t length);

#endif
