#include "core/buffer.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nearwise/errors.hpp"

namespace nearwise {

void prefer_huge_pages(void* memory, std::size_t bytes) noexcept {
  constexpr std::size_t kTwoHugePages = std::size_t{4} << 20;  // Less may not hold one aligned huge page.
  if (bytes < kTwoHugePages) return;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t to_boundary = page - reinterpret_cast<std::uintptr_t>(memory) % page;
  madvise(static_cast<std::byte*>(memory) + to_boundary, bytes - to_boundary, MADV_HUGEPAGE);
}

std::size_t installed_memory() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return bytes;
}

void require_memory(double bytes, const char* purpose) {
  const auto installed = static_cast<double>(installed_memory());
  if (bytes <= installed) return;
  throw InputError(fmt::format("{} would take {:.1f} GB of memory, and this machine has {:.1f} GB", purpose,
                               bytes / 1e9, installed / 1e9));
}

}  // namespace nearwise
