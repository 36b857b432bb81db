// Leaves nothing behind when a signal ends the program.
#pragma once
#include <filesystem>

namespace nearwise::cli {

/// From now on, Ctrl-C, a closed pipe and the like remove this file, if any, and erase the progress bar. The program
/// still dies of the signal, at once and quietly, so that a shell's loop stops too.
void clean_up_on_signals(const std::filesystem::path& temporary);

}  // namespace nearwise::cli
