// Small inputs with known answers, each of a kind that some search library gets wrong.
#include <gmock/gmock.h>

#include <cmath>

#include "conformance.hpp"

namespace nearwise::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

TEST_P(Conformance, MatchesFourColleagues) {
  const Matrix people{{5, 1, 0, 6}, {0, 10, 3, 0}, {2, 6, 3, 2}, {7, 2, 1, 8}};
  const Neighbours best = Index(people.view(), options(Metric::cosine)).join(1);
  EXPECT_EQ(best.ids, (Ids{3, 2, 1, 0}));
  const auto outer = DoubleNear(0.99376, 5e-6);
  const auto inner = DoubleNear(0.90782, 5e-6);
  EXPECT_THAT(best.scores, ElementsAre(outer, inner, inner, outer));
}

TEST_P(Conformance, GivesKnownScores) {
  EXPECT_EQ(search(Metric::cosine, {{3, 4}, {3, -4}}, {{5, 12}}, 2).scores, (Scores{63.0 / 65, -33.0 / 65}));
  EXPECT_EQ(score(Metric::cosine, Row(7, 1), Row(7, 1)), 1);
  EXPECT_EQ(score(Metric::dot, {1, 2, 3}, {4, -5, 6}), 12);
  EXPECT_EQ(score(Metric::euclidean, {1, 2}, {4, 6}), 5);
  EXPECT_EQ(score(Metric::pearson, {1, 2, 3}, {30, 20, 10}), -1);
  EXPECT_EQ(score(Metric::pearson, {1, 2, 3}, {1, 3, 2}), 0.5);
}

TEST_P(Conformance, TakesDistancesFromDifferences) {
  const Matrix items({{100003, 0}, {100001, 0}, {100002, 0}}, Type::float32);
  for (const std::size_t copies : {1, 64'000, 65'536}) {
    const Neighbours found = search(Metric::euclidean, items, {Table(copies, {100000, 0}), Type::float32}, 3);
    Neighbours expected{copies, 3, {}, {}, {}};
    for (std::size_t copy = 0; copy < copies; ++copy) {
      expected.ids.insert(expected.ids.end(), {1, 2, 0});
      expected.scores.insert(expected.scores.end(), {1, 2, 3});
    }
    EXPECT_TRUE(same(found, expected));
  }
}

TEST_P(Conformance, GivesTiesToTheEarlierItem) {
  for (const std::int64_t k : {1, 3, 5}) {
    EXPECT_EQ(search(Metric::dot, Table(200, {1, 0}), {{1, 0}}, k).ids, first_ids(k));
  }
}

TEST_P(Conformance, JoinsDuplicatesToEachOtherButNotToThemselves) {
  const Matrix items{{1, 2}, {5, -1}, {1, 2}};
  EXPECT_EQ(Index(items.view(), options(Metric::cosine)).join(1).ids, (Ids{2, 0, 0}));
}

TEST_P(Conformance, ScoresDegenerateRowsZero) {
  const Neighbours found = search(Metric::cosine, {{0, 0}, {3, 4}, {1, 0}}, {{2, 0}, {0, 0}}, 3);
  EXPECT_EQ(found.ids, (Ids{2, 1, 0, 0, 1, 2}));
  EXPECT_EQ(found.scores, (Scores{1, 0.6, 0, 0, 0, 0}));
  EXPECT_EQ(score(Metric::pearson, Row(3, 0.1), Row(3, 0.7)), 0);
}

TEST_P(Conformance, HoldsDistancesWhoseSquaresOverflowFloat32) {
  const Neighbours found = search(Metric::euclidean, {{{2e19}, {3e19}}, Type::float32}, {{{0}}, Type::float32}, 2);
  EXPECT_EQ(found.ids, (Ids{0, 1}));
  EXPECT_EQ(found.scores, (Scores{2e19F, 3e19F}));
}

