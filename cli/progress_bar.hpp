// A bar on standard error that shows long work.
#pragma once
#include <string>

#include "nearwise/options.hpp"

namespace nearwise::cli {

/// Draws a bar once a step has run for a moment, and erases it when the last copy is destroyed. Pass it as a
/// temporary. It is empty unless standard error is a terminal.
Progress progress_bar(std::string label);

/// Erases the bar, if one is showing. Safe in a signal handler.
void erase_progress_bar() noexcept;

}  // namespace nearwise::cli
