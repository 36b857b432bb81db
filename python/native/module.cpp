// The public Python names. The type stub is generated from the signatures and docstrings here.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <limits>

#include "arrays.hpp"
#include "gil.hpp"
#include "nearwise/index.hpp"

namespace nearwise::python {
namespace {
using namespace nb::literals;

/// Any Python integer. One too large for 64 bits is clamped: it only asks for more than there is.
std::int64_t read_count(nb::handle value, const char* name) {
  if (PyIndex_Check(value.ptr()) == 0) {
    nb::raise_type_error("%s must be an integer, not %s", name, nb::inst_name(value).c_str());
  }
  const Py_ssize_t count = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (count == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return count;
}

Options read_options(std::string_view metric, std::string_view device, nb::handle threads, std::string_view route,
                     nb::handle device_memory) {
  Options options{.metric = parse_metric(metric), .device = std::string(device), .route = parse_route(route)};
  if (!threads.is_none()) {
    const std::int64_t count = read_count(threads, "threads");
    if (count < 1) throw nb::value_error("threads must be at least 1, or None for one on each core");
    options.threads = static_cast<int>(std::min<std::int64_t>(count, std::numeric_limits<int>::max()));
  }
  if (!device_memory.is_none()) {
    const std::int64_t bytes = read_count(device_memory, "device_memory");
    if (bytes < 1) throw nb::value_error("device_memory must be a positive number of bytes, or None for what is free");
    options.device_memory = static_cast<std::size_t>(bytes);
  }
  return options;
}

nb::tuple search_once(nb::handle items, nb::handle queries, nb::handle k, std::string_view metric,
                      std::string_view device, nb::handle threads, std::string_view route, nb::handle device_memory) {
  const Options options = read_options(metric, device, threads, route, device_memory);
  const std::int64_t count = read_count(k, "k");
  const Matrix stored = read_items(items);
  const Matrix asked = read_queries(queries);
  const auto work = [&](const Progress& progress) { return knn(stored.view, asked.view, count, options, progress); };
  return to_arrays(without_gil(work), asked.single);
}

void build(Index* self, nb::handle items, std::string_view metric, std::string_view device, nb::handle threads,
           std::string_view route, nb::handle device_memory) {
  const Options options = read_options(metric, device, threads, route, device_memory);
  const Matrix stored = read_items(items);
  new (self) Index(without_gil([&](const Progress& progress) { return Index(stored.view, options, progress); }));
}

nb::tuple search(const Index& index, nb::handle queries, nb::handle k) {
  const std::int64_t count = read_count(k, "k");
  const Matrix asked = read_queries(queries);
  const auto work = [&](const Progress& progress) { return index.search(asked.view, count, progress); };
  return to_arrays(without_gil(work), asked.single);
}

nb::tuple like(const Index& index, nb::handle ids, nb::handle k) {
  const std::int64_t count = read_count(k, "k");
  const Ids asked = read_ids(ids);
  const auto work = [&](const Progress& progress) { return index.like(asked.values, count, progress); };
  return to_arrays(without_gil(work), asked.single);
}

nb::tuple join(const Index& index, nb::handle k) {
  const std::int64_t count = read_count(k, "k");
  return to_arrays(without_gil([&](const Progress& progress) { return index.join(count, progress); }), false);
}

Report explain(const Index& index, nb::handle queries, nb::handle k) {
  const std::int64_t count = read_count(k, "k");
  const Matrix asked = read_queries(queries);
  return without_gil([&](const Progress& progress) { return index.explain(asked.view, count, progress); });
}

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const Device& device : devices()) names.push_back(device.name);
  return names;
}

// nanobind keeps pointers to signatures, so their shared parts are joined as literals.
#define ARRAY "numpy.typing.ArrayLike"
#define COUNT "k: typing.SupportsIndex = 10"
#define OPTIONS                                                                                                       \
  "metric: str = 'cosine', *, device: str = 'auto', threads: typing.SupportsIndex | None = None, route: str = 'auto'" \
  ", device_memory: typing.SupportsIndex | None = None"
#define HITS "tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.int64]]"

void bind_functions(nb::module_& module) {
  module.def("knn", &search_once, "items"_a.none(), "queries"_a.none(), "k"_a.none() = 10, "metric"_a = "cosine",
             nb::kw_only(), "device"_a = "auto", "threads"_a = nb::none(), "route"_a = "auto",
             "device_memory"_a = nb::none(),
             nb::sig("def knn(items: " ARRAY ", queries: " ARRAY ", " COUNT ", " OPTIONS ") -> " HITS),
             R"(Find the k items most similar to each query, once.

The arguments and the result are those of `Index` and `Index.search`, but the items are read where they lie.
To search the same items again and again, build an `Index`.)");
  module.def("devices", &device_names, "List the devices that can search on this machine, such as 'cpu' and 'cuda:0'.");
}

void bind_report(nb::module_& module) {
  nb::class_<Report>(module, "Report", "How a search ran.")
      .def_prop_ro(
          "route", [](const Report& report) { return name_of(report.route); },
          "The route that answered the most queries: 'tree', 'codes', 'floats' or 'direct'.")
      .def_ro("devices", &Report::devices, "The devices that worked.")
      .def_ro("instruction_set", &Report::instruction_set, "The instruction set of the CPU's kernels.")
      .def_ro("threads", &Report::threads, "The number of threads.")
      .def_ro("refined", &Report::refined, "The share of all (query, item) pairs that were scored in float64.")
      .def("__repr__", [](const Report& report) {
        return nb::str("Report(route={!r}, devices={}, instruction_set={!r}, threads={}, refined={:.3g})")
            .format(name_of(report.route), report.devices, report.instruction_set, report.threads, report.refined);
      });
}

void bind_index(nb::module_& module) {
  nb::class_<Index>(module, "Index", R"(A copy of the items, prepared for exact search.

Any number of threads may search it at once. Ctrl-C stops a long call and leaves the index usable.

Args:
    items: A row for each item: a NumPy array of any layout and real type, a DLPack tensor on the host or a CUDA
        device, a data frame or nested lists. No value is rounded. An item's id is its row, counted from 0.
    metric: 'cosine', 'dot' or 'pearson', where high is best, or 'euclidean', where low is.
    device: A name from `devices()`, or 'auto' to use a GPU only where it pays.
    threads: The most threads to use; None means one for each core.
    route: 'auto', or the one to try first: 'tree', 'codes', 'floats' or 'direct'. It never changes the answer.
    device_memory: The most bytes to use on a GPU; None means what is free. Items that do not fit stream through it.

Raises:
    ValueError: For NaN, infinity, an integer beyond 2**53, a masked cell, a wrong shape or an unknown name.
    TypeError: For values that are not real numbers.
    RuntimeError: If a device that was named is out of memory, or cannot be used in this process.)")
      .def("__init__", &build, "items"_a.none(), "metric"_a = "cosine", nb::kw_only(), "device"_a = "auto",
           "threads"_a = nb::none(), "route"_a = "auto", "device_memory"_a = nb::none(),
           nb::sig("def __init__(self, items: " ARRAY ", " OPTIONS ") -> None"))
      .def("search", &search, "queries"_a.none(), "k"_a.none() = 10,
           nb::sig("def search(self, queries: " ARRAY ", " COUNT ") -> " HITS),
           R"(Find the k items most similar to each query.

Args:
    queries: A row for each query, or one vector, as wide as the items and of any type that they could have.
    k: At least 1. Asking for more than there is returns what there is.

Returns:
    (scores, ids), float64 and int64, best first; equal scores go to the earlier item. Each has the shape
    (queries, min(k, items)), or one dimension for one vector.)")
      .def("like", &like, "ids"_a.none(), "k"_a.none() = 10,
           nb::sig("def like(self, ids: " ARRAY ", " COUNT ") -> " HITS),
           R"(Search with stored items as the queries. None is its own neighbour.

Returns (scores, ids) as `search` does: a row for each id, or one dimension for one id.)")
      .def("join", &join, "k"_a.none() = 10, nb::sig("def join(self, " COUNT ") -> " HITS),
           "Find every item's k most similar others: `like` for all ids, but faster.")
      .def("explain", &explain, "queries"_a.none(), "k"_a.none() = 10,
           nb::sig("def explain(self, queries: " ARRAY ", " COUNT ") -> Report"), "Run `search` and say how it went.")
      .def_prop_ro("columns", &Index::columns, "The width of an item.")
      .def_prop_ro(
          "metric", [](const Index& index) { return name_of(index.metric()); }, "The metric's name.")
      .def_prop_ro("nbytes", &Index::bytes, "The memory that the index holds, its copy of the items included.")
      .def("__len__", &Index::size, "The number of items.")
      .def("__repr__", [](const Index& index) {
        return nb::str("<nearwise.Index: {:,} items, {:,} columns, {}>")
            .format(index.size(), index.columns(), name_of(index.metric()));
      });
}

}  // namespace

NB_MODULE(_native, module) {
  import_numpy();
  // A daemon thread may still hold an index when Python exits, which is no leak.
  nb::set_leak_warnings(false);
  // nanobind itself turns InputError into ValueError and DeviceError into RuntimeError, by their base classes.
  module.def("version", &version, "The library's version.");
  bind_functions(module);
  bind_report(module);
  bind_index(module);
}

}  // namespace nearwise::python
