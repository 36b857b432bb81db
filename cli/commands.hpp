// Carries out a command through the library.
#pragma once
#include <string_view>

#include "arguments.hpp"

namespace nearwise::cli {

void run(const Arguments& arguments);

/// Writes one line to standard error, with control characters escaped.
void tell(std::string_view message);

}  // namespace nearwise::cli
