#include <random>

#include "files.hpp"

namespace nearwise::test {
namespace {

using Csv = Files;

const Table kValues{{1.5, -2}, {3, 4}};

TEST_F(Csv, ATableReadsTheSameHoweverItWasSaved) {
  for (const std::string_view text : {
           "name,x,y\nAl,1.5,-2\nBo,3,4\n",
           "\xef\xbb\xbfname,x,y\r\nAl,1.5,-2\r\nBo,3,4",
           "name,x,y\rAl,15e-1,-2\rBo,+3,4.\r",
           "name;x;y\nAl;1,5;-2\nBo;3;4\n",
           "name\tx\ty\nAl\t1.5\t-2\nBo\t3\t4\n",
           "  name  x   y\n  Al    1.5 -2 \n  Bo\t3   4\n",
           "\"name\",\"x\",\"y\"\n\"Al\",\"1,5\",\"-2\"\n\"Bo\", \"3\" ,\"4\"\n",
           "name , x , y,\n\nAl , 1.5 , -2,\n,,,\n  \nBo , 3 , 4,,\n,,,\n",
           "Survey\nExported,2024\n\nname,x,y\nAl,1.5,-2\nBo,3,4\n",
           "sep=;\nname;x;y\nAl;1.5;-2\nBo;3;4\n",
           ",,,\n,name,x,y\n,Al,1.5,-2\n,Bo,3,4\n",
           ",x,y\nAl,1.5,-2\nBo,3,4\n",
           ",name,x,y\n0,Al,1.5,-2\n1,Bo,3,4\n",
           "\"x\" \"y\"\n\"Al\" 1.5 -2\n\"Bo\" 3 4\n",
           "x,y,who\n1.5,-2,Al\n3,4,Bo\n",
           "# made today\n# name x y\nAl 1.5 -2\nBo 3 4\n",
       }) {
    SCOPED_TRACE(text);
    for (const Dataset& dataset : {read(text), read(gzipped(text))}) {
      EXPECT_EQ(values_of(dataset), kValues);
      EXPECT_EQ(dataset.row_names, (Names{"Al", "Bo"}));
      EXPECT_EQ(dataset.column_names, (Names{"x", "y"}));
    }
  }
}

TEST_F(Csv, HeaderAndNamesAreOptional) {
  const Dataset bare = read("1.5,-2\n3,4\n");
  EXPECT_EQ(values_of(bare), kValues);
  EXPECT_TRUE(bare.row_names.empty() && bare.column_names.empty() && bare.notes.empty());
  EXPECT_EQ(values_of(read("x,y\n1.5,-2\n3,4\n")), kValues);
  EXPECT_EQ(values_of(read("game,EU,NA\nA,1.5,-2\nB,3,4\n")), kValues);
  EXPECT_EQ(values_of(read("Room 1,1.5,-2\nRoom 2,3,4\n")), kValues);
  EXPECT_EQ(values_of(read("1,5;-2\n3;4\n")), kValues);
  EXPECT_EQ(values_of(read("height\n1\n2\n")), (Table{{1}, {2}}));
  EXPECT_EQ(values_of(read("7")), (Table{{7}}));
}

TEST_F(Csv, AFirstColumnOfIdsIsNoFeature) {
  for (const std::string heading : {"id", "book_id", "Book ID", "movieId", "", "Unnamed: 0", "#"}) {
    const Dataset dataset = read(heading + ",x,y\n007,1.5,-2\n9007199254740993,3,4\n");
    EXPECT_EQ(values_of(dataset), kValues) << heading;
    EXPECT_EQ(dataset.row_names, (Names{"007", "9007199254740993"}));
  }
  EXPECT_EQ(values_of(read("lipid,y\n1.5,-2\n3,4\n")), kValues);
}

TEST_F(Csv, NamesAreTextOfAnyKind) {
  EXPECT_EQ(read("NA,1\nUS,2\n").row_names, (Names{"NA", "US"}));
  EXPECT_EQ(read("country,x\nNA,1\n").row_names, (Names{"NA"}));
  EXPECT_EQ(read("#a,1\n#b,2\n").row_names, (Names{"#a", "#b"}));
  EXPECT_EQ(read("\"a,\"\"b\"\"\nc\",1\n5\" nail,2\n封,3\n").row_names, (Names{"a,\"b\"\nc", "5\" nail", "封"}));
}

TEST_F(Csv, WordVectorsMayHaveAnyWord) {
  const std::string words = "name 1.5 2\n, 1 2\n\" 1 2\n10 1 2\nof 1 2\n; 1 2\n";
  EXPECT_EQ(read(words).row_names, (Names{"name", ",", "\"", "10", "of", ";"}));
  EXPECT_EQ(read("6 2\n" + words).values.rows, 6U);
  EXPECT_TRUE(refuses("7 2\n" + words, "claims 7 rows, but 6 follow"));
}

TEST_F(Csv, NumbersCanBeHeadings) {
  for (const std::string_view text : {",0,1\n0,1.5,-2\n1,3,4\n", "0,1\n1.5,-2.0\n3.0,4.0\n",
                                      "user_id,10,25\n7,1.5,-2\n8,3,4\n", "land,1990,2000\nA,1.5,-2.0\nB,3.0,4.0\n"}) {
    EXPECT_EQ(values_of(read(text)), kValues) << text;
  }
}

TEST_F(Csv, NumberedHeadingsAfterAnEmptyCellAreAHeader) {
  EXPECT_EQ(read(",1,2,3\na,4,5,6\nb,7,8,9\n").row_names, (Names{"a", "b"}));
}

TEST_F(Csv, TruthValuesAreOnesAndZeros) {
  const Dataset table = read("red,green\nTrue,False\nFALSE,true\n");
  const auto* values = static_cast<const double*>(table.values.data);
  EXPECT_EQ(std::vector(values, values + 4), (std::vector<double>{1, 0, 0, 1}));
}

TEST_F(Csv, EveryGuessIsNoted) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"0,1,2\n3,4,5\n", "line 1 could be a header or data, and was read as data"},
      {"0,1,2\n3.0,4.0,5.0\n", "was read as a header"},
      {"sample,400,410,420\na,0.5,0.25,1.5\n", "was read as a header"},
      {"doc,all,none,some,most\nA,1,2,3,4\n", "was read as a header"},
      {"Survey\n\nx,y\n1,2\n", "line 1 (\"Survey\")"},
      {"x,y,kind\n1,2,a\n", "column 3 holds text"},
      {"a,1\nTotal,1\n", "the last row, \"Total\""},
  };
  for (const auto& [text, note] : cases) {
    const Names notes = read(text).notes;
    ASSERT_EQ(notes.size(), 1U) << text;
    EXPECT_NE(notes[0].find(note), std::string::npos) << notes[0];
  }
}

