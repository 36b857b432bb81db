// Exact search for the k most similar items.
//
// Every answer is the one that scoring each pair in float64 would give. Equal scores go to the earlier item, and ids
// and score bits do not depend on device, instruction set, threads, batch or route.
//
// Everything here throws InputError for k below 1, unequal widths, NaN, infinity, integers beyond 2^53, an absent
// device, and a result that memory or a score that float64 cannot hold.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nearwise/export.hpp"
#include "nearwise/matrix.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

/// How a search ran.
struct Report {
  Route route = Route::direct;       ///< The route that answered the most queries.
  std::vector<std::string> devices;  ///< The devices that worked.
  std::string instruction_set;       ///< That of the CPU's kernels.
  int threads = 1;
  double refined = 0;  ///< The share of all (query, item) pairs that were scored in float64.
};

/// The best items for each query, best first. An id is the item's row, counted from 0.
struct Neighbours {
  std::size_t queries = 0;
  std::size_t k = 0;              ///< Hits for each query: the k asked for, or as many as there are.
  std::vector<double> scores;     ///< queries x k, row by row.
  std::vector<std::int64_t> ids;  ///< Likewise.
  Report report;
};

/// Searches once, borrowing the items for the call. To search them again and again, build an Index.
NEARWISE_API Neighbours knn(const MatrixView& items, const MatrixView& queries, std::int64_t k = 10,
                            const Options& options = {}, const Progress& progress = {});

/// Owns a copy of the items, prepared for search. Any number of threads may search it at once.
class NEARWISE_API Index {
 public:
  explicit Index(const MatrixView& items, const Options& options = {}, const Progress& progress = {});
  Index(Index&& other) noexcept;
  Index& operator=(Index&& other) noexcept;
  ~Index();

  [[nodiscard]] Neighbours search(const MatrixView& queries, std::int64_t k = 10, const Progress& progress = {}) const;

  /// Uses stored items as queries. None is its own neighbour.
  [[nodiscard]] Neighbours like(std::span<const std::int64_t> ids, std::int64_t k = 10,
                                const Progress& progress = {}) const;

  /// like(), for every item.
  [[nodiscard]] Neighbours join(std::int64_t k = 10, const Progress& progress = {}) const;

  /// Runs search() and says how it went.
  [[nodiscard]] Report explain(const MatrixView& queries, std::int64_t k = 10, const Progress& progress = {}) const;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t columns() const noexcept;
  [[nodiscard]] Metric metric() const noexcept;
  /// The memory that the index holds, its copy of the items included.
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nearwise
