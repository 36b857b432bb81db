// Finding the devices that can search.
#pragma once
#include <string_view>

namespace nearwise {

/// Throws an InputError unless the name is "auto" or one of devices().
void require_device(std::string_view name);

}  // namespace nearwise
