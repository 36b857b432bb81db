#include "arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <utility>

#include "nearwise/errors.hpp"

namespace nearwise::cli {
namespace {

/// CLI11's own conversion would read 010 as eight.
template <class Integer>
CLI::Option* add_count(CLI::App& command, const std::string& name, Integer& count, const std::string& help) {
  const auto parse = [&count, name](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error == std::errc::result_out_of_range) throw UsageError(fmt::format("{} {} is out of range", name, text));
    if (error != std::errc{} || end != text.data() + text.size() || count < 1) {
      throw UsageError(fmt::format("{} must be a whole number, at least 1, not \"{}\"", name, text));
    }
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

CLI::App* add_searching_command(CLI::App& app, const std::string& name, const std::string& help, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("ITEMS", arguments.items, "npy, fvecs, bvecs, ivecs, IDX or CSV, gzipped or not; - is standard input")
      ->required()
      ->type_name("");
  add_count(command, "-k", arguments.k, "Neighbours for each query (default: 10)");
  const auto set_metric = [&arguments](const std::string& text) { arguments.options.metric = parse_metric(text); };
  command.add_option_function<std::string>("--metric", set_metric, "cosine (default), dot, pearson or euclidean")
      ->type_name("M");
  command.add_option("--device", arguments.options.device, "auto (default), or a name from 'nearwise devices'")
      ->type_name("D");
  command
      .add_option("--device-memory", arguments.options.device_memory,
                  "The most memory to use on a GPU, such as 2GB (default: what is free)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE");
  add_count(command, "--threads", arguments.options.threads, "The most threads to use (default: one for each core)");
  command.add_option("-o,--output", arguments.output, "Write CSV to this file, replacing it only on success")
      ->type_name("FILE");
  command.add_flag("--explain", arguments.explain, "Say on standard error how the search ran");
  return &command;
}

Arguments printing(std::string text) {
  Arguments arguments;
  arguments.text = std::move(text);
  return arguments;
}

}  // namespace

Arguments parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Finds the most similar items, exactly.", "nearwise");
  app.set_version_flag("--version", fmt::format("nearwise {}", version()));
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  nearwise search items.npy queries.npy -k 5 --metric euclidean\n"
      "  nearwise search people.csv --like Alice\n"
      "  nearwise join people.csv -k 1 -o matches.csv");

  CLI::App* search = add_searching_command(app, "search", "Find the best items for each query", arguments);
  CLI::Option* queries = search->add_option("QUERIES", arguments.queries, "A file like ITEMS")->type_name("");
  search->add_option("--like", arguments.like, "Use these items as queries: names, or else row numbers from 0")
      ->type_name("ID")
      ->excludes(queries);
  const CLI::App* join = add_searching_command(app, "join", "Find the best other items for each item", arguments);
  const CLI::App* devices = app.add_subcommand("devices", "List the devices that can search");

  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion& request) {
    return printing(fmt::format("{}\n", request.what()));
  } catch (const CLI::CallForHelp&) {
    return printing(app.help());
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  } catch (const InputError& error) {
    throw UsageError(error.what());
  }

  if (*devices) {
    arguments.command = Command::devices;
  } else if (*join) {
    arguments.command = Command::join;
  } else if (!*search) {
    throw UsageError("give a command: search, join or devices");
  } else if (!arguments.like.empty()) {
    arguments.command = Command::like;
  } else if (arguments.queries.empty()) {
    throw UsageError("search needs QUERIES or --like ID; to match every item with the others, use join");
  } else if (arguments.items == "-" && arguments.queries == "-") {
    throw UsageError("ITEMS and QUERIES cannot both be standard input");
  } else {
    arguments.command = Command::search;
  }
  return arguments;
}

}  // namespace nearwise::cli
