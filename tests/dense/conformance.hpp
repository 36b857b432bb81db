// The suite that every back end must pass. A test of this fixture runs on each device, with each route tried first.
#pragma once
#include <gtest/gtest.h>

#include <string>
#include <tuple>

#include "nearwise/errors.hpp"
#include "nearwise/index.hpp"
#include "reference.hpp"
#include "sample.hpp"

namespace nearwise::testing {

inline constexpr Metric kMetrics[] = {Metric::cosine, Metric::dot, Metric::pearson, Metric::euclidean};

using Ids = std::vector<std::int64_t>;
using Scores = std::vector<double>;

/// The same shape, the same ids and the same score bits.
::testing::AssertionResult same(const Neighbours& actual, const Neighbours& expected);

Ids first_ids(std::size_t count);

bool present(const std::string& device);

/// A device's name as part of a test's.
std::string label_of(std::string device);

/// The message of the InputError that the call throws.
template <class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "nothing was refused";
}

class Conformance : public ::testing::TestWithParam<std::tuple<std::string, Route>> {
 protected:
  void SetUp() override {
    if (!present(std::get<0>(GetParam()))) GTEST_SKIP() << "this machine has no " << std::get<0>(GetParam());
  }

  [[nodiscard]] static Options options(Metric metric, int threads = 0) {
    return {metric, std::get<0>(GetParam()), threads, std::get<1>(GetParam())};
  }

  /// Searches in one shot and through an index, and expects the two to agree.
  static Neighbours search(Metric metric, const MatrixView& items, const MatrixView& queries, std::int64_t k);

  static Neighbours search(Metric metric, const Matrix& items, const Matrix& queries, std::int64_t k) {
    return search(metric, items.view(), queries.view(), k);
  }

  static double score(Metric metric, const Row& query, const Row& item) {
    return search(metric, {item}, {query}, 1).scores.at(0);
  }
};

}  // namespace nearwise::testing
