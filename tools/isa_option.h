// The value of --isa, for the command and the benchmarks.
#ifndef PADFUSE_TOOLS_ISA_OPTION_H
#define PADFUSE_TOOLS_ISA_OPTION_H

#include <stdbool.h>

#include "padfuse.h"

#ifdef __cplusplus
extern "C" {
#endif

// Takes "auto" or a set that this build and this CPU both have. The library would quietly fall
// back from any other, which is not what someone who names a set wants to measure.
// On failure `error` holds one line that begins with "--isa".
bool isa_option_parse(const char *name, padfuse_isa *isa, char *error, size_t error_size);

#ifdef __cplusplus
}
#endif

#endif
