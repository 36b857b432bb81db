// Chooses the reader for a file, by its first bytes and, for the formats that have no magic number, its name.
#include <string>

#include "io/formats.hpp"
#include "io/text.hpp"

namespace nearwise {
namespace io {
namespace {

std::string extension_of(const std::filesystem::path& path) {
  const std::filesystem::path name = folded(path.filename().native());
  return (name.extension() == ".gz" ? name.stem() : name).extension();
}

Dataset read_any(Source& source, std::string_view extension) {
  const std::string_view start = source.peek(kNpyMagic.size());
  if (start.empty()) source.fail("the file is empty");
  if (start == kNpyMagic || extension == ".npy") return read_npy(source);
  if (extension == ".fvecs") return read_vecs(source, Type::float32);
  if (extension == ".bvecs") return read_vecs(source, Type::uint8);
  if (extension == ".ivecs") return read_vecs(source, Type::int32);
  if (is_idx(start)) return read_idx(source);
  if (start.starts_with("PK\3\4")) source.fail("it is a zip archive, such as npz or xlsx; {}", kFormatAdvice);
  const bool starts_with_width = start.size() >= 4 && start[2] == 0 && start[3] == 0;
  return starts_with_width ? read_vecs(source, std::nullopt) : read_csv(source);
}

}  // namespace
}  // namespace io

Dataset read_dataset(const std::filesystem::path& path, const Progress& progress) {
  io::Source source(path, progress);
  Dataset dataset = io::read_any(source, io::extension_of(path));
  dataset.source = source.name();
  return dataset;
}

}  // namespace nearwise
