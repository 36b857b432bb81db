// What every device other than the CPU must do. A device that failed at all of it would still give right answers, by
// handing every query back, so these also check who answered and how much it pruned.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "conformance.hpp"
#include "dense/offload/kinds.hpp"
#include "model_backend.hpp"

namespace nearwise::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Neighbours on_cpu(Metric metric, const MatrixView& items, const MatrixView& queries, std::int64_t k) {
  return knn(items, queries, k, {metric, "cpu", 0, Route::direct});
}

class OnDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!present(GetParam())) GTEST_SKIP() << "this machine has no " << GetParam();
  }

  [[nodiscard]] static bool is_model() { return GetParam() == "model:0"; }

  static Options options(Metric metric, Route route = Route::automatic, std::size_t memory = 0) {
    return {metric, GetParam(), 0, route, memory};
  }

  /// Expects the CPU's answer, from the device alone, and returns the report.
  static Report expect_served(const Options& chosen, const MatrixView& items, const MatrixView& queries,
                              std::int64_t k) {
    const Neighbours found = Index(items, chosen).search(queries, k);
    EXPECT_TRUE(same(found, on_cpu(chosen.metric, items, queries, k)));
    EXPECT_THAT(found.report.devices, ElementsAre(GetParam()));
    return found.report;
  }
};

// The widths and batches reach each kernel and each of its tilings, with ragged ends.
TEST_P(OnDevice, PrunesAtEveryWidthAndBatch) {
  std::size_t turn = 0;
  for (const std::size_t columns : {3, 33, 64, 100, 128, 198, 250, 300, 768, 1000, 1700}) {
    if (is_model() && columns != 3 && columns != 300) continue;
    const Matrix items = floats(columns, is_model() ? 3001 : 9001, columns);
    const Matrix queries = floats(1, is_model() ? 9 : 2100, columns);
    for (const std::size_t batch : {1, 9, 40, 70, 300, 2100}) {
      if (batch > queries.view().rows) continue;
      const Metric metric = kMetrics[turn++ % std::size(kMetrics)];
      for (const Route route : {Route::codes, Route::floats}) {
        if (columns == 3 && metric == Metric::pearson) continue;  // Such rows lie on a circle.
        SCOPED_TRACE(::testing::Message()
                     << columns << " columns, " << batch << " queries, " << name_of(metric) << ", " << name_of(route));
        const Report report = expect_served(options(metric, route), items.view(), first_rows(queries, batch), 10);
        EXPECT_EQ(report.route, route);
        EXPECT_LT(report.refined * static_cast<double>(items.view().rows),
                  route == Route::floats || columns >= 256 ? 14 : 60);
      }
    }
    ++turn;
  }
}