TEST_F(Csv, AFaultIsNamedWithItsLineAndColumn) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"x,y\n1,2\n\n,4\n", "line 4, column 1 (\"x\"): the cell is empty"},
      {"x,y\r\n1,2\r\n3,\r\n", "line 3, column 2 (\"y\"): the cell is empty"},
      {"\"a\nb\",1\nc,NaN\n", "line 3, column 2: \"NaN\" is not a finite number"},
      {"1,1e999\n", "not a finite number"},
      {"1,2\n3,4\nfive,6\n", "line 3, column 1: \"five\" is not a number"},
      {"x,y\nn/a,1\nn/a,2\n", "line 2, column 1"},
      {"1,-9007199254740993\n", "column 2: \"-9007199254740993\" is an integer beyond 2^53"},
      {"1,2\n3,4\n5,6,7\n", "line 3 has 3 cells"},
      {"x,y\n1,2,3\n4,5,6\n", "line 2 has 3 cells, but the header has 2"},
      {"x,y,z\n1,2\n4,5\n", "line 2, column 3"},
      {"name,town,x\nAl,Rome,1\n", R"(column 2 ("town"): "Rome" is not a number)"},
      {"name,x\nAl,1\n,2\n", "line 3, column 1 (\"name\"): the row has no name"},
      {"a;1,234\nb;5\n", "line 1, column 2: \"1,234\" could have a decimal comma or a thousands comma"},
      {"a;1,5\nb;2.000\n", "line 2, column 2: \"2.000\" mixes points and commas"},
      {"a,1\n\"b,2\nc,3\n", "line 2: a quotation mark is never closed"},
      {"a,1\n\"b\"c,2\n", "line 2, column 1: text follows the closing quotation mark"},
      {"a,1\nRen\xe9,2\n", "line 2 is not UTF-8"},
      {"a,1\nb,2\nc,\x1b[2J\n", R"("\x1b[2J")"},
      {"x,y\n", "no rows of numbers"},
  };
  for (const auto& [text, cause] : cases) EXPECT_TRUE(refuses(text, cause)) << text;
}

