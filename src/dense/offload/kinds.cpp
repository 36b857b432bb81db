#include "dense/offload/kinds.hpp"

#include <fmt/format.h>

#include "core/instruction_set.hpp"
#include "core/work.hpp"
#include "nearwise/errors.hpp"
#include "nearwise/options.hpp"

#ifdef NEARWISE_CUDA
#include "dense/cuda/backend.hpp"
#endif

namespace nearwise {

std::vector<BackendKind>& backend_kinds() {
  static std::vector<BackendKind> kinds = {
#ifdef NEARWISE_CUDA
      cuda::backend_kind(),
#endif
  };
  return kinds;
}

std::vector<Device> devices() {
  const std::size_t threads = available_threads();
  std::vector<Device> found{
      {"cpu", fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", instruction_set().name)}};
  for (const BackendKind& kind : backend_kinds()) {
    try {
      int number = 0;
      for (std::string& text : kind.describe())
        found.push_back({DeviceChoice{&kind, number++}.name(), std::move(text)});
    } catch (const DeviceError&) {
      // A family that cannot be used here has no devices. Naming one of them gives the reason.
    }
  }
  return found;
}

std::optional<DeviceChoice> find_device(std::string_view name) {
  if (name == "auto" || name == "cpu") return std::nullopt;
  for (const BackendKind& kind : backend_kinds()) {
    if (!name.starts_with(kind.prefix)) continue;
    for (int number = 0, count = static_cast<int>(kind.describe().size()); number < count; ++number) {
      const DeviceChoice choice{&kind, number};
      if (name == kind.prefix || name == choice.name()) return choice;
    }
  }
  std::vector<std::string> names;
  for (const Device& device : devices()) names.push_back(device.name);
  throw InputError(fmt::format("there is no device '{}': choose from auto, {}", name, fmt::join(names, ", ")));
}

}  // namespace nearwise
