// A fixture that gives each test a folder of its own, and reads files made from bytes.
#pragma once
#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "nearwise/errors.hpp"
#include "nearwise/io.hpp"

namespace nearwise::test {

using Table = std::vector<std::vector<double>>;
using Names = std::vector<std::string>;

/// The values of a dataset whose type must be T.
template <class T = double>
Table values_of(const Dataset& dataset) {
  const MatrixView& matrix = dataset.values;
  if (matrix.type != type_of<T>()) throw std::logic_error("the dataset has another type");
  Table table(matrix.rows);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t column = 0; column < matrix.columns; ++column) {
      std::array<std::byte, sizeof(T)> bytes;
      std::copy_n(matrix.row(row) + column * matrix.column_stride, sizeof(T), bytes.begin());
      if (matrix.byte_order != std::endian::native) std::ranges::reverse(bytes);
      table[row].push_back(static_cast<double>(std::bit_cast<T>(bytes)));
    }
  }
  return table;
}

/// Whether `action` throws an Error that mentions `cause`.
template <class Error, class Action>
testing::AssertionResult fails_with(std::string_view cause, Action action) {
  try {
    action();
  } catch (const Error& error) {
    return testing::AssertionResult(std::string_view(error.what()).find(cause) != std::string_view::npos)
           << "expected \"" << cause << "\" in: " << error.what();
  }
  return testing::AssertionFailure() << "succeeded, but expected: " << cause;
}

class Files : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "nearwise-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  /// Makes a new file, since a dataset may still map the old one.
  std::filesystem::path save(std::string_view bytes, std::string_view name) const {
    std::filesystem::remove(folder / name);
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::string contents(std::string_view name) const {
    return (std::ostringstream() << std::ifstream(folder / name, std::ios::binary).rdbuf()).str();
  }

  std::string gzipped(std::string_view bytes) const {
    gzFile file = gzopen((folder / "packed").c_str(), "wb1");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
    return contents("packed");
  }

  Dataset read(std::string_view bytes, std::string_view name = "items") const {
    return read_dataset(save(bytes, name));
  }

  testing::AssertionResult refuses(std::string_view bytes, std::string_view cause,
                                   std::string_view name = "items") const {
    return fails_with<FileError>(cause, [&] { read(bytes, name); });
  }

  std::filesystem::path folder;
};

}  // namespace nearwise::test
