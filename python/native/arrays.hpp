// Moves arrays between Python and the library without copying them. Everything here needs the GIL.
#pragma once
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <vector>

#include "nearwise/index.hpp"
#include "nearwise/matrix.hpp"

namespace nearwise::python {
namespace nb = nanobind;

/// Call once, before anything else here.
void import_numpy();

/// A view of a Python argument, and whatever keeps its memory alive.
struct Matrix {
  MatrixView view;
  bool single = false;  ///< The argument was one vector, so the answer has one dimension too.
  nb::object array;
  nb::ndarray<nb::ro> tensor;
};

struct Ids {
  std::vector<std::int64_t> values;
  bool single = false;  ///< The argument was one id.
};

[[nodiscard]] Matrix read_items(nb::handle items);
[[nodiscard]] Matrix read_queries(nb::handle queries);
[[nodiscard]] Ids read_ids(nb::handle ids);

/// (scores, ids), as NumPy arrays that take over the memory of `found`.
[[nodiscard]] nb::tuple to_arrays(Neighbours found, bool single);

}  // namespace nearwise::python
