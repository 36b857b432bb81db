#include "io/source.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <system_error>

#include "io/text.hpp"

namespace nearwise::io {
namespace {

constexpr unsigned kBlockBytes = 1U << 18;  // Few system calls, yet a block is still in cache when it is parsed.
constexpr std::chrono::milliseconds kReportInterval{50};
constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

void Source::Close::operator()(gzFile_s* stream) const noexcept { gzclose(stream); }

Source::Source(const std::filesystem::path& path, Progress progress)
    : name_(path == "-" ? "standard input" : printable(path.native())), progress_(std::move(progress)) {
  const int descriptor =
      path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("{}", last_error());
  if (map(descriptor)) {
    close(descriptor);
    return;
  }
  stream_.reset(gzdopen(descriptor, "rb"));  // zlib passes on unchanged what is not gzip.
  if (!stream_) {
    close(descriptor);
    throw std::bad_alloc();
  }
  gzbuffer(stream_.get(), kBlockBytes / 2);  // A read of twice its buffer goes straight into ours.
}

bool Source::map(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || lseek(descriptor, 0, SEEK_CUR) != 0) return false;
  file_size_ = static_cast<std::size_t>(status.st_size);
  void* const start = mmap(nullptr, file_size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return false;
  std::shared_ptr<void> mapping(start, [size = file_size_](void* pages) { munmap(pages, size); });
  const std::string_view bytes(static_cast<const char*>(start), file_size_);
  if (bytes.starts_with(kGzipMagic)) return false;
  mapping_ = std::move(mapping);
  unread_ = bytes;
  return true;
}

std::string_view Source::peek(std::size_t count) {
  if (mapping_) report(file_size_ - unread_.size());
  while (stream_ && unread_.size() < count) read_block();
  return unread_.substr(0, count);
}

void Source::read_block() {
  check_room(streamed_);
  const std::size_t kept = unread_.size();
  if (kept > 0 && unread_.data() != buffer_.data()) std::memmove(buffer_.data(), unread_.data(), kept);
  char* const start = buffer_.reserve(kept + kBlockBytes);
  unread_ = {start, kept};

  const int count = gzread(stream_.get(), start + kept, kBlockBytes);
  int error = Z_OK;
  gzerror(stream_.get(), &error);
  if (error == Z_ERRNO) fail("{}", last_error());
  if (error == Z_BUF_ERROR) fail("the gzip data is cut short");
  if (error != Z_OK) fail("the gzip data is damaged");

  unread_ = {start, kept + static_cast<std::size_t>(count)};
  streamed_ += static_cast<std::size_t>(count);
  if (file_size_ > 0) report(static_cast<std::size_t>(gzoffset(stream_.get())));
  if (gzeof(stream_.get()) != 0) stream_.reset();
}

void Source::check_room(std::size_t count) const {
  if (!stream_ || count <= memory_limit()) return;
  fail("it needs more than the {} MiB (half of memory) that gzip or a pipe may deliver; unpack it to a plain file",
       memory_limit() >> 20);
}

std::shared_ptr<const void> Source::release() { return mapping_ ? std::move(mapping_) : std::move(buffer_).release(); }

void Source::report(std::size_t position) {
  if (!progress_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - reported_ < kReportInterval) return;
  reported_ = now;
  progress_(static_cast<double>(position) / static_cast<double>(file_size_));
}

}  // namespace nearwise::io
