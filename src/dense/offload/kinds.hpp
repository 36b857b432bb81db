// The families of devices in this build, and finding a device by its name.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dense/offload/backend.hpp"

namespace nearwise {

/// Best first. Tests add a model of a device here, before anything else runs.
std::vector<BackendKind>& backend_kinds();

struct DeviceChoice {
  const BackendKind* kind = nullptr;
  int number = 0;

  [[nodiscard]] std::string name() const { return kind->prefix + ":" + std::to_string(number); }
};

/// Nothing for "auto" and "cpu". A prefix alone means its first device. Throws an InputError if there is no such
/// device.
std::optional<DeviceChoice> find_device(std::string_view name);

}  // namespace nearwise
