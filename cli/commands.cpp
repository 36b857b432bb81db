#include "commands.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <utility>

#include "nearwise/nearwise.hpp"
#include "progress_bar.hpp"
#include "signals.hpp"

namespace nearwise::cli {
namespace {

/// Reads a file, and passes on what the reader assumed. Queries are given the columns of their `items`.
Dataset read(const std::string& path, const Dataset& items = {}) {
  Dataset dataset = read_dataset(path, progress_bar("Reading"));
  dataset.match_columns(items);
  for (const std::string& note : dataset.notes) tell(note);
  return dataset;
}

/// The index has its own copy of the values, so the dataset gives up its own.
Index move_into_index(Dataset& items, const Options& options) {
  const auto storage = std::move(items.storage);
  return Index(std::exchange(items.values, {}), options, progress_bar("Indexing"));
}

void present(const Neighbours& neighbours, const Labels& labels, const Arguments& arguments, Output& output) {
  (output.is_terminal() ? write_table : write_csv)(output, neighbours, labels);
  output.commit();
  if (!arguments.explain) return;
  const Report& report = neighbours.report;
  tell(fmt::format("route {}, device {}, instruction set {}, threads {}, {:.3g}% of pairs refined",
                   name_of(report.route), fmt::join(report.devices, " + "), report.instruction_set, report.threads,
                   100 * report.refined));
}

void search(const Arguments& arguments, Output& output) {
  const Dataset items = read(arguments.items);
  const Dataset queries = read(arguments.queries, items);
  const Neighbours found = knn(items.values, queries.values, arguments.k, arguments.options, progress_bar("Searching"));
  present(found, {queries.row_names, items.row_names, {}}, arguments, output);
}

void like(const Arguments& arguments, Output& output) {
  Dataset items = read(arguments.items);
  const std::vector<std::int64_t> rows = items.find_rows(arguments.like);
  const Index index = move_into_index(items, arguments.options);
  const Neighbours found = index.like(rows, arguments.k, progress_bar("Searching"));
  present(found, {items.row_names, items.row_names, rows}, arguments, output);
}

void join(const Arguments& arguments, Output& output) {
  Dataset items = read(arguments.items);
  const Index index = move_into_index(items, arguments.options);
  const Neighbours found = index.join(arguments.k, progress_bar("Searching"));
  present(found, {items.row_names, items.row_names, {}}, arguments, output);
}

void list_devices(Output& output) {
  for (const Device& device : devices()) output.write(fmt::format("{:<9} {}\n", device.name, device.description));
}

}  // namespace

void run(const Arguments& arguments) {
  // First, so that an output that cannot be written is refused before the long work.
  Output output(arguments.output, std::vector<std::filesystem::path>{arguments.items, arguments.queries});
  clean_up_on_signals(output.temporary());
  switch (arguments.command) {
    case Command::print: return output.write(arguments.text);
    case Command::devices: return list_devices(output);
    case Command::search: return search(arguments, output);
    case Command::like: return like(arguments, output);
    case Command::join: return join(arguments, output);
  }
}

void tell(std::string_view message) { std::fputs(fmt::format("nearwise: {}\n", printable(message)).c_str(), stderr); }

}  // namespace nearwise::cli
