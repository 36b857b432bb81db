#include "signals.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "progress_bar.hpp"

namespace nearwise::cli {
namespace {

std::array<char, PATH_MAX> doomed_file{};  // Has no destructor, so it is still there while the program exits.

void clean_up_and_die(int signal) {
  if (doomed_file.front() != '\0') unlink(doomed_file.data());
  erase_progress_bar();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void clean_up_on_signals(const std::filesystem::path& temporary) {
  temporary.native().copy(doomed_file.data(), doomed_file.size() - 1);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    if (std::signal(signal, clean_up_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
  }
  std::signal(SIGPIPE, clean_up_and_die);
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and is reported like a full disk.
}

}  // namespace nearwise::cli
