// The sweep's report. All but its layers is a comment, so that rows can go into a list of layers.
#ifndef PADFUSE_BENCH_SWEEP_REPORT_H
#define PADFUSE_BENCH_SWEEP_REPORT_H

#include "measure.h"

namespace bench::sweep {

// The findings are sorted, the worst first.
void print_report(const Findings &findings, size_t worst);

} // namespace bench::sweep

#endif
