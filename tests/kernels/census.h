// Which entries of the tables were called.
#ifndef PADFUSE_TESTS_KERNELS_CENSUS_H
#define PADFUSE_TESTS_KERNELS_CENSUS_H

#include "trial.h"

void note_call(const void *slot);
// Prints each entry that is not NULL and was not called, and returns their count.
size_t report_uncalled(const kernel_table *table);

#endif
