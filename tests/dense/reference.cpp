#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nearwise::testing {
namespace {

template <class Term>
double sum(std::size_t count, const Term& term) {
  double lane[8] = {};
  for (std::size_t i = 0; i < count; ++i) lane[i % 8] += term(i);
  return ((lane[0] + lane[1]) + (lane[2] + lane[3])) + ((lane[4] + lane[5]) + (lane[6] + lane[7]));
}

double dot(const Row& left, const Row& right) {
  return sum(left.size(), [a = left.data(), b = right.data()](std::size_t i) { return a[i] * b[i]; });
}

/// Brings the largest value into [1, 2), and returns the power of two that undoes this.
int rescale(Row& row) {
  double largest = 0;
  for (const double value : row) largest = std::max(largest, std::abs(value));
  const int exponent = largest == 0 || std::isinf(largest) ? 0 : std::ilogb(largest);
  for (double& value : row) value = std::ldexp(value, -exponent);
  return exponent;
}

Row centred(Row row) {
  const double first = row[0];
  for (double& value : row) value -= first;
  const double mean = sum(row.size(), [&](std::size_t i) { return row[i]; }) / static_cast<double>(row.size());
  for (double& value : row) value -= mean;
  return row;
}

Row prepared(Metric metric, Row row) {
  if (metric == Metric::dot || metric == Metric::euclidean) return row;
  Row plain = metric == Metric::pearson ? centred(row) : row;
  const double squares = dot(plain, plain);
  if (squares >= 0x1p-300 && squares <= 0x1p400) return plain;
  rescale(row);
  return metric == Metric::pearson ? centred(row) : row;
}

double product_of(const Row& query, const Row& item) {
  const double plain = dot(query, item);
  if (std::isfinite(plain)) return plain;
  Row left = query;
  Row right = item;
  const int exponent = rescale(left) + rescale(right);
  return std::ldexp(dot(left, right), exponent);
}

double distance_of(const Row& query, const Row& item) {
  const double plain =
      sum(query.size(), [a = query.data(), b = item.data()](std::size_t i) { return (a[i] - b[i]) * (a[i] - b[i]); });
  if (std::isfinite(plain) && plain >= 0x1p-900) return std::sqrt(plain);
  Row difference = query;
  for (std::size_t i = 0; i < query.size(); ++i) difference[i] -= item[i];
  const int exponent = rescale(difference);
  return std::ldexp(std::sqrt(dot(difference, difference)), exponent);
}

double score_prepared(Metric metric, const Row& query, const Row& item) {
  if (metric == Metric::dot) return product_of(query, item) + 0.0;
  if (metric == Metric::euclidean) return distance_of(query, item);
  const double squares = dot(query, query) * dot(item, item);
  return squares == 0 ? 0 : std::clamp(dot(query, item) / std::sqrt(squares), -1.0, 1.0) + 0.0;
}

}  // namespace

double reference_score(Metric metric, Row query, Row item) {
  return score_prepared(metric, prepared(metric, std::move(query)), prepared(metric, std::move(item)));
}

Neighbours reference_search(Metric metric, const Table& items, const Table& queries, std::size_t k,
                            std::span<const std::int64_t> own_rows) {
  Table ready;
  for (const Row& item : items) ready.push_back(prepared(metric, item));
  const double sign = metric == Metric::euclidean ? 1 : -1;

  Neighbours result;
  result.queries = queries.size();
  result.k = std::min(k, items.size() - (own_rows.empty() ? 0 : 1));
  for (std::size_t q = 0; q < queries.size(); ++q) {
    const Row query = prepared(metric, queries[q]);
    std::vector<std::pair<double, std::int64_t>> ranked;
    for (std::int64_t row = 0; row < std::ssize(items); ++row) {
      if (own_rows.empty() || row != own_rows[q])
        ranked.emplace_back(sign * score_prepared(metric, query, ready[row]), row);
    }
    std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(result.k));
    for (std::size_t rank = 0; rank < result.k; ++rank) {
      result.scores.push_back(sign * ranked[rank].first);
      result.ids.push_back(ranked[rank].second);
    }
  }
  return result;
}

}  // namespace nearwise::testing
