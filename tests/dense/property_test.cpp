// Seeded comparisons with the reference, bit for bit, over awkward sizes, types, layouts and scales.
// NEARWISE_ROUNDS multiplies the number of random cases, for a longer hunt.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "conformance.hpp"

namespace nearwise::testing {
namespace {

std::uint64_t rounds(std::uint64_t usual) {
  const char* factor = std::getenv("NEARWISE_ROUNDS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return usual * (factor == nullptr ? 1 : std::stoull(factor));
}

std::size_t one_of(Random& random, std::initializer_list<std::size_t> choices) {
  return choices.begin()[random() % choices.size()];
}

/// Floats in rows take the fast paths, so they come up most.
Matrix stored_anyhow(Table values, Random& random) {
  const auto type = static_cast<Type>(random() % (random() % 3 == 0 ? kTypes : 2));
  return {std::move(values), type, random() % 3 == 0 ? static_cast<Layout>(random() % kLayouts) : Layout::rows};
}

Table take_last(Table& rows, std::size_t count) {
  Table last(rows.end() - static_cast<std::ptrdiff_t>(count), rows.end());
  rows.resize(rows.size() - count);
  return last;
}

Table rows_at(const Table& rows, const Ids& ids) {
  Table chosen;
  for (const std::int64_t id : ids) chosen.push_back(rows[id]);
  return chosen;
}

/// The call must give the expected answer, or refuse it if float64 cannot hold it.
template <class Call>
void expect_answer(const Call& call, const Neighbours& expected) {
  if (std::ranges::all_of(expected.scores, [](double score) { return std::isfinite(score); })) {
    EXPECT_TRUE(same(call(), expected));
  } else {
    EXPECT_THAT(refusal(call), ::testing::HasSubstr("beyond the range"));
  }
}

/// A seed picks the distortion and the metric in turn, so that each pair of them comes up.
struct Case {
  Random random;
  const Distortion& distortion;
  Metric metric;

  explicit Case(std::uint64_t seed)
      : random(seed),
        distortion(distortions()[seed % distortions().size()]),
        metric(kMetrics[seed / distortions().size() % std::size(kMetrics)]) {}

  static std::uint64_t pairs() { return distortions().size() * std::size(kMetrics); }

  Table values(std::size_t rows, std::size_t columns) {
    Table table = gaussian(random, rows, columns);
    distortion.apply(table, random);
    return table;
  }

  [[nodiscard]] std::string describe(std::uint64_t seed, const MatrixView& items, std::size_t k) const {
    std::ostringstream text;
    text << "seed " << seed << ": " << distortion.name << ", " << name_of(metric) << ", " << items.rows << " x "
         << items.columns << " of type " << static_cast<int>(items.type) << ", k " << k;
    return text.str();
  }
};

TEST_P(Conformance, SearchEqualsTheReference) {
  for (std::uint64_t seed = 0; seed < rounds(4 * Case::pairs()) && !HasFailure(); ++seed) {
    Case drawn(seed);
    Random& random = drawn.random;
    const std::size_t columns = one_of(random, {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65, 130, 257});
    const std::size_t rows =
        std::min(one_of(random, {1, 2, 9, 63, 64, 65, 257, 700, 1025, 4097, 9000}), 60'000 / columns);
    const std::size_t count = std::min(one_of(random, {1, 2, 3, 4, 5, 6, 7, 13, 26, 49}), 1 + 30'000 / rows);
    const std::size_t k = one_of(random, {1, 1, 2, 3, 10, 10, 33, 100, 128, 300, 1000});

    Table values = drawn.values(rows + count, columns);
    Table asked = take_last(values, count);
    if (random() % 4 == 0) asked[0] = values[random() % rows];
    if (random() % 6 == 0) asked = Case(random()).values(count, columns);
    const Matrix items = stored_anyhow(values, random);
    const Matrix queries = random() % 2 == 0 ? Matrix(asked, items.view().type) : stored_anyhow(asked, random);

    SCOPED_TRACE(drawn.describe(seed, items.view(), k));
    expect_answer([&] { return search(drawn.metric, items, queries, static_cast<std::int64_t>(k)); },
                  reference_search(drawn.metric, items.table(), queries.table(), k));
  }
}

TEST_P(Conformance, JoinAndLikeEqualTheReference) {
  for (std::uint64_t seed = 0; seed < rounds(Case::pairs()) && !HasFailure(); ++seed) {
    Case drawn(seed);
    Random& random = drawn.random;
    const std::size_t columns = one_of(random, {1, 2, 3, 6, 12, 17});
    const std::size_t rows = one_of(random, {2, 65, 300, 1100, 2100, 2100});
    const auto k = static_cast<std::int64_t>(one_of(random, {1, 2, 5, 16, 1, 2, 5, 130}));
    const Matrix items = stored_anyhow(drawn.values(rows, columns), random);
    SCOPED_TRACE(drawn.describe(seed, items.view(), k));

    Ids ids{std::ssize(items.table()) - 1, 0};
    while (ids.size() < (seed % 2 == 0 ? 8U : 70U)) ids.push_back(static_cast<std::int64_t>(random() % rows));
    const Index index(items.view(), options(drawn.metric));
    expect_answer([&] { return index.like(ids, k); },
                  reference_search(drawn.metric, items.table(), rows_at(items.table(), ids), k, ids));

    // like() was just held to the reference, and is far quicker than it.
    const auto like_all = [&] { return index.like(first_ids(rows), k); };
    const auto join = [&] { return index.join(k); };
    try {
      const Neighbours expected = like_all();
      expect_answer(join, expected);
    } catch (const InputError&) {
      EXPECT_THAT(refusal(join), ::testing::HasSubstr("beyond the range"));
    }
  }
}

// So wide that a block of the self-join takes several pieces.
TEST(Join, EqualsLikeOnWideRows) {
  for (const std::string_view distortion : {"none", "sorted", "outliers"}) {
    const Matrix items = floats(1, 2200, 800, distortion);
    const Index index(items.view(), {Metric::euclidean, "cpu"});
    const Neighbours all = index.join(4);
    const Neighbours some = index.like(first_ids(2200), 4);
    EXPECT_TRUE(same(all, some)) << distortion;
  }
}

TEST_P(Conformance, AnswersAlikeForAnyThreadsBatchAndK) {
  Random random(7);
  const Matrix items(gaussian(random, 20'000, 24), Type::float32);
  const Matrix queries(gaussian(random, 800, 24), Type::float32);
  for (const Metric metric : kMetrics) {
    const Neighbours all = knn(items.view(), queries.view(), 11, options(metric));
    const Neighbours expected = reference_search(metric, items.table(), {queries.table().back()}, 11);
    EXPECT_TRUE(std::ranges::equal(expected.ids, std::span(all.ids).last(11)));
    for (const int threads : {1, 0}) {
      const Index index(items.view(), options(metric, threads));
      for (const std::size_t batch : {1, 50}) {
        MatrixView some = queries.view();
        some.rows = batch;
        Neighbours prefix{batch, 10, {}, {}, {}};
        for (std::size_t hit = 0; hit < batch * 11; ++hit) {
          if (hit % 11 == 10) continue;
          prefix.ids.push_back(all.ids[hit]);
          prefix.scores.push_back(all.scores[hit]);
        }
        EXPECT_TRUE(same(index.search(some, 10), prefix));
      }
    }
  }
}

TEST_P(Conformance, AnswersAlikeForAnyLayout) {
  Random random(3);
  const Table values = gaussian(random, 300, 19);
  for (int type = 0; type < kTypes; ++type) {
    const Matrix plain(values, static_cast<Type>(type));
    const Table asked(plain.table().begin(), plain.table().begin() + 3);
    const Neighbours expected = reference_search(Metric::cosine, plain.table(), asked, 5);
    for (int layout = 0; layout < kLayouts; ++layout) {
      const Matrix items(values, static_cast<Type>(type), static_cast<Layout>(layout));
      EXPECT_TRUE(same(search(Metric::cosine, items, asked, 5), expected)) << "type " << type << ", layout " << layout;
    }
  }
}

// The reference fixes an order of summation. This holds it to the textbook formulas, in more precision.
TEST(Reference, AgreesWithExtendedPrecision) {
  Random random(5);
  const Table rows = gaussian(random, 2, 101);
  long double sums[2] = {};
  long double products[2][2] = {};
  for (std::size_t column = 0; column < 101; ++column) {
    for (int i = 0; i < 2; ++i) {
      sums[i] += rows[i][column];
      for (int j = 0; j < 2; ++j) products[i][j] += static_cast<long double>(rows[i][column]) * rows[j][column];
    }
  }
  const auto covariance = [&](int i, int j) { return products[i][j] - sums[i] * sums[j] / 101; };
  const auto expect = [&](Metric metric, long double value) {
    EXPECT_NEAR(reference_score(metric, rows[0], rows[1]), static_cast<double>(value), 1e-13);
  };
  expect(Metric::dot, products[0][1]);
  expect(Metric::cosine, products[0][1] / std::sqrt(products[0][0] * products[1][1]));
  expect(Metric::pearson, covariance(0, 1) / std::sqrt(covariance(0, 0) * covariance(1, 1)));
  expect(Metric::euclidean, std::sqrt(products[0][0] + products[1][1] - 2 * products[0][1]));
}

}  // namespace
}  // namespace nearwise::testing
