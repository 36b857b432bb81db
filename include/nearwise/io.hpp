// Reads items from files and writes results. docs/command-line.md gives the formats and their limits.
#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearwise/export.hpp"
#include "nearwise/index.hpp"
#include "nearwise/matrix.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

/// The contents of a file. Copies share the values.
struct NEARWISE_API Dataset {
  std::string source;                     ///< The file, as messages name it.
  MatrixView values;                      ///< In the file's own type; float64 for text.
  std::shared_ptr<const void> storage;    ///< The mapping or the memory that `values` points into.
  std::vector<std::string> row_names;     ///< One for each row, or none.
  std::vector<std::string> column_names;  ///< One for each column of `values`, or none.
  std::vector<std::string> notes;         ///< What the reader skipped or assumed. Show these to the user.

  /// The rows with these names or, where rows have no names, these numbers. Throws InputError unless each id fits
  /// exactly one row.
  [[nodiscard]] std::vector<std::int64_t> find_rows(std::span<const std::string> ids) const;

  /// Puts the columns in the order of `items`, if both have column names. Throws InputError if one is missing.
  void match_columns(const Dataset& items);
};

/// Reads npy, fvecs, bvecs, ivecs, IDX or CSV, gzipped or not; "-" is standard input. A plain binary file is mapped,
/// and must not shrink while the dataset lives. Throws a FileError that names the file and the cause.
NEARWISE_API Dataset read_dataset(const std::filesystem::path& path, const Progress& progress = {});

/// Where results go. A regular file is written aside, and replaced only by commit(); a device or a pipe is written
/// directly. Everything here throws FileError.
class NEARWISE_API Output {
 public:
  /// "-" is standard output. Refuses at once a file that cannot be written, or that is one of `inputs`.
  explicit Output(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs = {});
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  /// Unbuffered: pass large pieces.
  void write(std::string_view bytes);
  void commit();

  [[nodiscard]] bool is_terminal() const noexcept;
  /// The file that write() will create, for a signal handler to remove; empty if the output is direct.
  [[nodiscard]] const std::filesystem::path& temporary() const noexcept { return temporary_; }

 private:
  void open_temporary();
  void check(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// What to call the queries and the items of a result. A row with no name is called by its number.
struct Labels {
  std::span<const std::string> query_names;
  std::span<const std::string> item_names;
  std::span<const std::int64_t> query_rows;  ///< The row that each query stands for; if empty, 0, 1, 2 and so on.
};

/// Writes `query,rank,id,score`, with ranks from 1 and scores that read back to the same bits. A name that a
/// spreadsheet would run as a formula gets an apostrophe before it.
NEARWISE_API void write_csv(Output& output, const Neighbours& neighbours, const Labels& labels = {});

/// Writes the same columns aligned for a terminal, with rounded scores.
NEARWISE_API void write_table(Output& output, const Neighbours& neighbours, const Labels& labels = {});

/// Makes any bytes safe for a terminal: control characters, and bytes that are not UTF-8, become escapes like \x1b.
NEARWISE_API std::string printable(std::string_view text);

}  // namespace nearwise
