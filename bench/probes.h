// The machine's limits, as work that can be timed in alternation with a layer.
#ifndef PADFUSE_BENCH_PROBES_H
#define PADFUSE_BENCH_PROBES_H

#include "buffer.h"
#include "padfuse.h"
#include "thread_pool.h"

namespace bench {

// Runs about 50 microseconds of independent float32 FMAs on each thread, with the vectors
// that padfuse uses under `max_isa`. Returns how many multiply-adds that was: 0 if it uses none.
double run_fma_probe(const ThreadPool &pool, padfuse_isa max_isa);

// Reads and writes as many bytes as a layer must, and so from the same level of cache.
class BandwidthProbe {
  public:
    BandwidthProbe(size_t read_bytes, size_t written_bytes);

    void run(const ThreadPool &pool);

  private:
    Buffer source_;
    Buffer destination_;
};

} // namespace bench

#endif