TEST_P(OnDevice, EqualsTheCpuOnHostileDataInBatches) {
  std::size_t turn = 0;
  for (const Distortion& distortion : distortions()) {
    if (distortion.name == "times 1e307" || distortion.name == "times 1e153") continue;  // Scores overflow.
    const Metric metric = kMetrics[turn++ % std::size(kMetrics)];
    const Matrix items =
        floats(turn, is_model() ? 3000 : 20'000, is_model() || turn % 3 != 0 ? 20 : 260, distortion.name);
    const Ids ids = first_ids(is_model() ? 9 : 300);
    EXPECT_TRUE(
        same(Index(items.view(), options(metric)).like(ids, 7), Index(items.view(), {metric, "cpu"}).like(ids, 7)))
        << distortion.name << ", " << name_of(metric);
  }
}

TEST_P(OnDevice, ServesALargeK) {
  const Matrix items = floats(1, 50'000, 8);
  for (const std::int64_t k : {2'049, 40'000, 50'000})
    expect_served(options(Metric::euclidean), items.view(), first_rows(items, 3), k);
}

TEST_P(OnDevice, StreamsWhatItsBudgetCannotHold) {
  constexpr std::size_t kBudget = std::size_t{1} << 20;
  model_peak_bytes = 0;
  for (const std::string_view distortion : {"none", "sorted"}) {
    const Matrix items = floats(2, 40'001, 60, distortion);
    for (const std::size_t batch : {1, is_model() ? 30 : 300}) {
      expect_served(options(Metric::euclidean, Route::automatic, kBudget), items.view(), floats(3, batch, 60).view(),
                    5);
    }
  }
  // tests/python/test_cuda.py asks a real card what it holds.
  if (is_model()) {
    EXPECT_THAT(model_peak_bytes.load(), ::testing::AllOf(::testing::Gt(kBudget / 2), ::testing::Le(kBudget)));
  }
}

TEST_P(OnDevice, StreamsCodesWherePointsDoNotFit) {
  const Matrix items = floats(12, 100'000, 2);
  const Options tight = options(Metric::euclidean, Route::automatic, std::size_t{1} << 20);
  EXPECT_EQ(expect_served(tight, items.view(), first_rows(items, 10), 3).route, Route::codes);
}

TEST_P(OnDevice, LeavesZeroQueriesToTheCpuAtOnce) {
  const Matrix items = floats(13, 3000, 16);
  const Matrix queries{Row(16, 0), Row(16, 1)};
  model_batches = 0;
  const Neighbours found = Index(items.view(), options(Metric::cosine)).search(queries.view());
  EXPECT_TRUE(same(found, on_cpu(Metric::cosine, items.view(), queries.view(), 10)));
  EXPECT_THAT(found.report.devices, ElementsAre(GetParam(), "cpu"));
  EXPECT_EQ(model_batches, is_model() ? 1 : 0);
}

TEST_P(OnDevice, GivesOverflowingListsMoreRoom) {
  Random random(4);
  Table values = gaussian(random, 40'000, 16);
  for (std::size_t row = 0; row < values.size(); row += 80) values[row] = values[0];
  const Matrix items(values, Type::float32);
  const Matrix queries(Table(12, values[0]), Type::float32);
  EXPECT_EQ(expect_served(options(Metric::euclidean), items.view(), queries.view(), 3).route, Route::codes);
}

TEST_P(OnDevice, MovesOnToFloatsAndThenToTheCpu) {
  const Matrix clustered = floats(5, 30'000, 16, "one dominant column");
  EXPECT_EQ(expect_served(options(Metric::cosine), clustered.view(), first_rows(clustered, 12), 3).route,
            Route::floats);

  const Matrix identical = floats(5, 30'000, 16, "all identical");
  const Neighbours found = Index(identical.view(), options(Metric::dot)).search(first_rows(clustered, 12), 3);
  EXPECT_THAT(found.report.devices, ElementsAre(GetParam(), "cpu"));
  EXPECT_TRUE(std::ranges::equal(std::span(found.ids).first(3), first_ids(3)));
}

// The first sample holds all of these queries' neighbours, so a level guessed from it is far too high for k of 100.
TEST_P(OnDevice, RecoversFromABoldGuess) {
  Random random(6);
  Table values = gaussian(random, 30'000, 16);
  for (std::size_t row = 1; row < 60; ++row) {
    for (std::size_t column = 0; column < 16; ++column)
      values[row][column] = values[0][column] + values[row][column] / 20;
  }
  const Matrix items(values, Type::float32);
  model_batches = 0;
  EXPECT_EQ(expect_served(options(Metric::euclidean), items.view(), first_rows(items, 12), 100).route, Route::codes);
  EXPECT_EQ(model_batches, is_model() ? 2 : 0);
}

TEST_P(OnDevice, RefusesABudgetTooSmallToWorkIn) {
  const Matrix items = floats(7, 100, 8);
  EXPECT_THAT([&] { Index(items.view(), options(Metric::dot, Route::automatic, 1000)); },
              ::testing::ThrowsMessage<DeviceError>(HasSubstr("out of memory")));
}

INSTANTIATE_TEST_SUITE_P(Dense, OnDevice, ::testing::Values("model:0", "cuda:0"),
                         [](const auto& info) { return label_of(info.param); });

TEST(Driver, TrustsNoGuess) {
  const Matrix items = floats(8, 5000, 16);
  for (const double overconfidence : {1e-3, 0.03, 100.0}) {
    model_overconfidence = overconfidence;
    for (const Metric metric : kMetrics) {
      EXPECT_TRUE(same(knn(items.view(), first_rows(items, 20), 5, {metric, "model:0"}),
                       on_cpu(metric, items.view(), first_rows(items, 20), 5)));
    }
  }
  model_overconfidence = 0;
}

TEST(Driver, LeavesAnIndexUsableAfterRunningOutOfMemory) {
  const Matrix items = floats(9, 1000, 8);
  const Index index(items.view(), {.device = "model"});
  model_is_full = true;
  EXPECT_THROW((void)index.search(items.view()), DeviceError);
  model_is_full = false;
  EXPECT_TRUE(same(index.search(items.view()), on_cpu(Metric::cosine, items.view(), items.view(), 10)));
}

TEST(Driver, AutoWaitsUntilADevicePaysAndOutlivesItsFailure) {
  const Matrix items = floats(10, 20'000, 32);
  const Index index(items.view(), {.threads = 1});
  std::swap(backend_kinds().front(), backend_kinds().back());  // The model, last so far, is now the first choice.
  model_batches = 0;
  model_is_full = true;
  for (int i = 0; i < 100; ++i) (void)index.search(first_rows(items, 1));
  const Neighbours expected = index.search(first_rows(items, 1000));
  EXPECT_EQ(model_batches, 0);
  for (int i = 0; i < 50 && model_batches == 0; ++i) EXPECT_TRUE(same(index.search(first_rows(items, 1000)), expected));
  EXPECT_THAT(index.explain(first_rows(items, 1000)).devices, ElementsAre("cpu"));
  EXPECT_EQ(model_batches, 1);
  model_is_full = false;
  std::swap(backend_kinds().front(), backend_kinds().back());
}

TEST(Driver, NamesTheDevicesThereAre) {
  const Matrix items{{1, 2}};
  EXPECT_THAT(refusal([&] { Index(items.view(), {.device = "cuda:99"}); }),
              HasSubstr("no device 'cuda:99': choose from auto, cpu"));
}

TEST(Cuda, IsRefusedInAForkedChild) {
  if (!present("cuda:0")) GTEST_SKIP() << "this machine has no cuda:0";
  const Matrix items = floats(11, 1000, 8);
  const Index index(items.view(), {.device = "cuda:0"});
  const Neighbours expected = index.search(items.view());
  if (const pid_t child = fork(); child != 0) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(same(index.search(items.view()), expected));
    return;
  }
  try {
    (void)index.search(items.view());
  } catch (const DeviceError& error) {
    const bool named = std::string_view(error.what()).find("forked") != std::string_view::npos;
    _exit(named && same(knn(items.view(), items.view()), expected) ? 0 : 2);
  }
  _exit(1);
}

}  // namespace
}  // namespace nearwise::testing
