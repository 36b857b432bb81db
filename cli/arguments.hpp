// What the user asked for.
#pragma once
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "nearwise/options.hpp"

namespace nearwise::cli {

enum class Command : std::uint8_t { print, devices, search, like, join };

struct Arguments {
  Command command = Command::print;
  std::string text;  ///< What `print` prints: the help or the version.
  std::string items;
  std::string queries;
  std::vector<std::string> like;
  std::int64_t k = 10;
  Options options;
  std::string output = "-";
  bool explain = false;
};

class UsageError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Throws UsageError.
Arguments parse_arguments(int count, const char* const* words);

}  // namespace nearwise::cli
