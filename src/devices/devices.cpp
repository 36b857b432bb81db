#include "devices/devices.hpp"

#include <fmt/format.h>

#include "core/instruction_set.hpp"
#include "core/work.hpp"
#include "nearwise/errors.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

std::vector<Device> devices() {
  const std::size_t threads = available_threads();
  return {{"cpu", fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", instruction_set().name)}};
}

void require_device(std::string_view name) {
  instruction_set();
  if (name == "auto" || name == "cpu") return;
  throw InputError(fmt::format("there is no device '{}': choose from auto, cpu", name));
}

}  // namespace nearwise
