#ifndef PADFUSE_BENCH_THREAD_POOL_H
#define PADFUSE_BENCH_THREAD_POOL_H

#include <memory>
#include <string>

#include "errors.h"
#include "workers.h"

namespace bench {

class ThreadPool {
  public:
    explicit ThreadPool(size_t threads)
        : workers_(workers_create(threads), workers_destroy), size_(threads) {
        if (!workers_)
            throw BadInput("--threads: could not start " + std::to_string(threads) + " threads");
    }

    size_t size() const { return size_; }
    workers *handle() const { return workers_.get(); }

    // Calls task(thread) once on each thread.
    template <typename Task> void on_each_thread(Task task) const {
        const auto call = [](void *context, size_t i) { (*static_cast<Task *>(context))(i); };
        workers_for(workers_.get(), call, &task, size_);
    }

  private:
    std::unique_ptr<workers, void (*)(workers *)> workers_;
    size_t size_;
};

} // namespace bench

#endif
