#include "files.hpp"

namespace nearwise::test {
namespace {

using Lookup = Files;
using Rows = std::vector<std::int64_t>;

TEST_F(Lookup, RowsAreFoundByNameHoweverAnAccentIsTyped) {
  const Dataset people = read("Zoe\u0308,1\nAl,2\nBo,3\nBo,4\n");
  EXPECT_EQ(people.find_rows(Names{"Al", "Zo\u00eb", "Al"}), (Rows{1, 0, 1}));
  EXPECT_TRUE(fails_with<InputError>("has 2 rows named \"Bo\"", [&] { return people.find_rows(Names{"Bo"}); }));
  EXPECT_TRUE(fails_with<InputError>("no row named \"0\"", [&] { return people.find_rows(Names{"0"}); }));
}

TEST_F(Lookup, RowsWithoutNamesAreFoundByNumber) {
  const Dataset points = read("5,1\n6,2\n");
  EXPECT_EQ(points.find_rows(Names{"1", "0"}), (Rows{1, 0}));
  for (const std::string id : {"2", "-1", "1x", ""}) {
    EXPECT_TRUE(fails_with<InputError>("numbered from 0", [&] { return points.find_rows(Names{id}); }));
  }
}

TEST_F(Lookup, ColumnsAreMatchedByName) {
  const Dataset items = read("x,y\n1,2\n");
  Dataset queries = read("Y,extra,x\n3,9,4\n5,9,6\n");
  queries.match_columns(items);
  EXPECT_EQ(values_of(queries), (Table{{4, 3}, {6, 5}}));
  EXPECT_EQ(queries.column_names, items.column_names);
  ASSERT_EQ(queries.notes.size(), 1U);
  EXPECT_NE(queries.notes[0].find("\"extra\""), std::string::npos);

  EXPECT_TRUE(fails_with<InputError>("no column named \"y\"", [&] { read("x,z\n1,2\n").match_columns(items); }));
  EXPECT_TRUE(fails_with<InputError>("several columns", [&] { queries.match_columns(read("x,X\n1,2\n")); }));
}

TEST_F(Lookup, ColumnsKeepTheirOrderUnlessBothFilesNameThem) {
  Dataset queries = read("y,x\n3,4\n");
  queries.match_columns(read("1,2\n"));
  EXPECT_EQ(values_of(queries), (Table{{3, 4}}));
}

}  // namespace
}  // namespace nearwise::test
