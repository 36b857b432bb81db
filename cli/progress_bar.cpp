#include "progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <string_view>
#include <utility>

namespace nearwise::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kDelay{250};  // A bar for less than this would only flicker.
constexpr std::size_t kBarCells = 30;

std::atomic<bool> showing{false};

/// A bar that cannot be drawn is no reason to stop the work.
void draw(std::string_view text) noexcept {
  [[maybe_unused]] const auto _ = write(STDERR_FILENO, text.data(), text.size());
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class Bar {
 public:
  explicit Bar(std::string label) : label_(std::move(label)) {}
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() { erase_progress_bar(); }

  void update(double done) const {
    const std::chrono::duration<double> elapsed = Clock::now() - start_;
    if (elapsed < kDelay) return;
    done = std::clamp(done, 0.0, 1.0);
    const std::string filled(static_cast<std::size_t>(done * kBarCells), '#');
    std::string line = fmt::format("{} {:3.0f}% [{:<{}}]", label_, 100 * done, filled, kBarCells);
    if (done > 0.01) line += fmt::format(" {:.0f} s left", elapsed.count() * (1 - done) / done);
    showing = true;
    draw(fmt::format("\r{}\x1b[K", line.substr(0, terminal_width() - 1)));  // A line that wraps cannot be redrawn.
  }

 private:
  std::string label_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

Progress progress_bar(std::string label) {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [bar = std::make_shared<const Bar>(std::move(label))](double done) { bar->update(done); };
}

void erase_progress_bar() noexcept {
  if (showing.exchange(false)) draw("\r\x1b[K");
}

}  // namespace nearwise::cli