TEST_F(Csv, AFaultyFirstRowIsNotTakenForAHeaderOrATitle) {
  for (const std::string first : {"Al,1,oops", "Al,1", "Al,1,2,3", "Al,NA,NA", "Al,nan,nan", "Al,$1,$2", ",1.5,2"}) {
    EXPECT_TRUE(refuses(first + "\nBo,3,4\nCy,5,6\n", "line 1")) << first;
  }
  EXPECT_TRUE(refuses(",1.5,2\n3,4,5\n6,7,8\n", "line 1, column 1"));
}

TEST_F(Csv, NumbersAreCorrectlyRounded) {
  EXPECT_EQ(values_of(read("0.1,9007199254740992,1e300,5e-324,1e-999\n")), (Table{{0.1, 0x1p53, 1e300, 5e-324, 0}}));
  EXPECT_EQ(values_of(read("1,234;0,125\n")), (Table{{1.234, 0.125}}));
}

TEST_F(Csv, RecordsSurviveEveryBlockBoundary) {
  constexpr std::size_t kRows = 20'000;
  const std::string row = "\"a\"\"\nb\",1.5,-2\r\n";
  std::string rows;
  for (std::size_t i = 0; i < kRows; ++i) rows += row;
  for (std::size_t shift = 0; shift < row.size(); ++shift) {
    const std::string text = std::string(shift, ' ') + rows;
    const Dataset dataset = read(gzipped(text));
    EXPECT_EQ(values_of(dataset), Table(kRows, {1.5, -2}));
    EXPECT_EQ(dataset.row_names, Names(kRows, "a\"\nb"));
    EXPECT_TRUE(refuses(text + "c,1,x\n", "line 40001, column 3"));
  }
}

TEST_F(Csv, TheFastPathIsAsStrictAsTheGeneralOne) {
  // A line that ends in a bare CR never takes the fast path.
  const auto outcome = [&](std::string text, char line_end) -> std::string {
    std::ranges::replace(text, '\n', line_end);
    try {
      const Dataset dataset = read(text);
      return testing::PrintToString(std::pair(values_of(dataset), dataset.row_names));
    } catch (const FileError& error) {
      return error.what();
    }
  };
  std::mt19937 random(1);
  constexpr std::string_view kDamage = "019.,;+-e \t\nn";
  for (const std::string row : {"a,1,2\n", "a;1,5;-2\n", "a 1.5 2\n", "1\t2\ta\n", ",a,1,2\n"}) {
    for (int trial = 0; trial < 400; ++trial) {
      std::string damaged = row;
      for (int i = 0; i <= trial % 2; ++i) {
        damaged.replace(random() % damaged.size(), random() % 2, 1, kDamage[random() % kDamage.size()]);
      }
      std::string text = row;
      text.append(row).append(damaged).append(row);
      EXPECT_EQ(outcome(text, '\n'), outcome(text, '\r')) << text;
    }
  }
}

TEST_F(Csv, LimitsAreStated) {
  EXPECT_TRUE(refuses(std::string(65 << 20, 'x'), "line 1 is longer than the limit of 64 MiB"));
  EXPECT_TRUE(refuses("1,2\n" + std::string(2 << 20, ','), "line 2 has more than 1048576 cells"));
  EXPECT_TRUE(refuses(std::string(5 << 20, '\n'), "empty lines in a row"));
}

}  // namespace
}  // namespace nearwise::test
