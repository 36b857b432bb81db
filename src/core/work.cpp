#include "core/work.hpp"

#include <fmt/core.h>
#include <tbb/info.h>
#include <tbb/spin_mutex.h>
#include <tbb/task_group.h>

#include <deque>
#include <exception>
#include <numeric>
#include <optional>
#include <thread>

#include "core/float_environment.hpp"
#include "nearwise/errors.hpp"

namespace nearwise {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kReportEvery = std::chrono::milliseconds(50);

/// Ends a helper's step. The caller's own exception is the one that counts.
struct Cancelled {};

/// Jobs waiting for their next step, longest wait first.
class Turns {
 public:
  Turns(std::size_t jobs, const std::function<bool(std::size_t)>& step)
      : step_(step), waiting_(jobs), unfinished_(jobs) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
  }

  /// Runs one step, unless no job is waiting.
  bool take() {
    const std::optional<std::size_t> job = next();
    if (!job) return false;
    if (step_(*job)) {
      const tbb::spin_mutex::scoped_lock lock(mutex_);
      waiting_.push_back(*job);
    } else {
      --unfinished_;
    }
    return true;
  }

  [[nodiscard]] bool over() const noexcept { return unfinished_ == 0 || failed_; }

  template <class Body>
  void guard(const Body& body) noexcept {
    try {
      body();
    } catch (const Cancelled&) {
      return;
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::optional<std::size_t> next() {
    const tbb::spin_mutex::scoped_lock lock(mutex_);
    if (waiting_.empty() || failed_) return std::nullopt;
    const std::size_t job = waiting_.front();
    waiting_.pop_front();
    return job;
  }

  const std::function<bool(std::size_t)>& step_;
  tbb::spin_mutex mutex_;
  std::deque<std::size_t> waiting_;
  std::atomic<std::size_t> unfinished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

/// Most waits last a few microseconds, far less than the shortest sleep.
void wait_a_moment(std::size_t times_waited) {
  constexpr std::size_t kYields = 2000;
  if (times_waited < kYields) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace

std::size_t available_threads() {
  static const auto cores = static_cast<std::size_t>(tbb::info::default_concurrency());
  return cores;
}

Work::Work(int threads, const Progress& progress)
    : progress_(progress),
      threads_(threads == 0 ? available_threads() : std::min(available_threads(), static_cast<std::size_t>(threads))),
      due_(progress ? Clock::now() + kReportEvery : Clock::time_point()) {
  if (threads < 0) throw InputError(fmt::format("threads must not be negative, but is {}", threads));
}

std::size_t Work::threads_for(double nanoseconds) const noexcept {
  constexpr double kWorthWaking = 10'000;  // About what it costs the caller to wake a sleeping thread.
  return static_cast<std::size_t>(std::clamp(nanoseconds / kWorthWaking, 1.0, static_cast<double>(threads_)));
}

void Work::share(std::size_t threads, std::size_t jobs, const std::function<bool(std::size_t)>& step) {
  threads = std::min(threads, jobs);
  if (threads <= 1) {
    for (std::size_t job = 0; job < jobs; ++job) {
      while (step(job)) report_if_due();
    }
    report_if_due();
    return;
  }

  threads_used_ = std::max(threads_used_, threads);
  Turns turns(jobs, step);
  tbb::task_group helpers;
  for (std::size_t helper = 1; helper < threads; ++helper) {
    helpers.run([&turns] {
      const StandardFloats floats;
      turns.guard([&turns] {
        while (turns.take()) {
        }
      });
    });
  }
  // The caller stays to the end, even with nothing to do, because only it may report and be cancelled.
  turns.guard([&] {
    for (std::size_t idle = 0; !turns.over(); report_if_due()) {
      if (!turns.take()) wait_a_moment(idle++);
    }
  });
  helpers.wait();
  turns.rethrow();
}

void Work::check() {
  if (cancelled_) throw Cancelled();
  if (std::this_thread::get_id() == caller_) report_if_due();
}

void Work::report_if_due() {
  if (!progress_ || Clock::now() < due_) return;
  // Queries that move on to another route add to the expected work, but a bar should not run backwards.
  const double share = static_cast<double>(done_) / static_cast<double>(std::max<std::size_t>(expected_, 1));
  reported_ = std::clamp(share, reported_, 1.0);
  const StandardFloats undo_what_the_callback_sets;
  try {
    progress_(reported_);
  } catch (...) {
    cancelled_ = true;
    throw;
  }
  due_ = Clock::now() + kReportEvery;
}

}  // namespace nearwise
