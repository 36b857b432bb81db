// Sizes at which 32-bit offsets and float32 row numbers fail. These take gigabytes, so they run once, on their own.
#include <algorithm>

#include "conformance.hpp"

namespace nearwise::testing {
namespace {

TEST_P(Conformance, LargeIndexFindsItsLastRow) {
  constexpr std::size_t kRows = (std::size_t{1} << 24) + 1;
  constexpr std::size_t kColumns = 128;
  static const std::vector<std::uint64_t> words = [] {
    std::vector<std::uint64_t> all(kRows * kColumns / sizeof(std::uint64_t));
    std::ranges::generate(all, Random(1));
    return all;
  }();
  const MatrixView items = view(words.data(), Type::uint8, kRows, kColumns);
  const Neighbours found = search(Metric::euclidean, items, view(items.row(kRows - 1), Type::uint8, 1, kColumns), 1);
  EXPECT_EQ(found.ids, Ids{16'777'216});
  EXPECT_EQ(found.scores, Scores{0});
}

TEST(Tree, LargeOneShotTakesTheRowsInSlabs) {
  std::vector<std::uint64_t> words(8'000'000);
  std::ranges::generate(words, Random(2));
  const MatrixView items = view(words.data(), Type::uint32, words.size(), 2);
  const MatrixView queries = view(items.row(3'999'990), Type::uint32, 20, 2);
  const Neighbours found = knn(items, queries, 5, {Metric::euclidean, "cpu", 0, Route::tree});
  EXPECT_EQ(found.report.route, Route::tree);
  EXPECT_TRUE(same(found, knn(items, queries, 5, {Metric::euclidean, "cpu", 0, Route::direct})));
}

}  // namespace
}  // namespace nearwise::testing
