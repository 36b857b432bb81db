// A dense search from start to finish.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>

#include "dense/codes.hpp"
#include "dense/offload/placement.hpp"
#include "dense/search.hpp"
#include "dense/tree.hpp"

namespace nearwise {

/// What was built ahead for the items, if anything. A search builds for itself whatever else pays.
struct Aids {
  explicit Aids(const Options& options) : placement(options) {}

  std::optional<Codes> codes;
  std::optional<Tree> tree;
  mutable Placement placement;  ///< Last, because it reads the codes until it is destroyed.
};

/// Throws InputError as described in nearwise/index.hpp.
Neighbours search_dense(const Rows& items, const Aids& aids, const Queries& queries, std::int64_t k,
                        const Options& options, const Progress& progress);

/// Throws an InputError if any of the rows holds an invalid value.
void check_values(const Rows& rows, Work& work);

}  // namespace nearwise
