// Bad input gets one error that names the cause.
#include <gmock/gmock.h>

#include <cmath>

#include "conformance.hpp"

namespace nearwise::testing {
namespace {

using ::testing::HasSubstr;

TEST_P(Conformance, NamesTheFirstInvalidValue) {
  Random random(1);
  for (const Type type : {Type::float64, Type::float32, Type::float16, Type::bfloat16}) {
    for (const auto& [value, name] : {std::pair{std::nan(""), "NaN"}, std::pair{-HUGE_VAL, "infinity"}}) {
      const Matrix good(gaussian(random, 3, 11), type);
      Table values = gaussian(random, 3000, 11);
      values[2001][10] = values[2900][0] = value;
      const Matrix bad(values, type, std::isnan(value) ? Layout::rows : Layout::columns);
      const std::string fault = std::string(name) + " at row 2001, column 10";
      for (const Metric metric : kMetrics) {
        EXPECT_THAT(refusal([&] { Index(bad.view(), options(metric)); }), HasSubstr("items hold " + fault));
        EXPECT_THAT(refusal([&] { knn(bad.view(), good.view(), 1, options(metric)); }),
                    HasSubstr("items hold " + fault));
        EXPECT_THAT(refusal([&] { knn(good.view(), bad.view(), 1, options(metric)); }),
                    HasSubstr("queries hold " + fault));
      }
    }
  }
}

TEST_P(Conformance, RefusesInvalidValuesThatCouldNotChangeTheAnswer) {
  Table values(5000, {1, 2});
  values.back()[1] = std::nan("");
  const Matrix items(values);
  const Matrix queries{{1, 2}};
  const Matrix zero{{0, 0}};
  for (const Metric metric : kMetrics) {
    for (const MatrixView& asked : {queries.view(), zero.view(), view(nullptr, Type::float64, 0, 2)}) {
      EXPECT_THAT(refusal([&] { knn(items.view(), asked, 1, options(metric)); }), HasSubstr("row 4999, column 1"));
    }
  }
}

TEST_P(Conformance, RefusesIntegersBeyondFloat64) {
  const std::int64_t signed_values[] = {0, 1, -(std::int64_t{1} << 53) - 1, 2};
  const std::uint64_t unsigned_values[] = {0, 1, ~std::uint64_t{0}, 2};
  for (const MatrixView& items : {view(signed_values, 2, 2), view(unsigned_values, 2, 2)}) {
    EXPECT_THAT(refusal([&] {
                  search(Metric::dot, items, Matrix{{1, 1}}.view(), 1);
                }),
                HasSubstr("beyond 2^53, which float64 cannot hold at row 1, column 0"));
  }
}

TEST(Errors, NameTheWrongArgument) {
  const Matrix items{{1, 2, 3}, {4, 5, 6}};
  const Index index(items.view());
  EXPECT_EQ(refusal([&] {
              return index.search(Matrix{{1, 2}}.view());
            }),
            "the queries have 2 columns, but the items have 3");
  EXPECT_EQ(refusal([&] { return index.search(items.view(), 0); }), "k must be at least 1, but is 0");
  EXPECT_EQ(refusal([&] { return index.join(-3); }), "k must be at least 1, but is -3");
  EXPECT_THAT(refusal([&] { return index.like(Ids{0, 2}); }), HasSubstr("no item 2"));
  EXPECT_THAT(refusal([&] { return index.like(Ids{-1}); }), HasSubstr("no item -1"));
  EXPECT_THAT(refusal([&] { Index(items.view(), {.device = "tpu"}); }), HasSubstr("no device 'tpu'"));
  EXPECT_THAT(refusal([&] { Index(items.view(), {.threads = -1}); }), HasSubstr("threads must not be negative"));
  EXPECT_EQ(refusal([] { parse_metric("l1"); }), "unknown metric 'l1': choose from cosine, dot, pearson, euclidean");
  EXPECT_EQ(parse_metric("Euclidean"), Metric::euclidean);
}

TEST(Errors, RefuseSizesPastTheLimitsAtOnce) {
  const float value = 1;
  const auto repeated = [&](std::size_t rows, std::size_t columns) {
    return MatrixView{&value, Type::float32, rows, columns};
  };
  EXPECT_THAT(refusal([&] { Index(repeated(kMaxRows + 1, 1)); }), HasSubstr("the limit is 4000000000"));
  EXPECT_THAT(refusal([&] { Index(repeated(1, kMaxColumns + 1)); }), HasSubstr("the limit is 16777216"));
  EXPECT_THAT(refusal([&] { Index(repeated(2, 0)); }), HasSubstr("no columns"));
  EXPECT_THAT(refusal([&] { Index(repeated(kMaxRows, kMaxColumns)); }), HasSubstr("the index would take"));
  EXPECT_THAT(refusal([&] { knn(repeated(kMaxRows, 1), repeated(kMaxRows, 1), kMaxRows); }),
              HasSubstr("the result would take"));
}

}  // namespace
}  // namespace nearwise::testing
