// Lets other Python threads run during long work, and lets Ctrl-C stop it.
#pragma once
#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include "nearwise/options.hpp"

namespace nearwise::python {

/// Releases the GIL for its lifetime.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { acquire(); }

  /// Runs Python's pending signal handlers. Returns whether one raised, which leaves its exception set.
  bool interrupted() noexcept {
    acquire();
    const bool raised = PyErr_CheckSignals() != 0;
    thread_ = PyEval_SaveThread();
    return raised;
  }

 private:
  void acquire() const noexcept {
    try {
      PyEval_RestoreThread(thread_);
    } catch (const abi::__forced_unwind&) {
      // Python is exiting and ends its daemon threads here. Unwinding through C++ would abort the process.
      while (true) pause();
    }
  }

  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Returns work(progress), run without the GIL. An exception from a signal handler cancels it and reaches the caller.
template <class Work>
auto without_gil(const Work& work) {
  struct Interrupted {};
  try {
    ReleasedGil gil;
    return work(Progress([&gil](double /*done*/) {
      if (gil.interrupted()) throw Interrupted{};
    }));
  } catch (const Interrupted&) {
    throw nanobind::python_error();
  }
}

}  // namespace nearwise::python
