#ifndef PADFUSE_BENCH_PAD_PASS_H
#define PADFUSE_BENCH_PAD_PASS_H

#include "buffer.h"
#include "layer.h"
#include "thread_pool.h"

namespace bench {

// What fusing saves: a copy of the input, row by row, into a buffer whose frame is then filled.
class PadPass {
  public:
    // Pads the axes whose bit is set in `axes`. Throws Refused if no one frame holds the borders.
    explicit PadPass(const Layer &layer, unsigned axes = ~0U);

    void run(const Buffer &input, const ThreadPool &pool);

    const Buffer &padded() const { return padded_; }
    const padfuse_shape &padded_shape() const { return padded_shape_; }

  private:
    std::byte *interior_row(size_t row) const;

    padfuse_desc frame_;
    padfuse_shape shape_;
    padfuse_shape padded_shape_;
    padfuse_strides strides_{};
    size_t element_size_;
    size_t interior_offset_ = 0;
    Buffer padded_;
};

// An average that ignores its padding divides by fewer taps at the edges, which no frame can
// bring about. Its frame holds zeros, and the edges are left uncorrected, at no cost.
bool frame_changes_edge_outputs(const Layer &layer);

} // namespace bench

#endif
