// The definition of a right answer: plain loops in float64 over every pair. It shares no code with the library.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "nearwise/index.hpp"

namespace nearwise::testing {

using Row = std::vector<double>;
using Table = std::vector<Row>;

double reference_score(Metric metric, Row query, Row item);

/// If `own_rows` is not empty, query i may not find the item `own_rows[i]`.
Neighbours reference_search(Metric metric, const Table& items, const Table& queries, std::size_t k,
                            std::span<const std::int64_t> own_rows = {});

}  // namespace nearwise::testing
