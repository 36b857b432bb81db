#include "conformance.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "dense/offload/kinds.hpp"
#include "model_backend.hpp"

namespace nearwise::testing {
namespace {

std::string name_of_case(const ::testing::TestParamInfo<Conformance::ParamType>& info) {
  return label_of(std::get<0>(info.param)) + "_" + std::string(name_of(std::get<1>(info.param)));
}

}  // namespace

::testing::AssertionResult same(const Neighbours& actual, const Neighbours& expected) {
  if (actual.queries != expected.queries || actual.k != expected.k || actual.ids.size() != expected.ids.size() ||
      actual.scores.size() != expected.scores.size()) {
    return ::testing::AssertionFailure() << actual.queries << " x " << actual.k << " hits, not " << expected.queries
                                         << " x " << expected.k;
  }
  for (std::size_t hit = 0; hit < expected.ids.size(); ++hit) {
    if (actual.ids[hit] == expected.ids[hit] &&
        std::bit_cast<std::uint64_t>(actual.scores[hit]) == std::bit_cast<std::uint64_t>(expected.scores[hit])) {
      continue;
    }
    return ::testing::AssertionFailure() << "query " << hit / expected.k << ", rank " << hit % expected.k << ": item "
                                         << actual.ids[hit] << " at " << actual.scores[hit] << ", not item "
                                         << expected.ids[hit] << " at " << expected.scores[hit];
  }
  return ::testing::AssertionSuccess();
}

bool present(const std::string& device) { return std::ranges::count(devices(), device, &Device::name) > 0; }

std::string label_of(std::string device) {
  std::erase(device, ':');
  return device;
}

Ids first_ids(std::size_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

Neighbours Conformance::search(Metric metric, const MatrixView& items, const MatrixView& queries, std::int64_t k) {
  Neighbours once = knn(items, queries, k, options(metric));
  EXPECT_TRUE(same(Index(items, options(metric)).search(queries, k), once));
  return once;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Conformance,
                         ::testing::Combine(::testing::Values("cpu"),
                                            ::testing::Values(Route::automatic, Route::tree, Route::codes,
                                                              Route::floats, Route::direct)),
                         name_of_case);
INSTANTIATE_TEST_SUITE_P(Offloaded, Conformance,
                         ::testing::Combine(::testing::Values("model:0", "cuda:0"),
                                            ::testing::Values(Route::codes, Route::floats)),
                         name_of_case);

}  // namespace nearwise::testing

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  const char* forced = std::getenv("NEARWISE_ISA");  // NOLINT(concurrency-mt-unsafe): no threads yet
  if (forced != nullptr && std::ranges::count(nearwise::instruction_sets(), forced) == 0) return kSkipped;
  nearwise::backend_kinds().push_back(nearwise::testing::model_kind());
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
