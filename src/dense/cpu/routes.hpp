// The CPU's scanning routes. Each leaves the exact best in the search's result for the queries that it does not
// return; those that it returns it gave up on.
#pragma once
#include <span>

#include "dense/codes.hpp"
#include "dense/search.hpp"

namespace nearwise {

/// Scores every pair in float64, and so never gives up.
void scan_directly(Search& search, std::span<const RowNumber> queries);

/// Screens in float32, reading the rows as they are.
QueryList scan_floats(Search& search, std::span<const RowNumber> queries);

/// Screens with the stored codes of `rows`, which must start at a strip.
QueryList scan_codes(Search& search, const Codes& codes, std::span<const RowNumber> queries, Range rows);

/// Screens with codes made block by block, which never leave the cache.
QueryList scan_fresh_codes(Search& search, const Frame& frame, std::span<const RowNumber> queries);

/// Whether join_codes() can serve this self-join, and is faster than scan_codes().
bool joins_in_pairs(const Search& search, const Frame& frame);

/// The self-join, visiting each pair once.
QueryList join_codes(Search& search, const Codes& codes);

}  // namespace nearwise
