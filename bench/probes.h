// The machine's limits, as work that can be timed in alternation with a layer.
#ifndef PADFUSE_BENCH_PROBES_H
#define PADFUSE_BENCH_PROBES_H

#include "buffer.h"
#include "dot_chains.h"
#include "padfuse.h"
#include "thread_pool.h"

namespace bench {

// Independent multiply-adds, with the vectors that padfuse uses under the layer's `max_isa`: FMAs
// in float32, and in 8 bits the set's own dot product.
class ComputeProbe {
  public:
    explicit ComputeProbe(const padfuse_desc &desc);

    const char *instruction() const { return chains_.instruction; }
    // Those of a run: 0 if padfuse uses no vectors on this CPU.
    double multiply_adds(const ThreadPool &pool) const;
    // Takes about 50 microseconds on each thread.
    void run(const ThreadPool &pool) const;

  private:
    Chains chains_{};
};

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
