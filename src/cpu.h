// What the CPU and the operating system can run.
#ifndef PF_CPU_H
#define PF_CPU_H

#include <stdbool.h>

#include "padfuse.h"

bool pf_cpu_runs(padfuse_isa isa);

#endif
