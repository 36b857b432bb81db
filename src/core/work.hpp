// The threads, progress and cancellation of one call.
#pragma once
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

#include "core/buffer.hpp"
#include "core/range.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

/// One thread for each core that this process may use.
std::size_t available_threads();

class Work {
 public:
  /// `threads` is as in Options. `progress` must outlive the work.
  Work(int threads, const Progress& progress);

  /// How many threads pay for a job that would take one thread so long.
  [[nodiscard]] std::size_t threads_for(double nanoseconds) const noexcept;
  /// The most threads that any job has had.
  [[nodiscard]] std::size_t threads_used() const noexcept { return threads_used_; }

  /// Progress is the units done, from any thread, over the units expected.
  void expect(std::size_t units) noexcept { expected_ += units; }
  void advance(std::size_t units) noexcept { done_.fetch_add(units, std::memory_order_relaxed); }

  /// Calls `step(job)` for each job until it returns false. Jobs take turns on the threads, so they end together
  /// however uneven the cores are. Progress and cancellation happen between steps: keep each under some 50 ms.
  /// The first exception, from a step or from the progress callback, stops all jobs and is rethrown.
  void share(std::size_t threads, std::size_t jobs, const std::function<bool(std::size_t)>& step);

  /// Calls `body(job, range)` on pieces of `length` that cover `whole`. `job` is below `threads`, and no two calls at
  /// one time have the same.
  template <class Body>
  void for_pieces(std::size_t threads, Range whole, std::size_t length, const Body& body) {
    const std::size_t pieces = ceil_div(whole.size(), length);
    std::atomic<std::size_t> next = 0;
    const auto step = [&](std::size_t job) {
      const std::size_t index = next.fetch_add(1, std::memory_order_relaxed);
      if (index < pieces) body(job, whole.piece(index, length));
      return index + 1 < pieces;
    };
    share(threads, std::min(threads, pieces), std::cref(step));
  }

  /// Reports progress and notices cancellation from within a step that may be long. For any thread.
  void check();

 private:
  void report_if_due();

  const Progress& progress_;
  std::size_t threads_;
  std::size_t threads_used_ = 1;
  std::size_t expected_ = 0;
  std::atomic<std::size_t> done_ = 0;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> cancelled_ = false;
  double reported_ = 0;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace nearwise
