// What a search does besides answering: its route, its pruning, its memory, and living among threads.
#include <algorithm>
#include <cfenv>
#include <future>
#include <thread>

#include "conformance.hpp"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace nearwise::testing {
namespace {

Options on_cpu(Metric metric, Route route = Route::automatic) { return {metric, "cpu", 0, route}; }

// Without this, a bound that never ruled a row out would pass every comparison with the reference.
TEST(Routes, PruneOrdinaryData) {
  const Matrix items = floats(1, 20'000, 4);
  for (const Metric metric : kMetrics) {
    for (const Route route : {Route::tree, Route::codes, Route::floats}) {
      if (route == Route::tree && metric == Metric::dot) continue;
      const Report report = Index(items.view(), on_cpu(metric, route)).explain(first_rows(items, 20), 5);
      EXPECT_EQ(report.route, route);
      EXPECT_LT(report.refined, 0.02) << name_of(metric) << " by " << name_of(route);
    }
  }
}

TEST(Routes, CodesPruneWhateverTheOffsetScaleAndOrder) {
  for (const std::string_view distortion : {"plus 1000", "times 1e-25", "times 1e19", "zero rows", "sorted"}) {
    const Matrix items = floats(2, 20'000, 32, distortion);
    for (const Metric metric : {Metric::euclidean, Metric::dot, Metric::cosine}) {
      if (distortion == "sorted" && metric == Metric::cosine) continue;  // Those rows all point one way.
      const Report report =
          Index(items.view(), on_cpu(metric, Route::codes)).like(Ids{19'998, 19'999, 19'997}, 5).report;
      EXPECT_EQ(report.route, Route::codes) << distortion << ", " << name_of(metric);
      EXPECT_LT(report.refined, 0.08) << distortion << ", " << name_of(metric);
    }
  }
}

TEST(Routes, HandOnWhatTheyCannotPrune) {
  const Matrix items = floats(3, 20'000, 32, "all identical");
  const Report report = Index(items.view(), on_cpu(Metric::euclidean, Route::codes)).explain(floats(4, 9, 32).view());
  EXPECT_EQ(report.route, Route::direct);

  const Matrix clustered = floats(3, 20'000, 32, "one dominant column");
  EXPECT_EQ(Index(clustered.view(), on_cpu(Metric::cosine, Route::codes)).explain(first_rows(clustered, 100)).route,
            Route::floats);
}

TEST(Planner, FitsTheRouteToTheShape) {
  const Matrix narrow = floats(5, 20'000, 2);
  const Matrix wide = floats(6, 10'000, 64);
  const Options options = on_cpu(Metric::euclidean);
  EXPECT_EQ(Index(narrow.view(), options).join(1).report.route, Route::tree);
  EXPECT_EQ(Index(wide.view(), options).explain(first_rows(wide, 1)).route, Route::codes);
  EXPECT_EQ(Index(wide.view(), options).explain(first_rows(wide, 1), 10'000).route, Route::direct);
  EXPECT_EQ(knn(wide.view(), first_rows(wide, 4), 10, options).report.route, Route::floats);
  EXPECT_EQ(knn(wide.view(), first_rows(wide, 400), 10, options).report.route, Route::codes);
}

TEST(Index, TakesLittleMoreThanItsData) {
  for (const std::size_t columns : {4, 128}) {
    const Matrix items = floats(7, 1'000'000 / columns, columns);
    const double data = static_cast<double>(items.view().rows * columns * sizeof(float));
    const auto bytes = static_cast<double>(Index(items.view(), on_cpu(Metric::euclidean)).bytes());
    EXPECT_GT(bytes, data);
    EXPECT_LT(bytes, 1.35 * data);
  }
}

TEST_P(Conformance, IndexOwnsItsRows) {
  std::vector<float> values{1, 0, 0, 1};
  const Index index(view(values.data(), 2, 2), options(Metric::dot));
  std::ranges::reverse(values.begin(), values.begin() + 2);
  EXPECT_EQ(index.search(Matrix{{3, 2}}.view()).scores, (Scores{3, 2}));
}

TEST_P(Conformance, ServesSeveralThreadsAtOnce) {
  const Matrix items = floats(8, 5000, 8);
  const Index index(items.view(), options(Metric::cosine));
  const auto ask = [&] { return index.search(first_rows(items, 100)); };
  const Neighbours expected = ask();
  std::vector<std::future<Neighbours>> answers(6);
  for (auto& answer : answers) answer = std::async(std::launch::async, ask);
  for (auto& answer : answers) EXPECT_TRUE(same(answer.get(), expected));
}

TEST_P(Conformance, IgnoresAndKeepsTheCallersRoundingMode) {
  const Matrix items = floats(9, 3000, 20, "times 1e-42");
  const Table asked(items.table().begin(), items.table().begin() + 20);
  const Neighbours expected = reference_search(Metric::euclidean, items.table(), asked, 3);
  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
  const Neighbours found = search(Metric::euclidean, items.view(), first_rows(items, 20), 3);
  volatile double one = 1;
  volatile const double sum = one + 0x1p-60;
  std::fesetenv(&usual);
  EXPECT_TRUE(same(found, expected));
  EXPECT_GT(sum, 1);
}

TEST(Progress, ComesOnTheCallersThreadAndCanCancel) {
  struct Cancelled {};
  const Matrix items = floats(10, 100'000, 16);
  const Index index(items.view(), on_cpu(Metric::dot, Route::direct));
  std::vector<double> shares;
  const Progress progress = [&, caller = std::this_thread::get_id()](double share) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    shares.push_back(share);
    if (shares.size() == 2) throw Cancelled();
  };
  EXPECT_THROW((void)index.join(10, progress), Cancelled);
  EXPECT_TRUE(shares.size() == 2 && 0 <= shares[0] && shares[0] <= shares[1] && 0 < shares[1] && shares[1] < 1);
  const Neighbours expected = reference_search(Metric::dot, items.table(), {items.table()[0]}, 10);
  EXPECT_TRUE(same(index.search(first_rows(items, 1)), expected));
}

}  // namespace
}  // namespace nearwise::testing
