#ifndef PADFUSE_BENCH_VARIANTS_H
#define PADFUSE_BENCH_VARIANTS_H

#include <optional>

#include "pad_pass.h"
#include "planned_layer.h"

namespace bench {

enum class Variant {
    fused,     // the layer as it is
    unfused,   // a pad pass, then the same algorithm without padding
    prepadded, // the second half of unfused
};

// The three ways to run one layer. They share an output and a workspace, so that none is luckier
// in its addresses. A layer that reads no padding needs no copy, and all three are the same.
class Variants {
  public:
    // Throws Refused.
    Variants(const Layer &layer, const ThreadPool &pool);

    void run(Variant variant);
    // Within 1e-4 of the largest output in float32, and exactly in 8 bits.
    bool results_agree();

    const padfuse_plan_info &info(Variant variant) const;
    size_t padded_copy_bytes() const { return pad_pass_ ? pad_pass_->padded().size() : 0; }

  private:
    bool is_interior(size_t pixel) const;

    Layer layer_;
    const ThreadPool &pool_;
    LayerData data_;
    PlannedLayer fused_;
    std::optional<PadPass> pad_pass_;
    std::optional<PlannedLayer> unpadded_;
    Buffer output_;
    Buffer workspace_;
};

} // namespace bench

#endif
