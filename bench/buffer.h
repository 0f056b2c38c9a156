#ifndef PADFUSE_BENCH_BUFFER_H
#define PADFUSE_BENCH_BUFFER_H

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace bench {

// Zeroed memory on a cache-line boundary, whose pages are already mapped when timing starts.
class Buffer {
  public:
    Buffer() = default;
    explicit Buffer(size_t size) : memory_(operator new(size, cache_line)), size_(size) {
        std::memset(memory_.get(), 0, size);
    }

    template <typename Element = std::byte> Element *data() const {
        return static_cast<Element *>(memory_.get());
    }
    size_t size() const { return size_; }

  private:
    static constexpr std::align_val_t cache_line{64};
    struct Release {
        void operator()(void *memory) const { operator delete(memory, cache_line); }
    };

    std::unique_ptr<void, Release> memory_;
    size_t size_ = 0;
};

} // namespace bench

#endif