TEST_P(Conformance, ScoresAlikeAtAnyScale) {
  for (const double scale : {1e-170, 1e-100, 1e77, 1e200}) {
    const Row rising{scale, 2 * scale, 3 * scale};
    const Row falling{3 * scale, 2 * scale, scale};
    EXPECT_DOUBLE_EQ(score(Metric::cosine, rising, falling), 10.0 / 14);
    EXPECT_DOUBLE_EQ(score(Metric::pearson, rising, falling), -1);
    EXPECT_DOUBLE_EQ(score(Metric::euclidean, rising, falling), std::sqrt(8) * scale);
  }
  EXPECT_EQ(score(Metric::dot, {0x1p600, 0x1p600, 0x1p400}, {0x1p500, -0x1p500, 0x1p400}), 0x1p800);
  EXPECT_EQ(score(Metric::pearson, {1e308, -1e308}, {-1, 1}), -1);
}

TEST_P(Conformance, MultipliesVeryWideRowsExactly) {
  for (const std::size_t columns : {66'312, 131'072, 133'145}) {
    const Matrix items({Row(columns, -127), Row(columns, 126), Row(columns, 127), Row(columns, -126)}, Type::int8);
    const Neighbours found = search(Metric::dot, items, {{Row(columns, 127)}, Type::int8}, 1);
    EXPECT_EQ(found.ids, Ids{2});
    EXPECT_EQ(found.scores, Scores{127.0 * 127 * static_cast<double>(columns)});
  }
}

TEST_P(Conformance, RoundsNoInputToFloat32) {
  const Matrix items({{0x1p53 - 3}, {0x1p53}, {0x1p53 - 1}}, Type::int64);
  const Neighbours found = search(Metric::euclidean, items, {{{0x1p53}}, Type::uint64}, 3);
  EXPECT_EQ(found.ids, (Ids{1, 2, 0}));
  EXPECT_EQ(found.scores, (Scores{0, 1, 3}));
}

TEST_P(Conformance, ReturnsWhatThereIs) {
  const Matrix items{{1, 0}, {0, 1}, {1, 1}};
  const MatrixView none = view(nullptr, Type::float32, 0, 2);
  EXPECT_EQ(search(Metric::cosine, items, {{1, 0}}, 5).ids, (Ids{0, 2, 1}));
  EXPECT_EQ(search(Metric::cosine, items, {{1, 0}}, std::numeric_limits<std::int64_t>::max()).k, 3);
  EXPECT_TRUE(same(search(Metric::cosine, none, items.view(), 5), {3, 0, {}, {}, {}}));
  EXPECT_TRUE(same(search(Metric::cosine, items.view(), none, 5), {0, 3, {}, {}, {}}));
  EXPECT_TRUE(same(Index(none, options(Metric::dot)).join(5), {0, 0, {}, {}, {}}));
  EXPECT_TRUE(same(Index(Matrix{{1, 2}}.view(), options(Metric::dot)).join(5), {1, 0, {}, {}, {}}));
  EXPECT_TRUE(same(Index(items.view(), options(Metric::dot)).like({}, 5), {0, 2, {}, {}, {}}));
}

TEST_P(Conformance, HasNoCapOnK) {
  const Ids rows = first_ids(50'000);
  const std::int64_t query = -1;
  for (const std::int64_t k : {2'049, 40'000}) {
    EXPECT_EQ(search(Metric::euclidean, view(rows.data(), rows.size(), 1), view(&query, 1, 1), k).ids, first_ids(k));
  }
}

TEST_P(Conformance, FindsNeighboursAcrossTheWholeRangeOfFloat64) {
  Random random(1);
  Table values(3000);
  for (Row& row : values) row = {std::uniform_real_distribution(-1.0, 1.0)(random) * 1.79e308};
  const Matrix items(values);
  EXPECT_TRUE(same(Index(items.view(), options(Metric::euclidean)).join(3),
                   Index(items.view(), {Metric::euclidean, "cpu", 0, Route::direct}).join(3)));
}

TEST_P(Conformance, RanksOverflowingScoresLastAndRefusesToReturnThem) {
  Table items(100, {-1e308});
  items[70] = {1e308};
  EXPECT_EQ(search(Metric::euclidean, items, {{1e308}}, 1).ids, Ids{70});
  for (const Metric metric : {Metric::euclidean, Metric::dot}) {
    EXPECT_THAT(refusal([&] { search(metric, items, {{1e308}}, 2); }),
                ::testing::HasSubstr("beyond the range of float64"));
  }
}

}  // namespace
}  // namespace nearwise::testing
