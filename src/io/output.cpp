// Writes a file so that a reader finds the old contents or the new, never a part.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "nearwise/errors.hpp"
#include "nearwise/io.hpp"

namespace nearwise {
namespace {

namespace fs = std::filesystem;
using Status = struct stat;

/// Describes a path, where "-" stands for a standard stream. Leaves errno set if there is no such file.
std::optional<Status> status_of(const fs::path& path, int stream) {
  Status status{};
  if ((path == "-" ? fstat(stream, &status) : stat(path.c_str(), &status)) != 0) return std::nullopt;
  return status;
}

bool same_file(const std::optional<Status>& a, const std::optional<Status>& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/// Follows symbolic links, even to a file that does not exist yet, so that renaming keeps them. There is no loop:
/// stat() has already failed on one.
fs::path follow_links(fs::path path) {
  for (std::error_code absent; fs::is_symlink(path, absent);) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

Output::Output(const fs::path& path, std::span<const fs::path> inputs)
    : name_(path == "-" ? "standard output" : printable(path.native())) {
  const std::optional<Status> existing = status_of(path, STDOUT_FILENO);
  check(existing || (errno == ENOENT && path.has_filename()));
  const bool regular = !existing || S_ISREG(existing->st_mode);
  for (const fs::path& input : inputs) {
    if (regular && same_file(existing, status_of(input, STDIN_FILENO))) {
      throw FileError(fmt::format("cannot write {}: it is also an input", name_));
    }
  }

  if (same_file(existing, status_of("-", STDOUT_FILENO))) {  // Under any name, so that the shell's >> still appends.
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    check(descriptor_ >= 0);
  } else if (!regular) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    check(descriptor_ >= 0);
  } else {
    target_ = follow_links(path);
    const fs::path folder = target_.parent_path() / ".";
    check(access(folder.c_str(), W_OK) == 0 && (!existing || access(target_.c_str(), W_OK) == 0));
    temporary_ = folder / fmt::format(".nearwise-{}-{:08x}.tmp", getpid(), std::random_device{}());
  }
}

Output::~Output() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void Output::open_temporary() {
  const std::optional<Status> old = status_of(fs::path(".") / target_, -1);
  const mode_t mode = old ? old->st_mode & ACCESSPERMS : DEFFILEMODE;
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  check(descriptor_ >= 0);
  if (old) fchmod(descriptor_, mode);  // Undoes the umask, where the file system has modes at all.
}

void Output::write(std::string_view bytes) {
  if (descriptor_ < 0) open_temporary();
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Output::commit() {
  if (temporary_.empty()) return;
  if (descriptor_ < 0) open_temporary();
  check(fsync(descriptor_) == 0 && close(std::exchange(descriptor_, -1)) == 0);
  check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

bool Output::is_terminal() const noexcept { return isatty(descriptor_) != 0; }

void Output::check(bool succeeded) const {
  if (!succeeded) throw FileError(fmt::format("cannot write {}: {}", name_, std::generic_category().message(errno)));
}

}  // namespace nearwise
