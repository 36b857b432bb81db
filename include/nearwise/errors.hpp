// The exceptions that the library throws. Each message names the cause and is fit to show to a user.
#pragma once
#include <stdexcept>

#include "nearwise/export.hpp"

namespace nearwise {

/// An argument or a value that cannot be searched: a wrong width, a NaN, an unknown metric.
class NEARWISE_API InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A file that cannot be read or written, or is damaged.
class NEARWISE_API FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device that was asked for by name is out of memory, or cannot be used. An index stays usable.
class NEARWISE_API DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace nearwise
