// Libraries built with -ffast-math switch on flush-to-zero for the whole process, which would change score bits.
#pragma once
#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace nearwise {

/// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps nothing.
class StandardFloats {
 public:
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;

#ifdef __x86_64__
  // <cfenv> would save the x87 state too, at the cost of scoring ten rows.
  StandardFloats() noexcept { _mm_setcsr(_MM_MASK_MASK); }
  ~StandardFloats() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  StandardFloats() noexcept {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloats() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace nearwise
