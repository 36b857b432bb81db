#include "files.hpp"

namespace nearwise::test {
namespace {

namespace fs = std::filesystem;

class Writing : public Files {
 protected:
  /// One query, whose neighbours are items 0, 1, 2 and so on.
  std::string written(decltype(write_csv) write, const std::vector<double>& scores, const Labels& labels = {}) const {
    Neighbours neighbours{1, scores.size(), scores, {}, {}};
    for (std::int64_t id = 0; id < std::ssize(scores); ++id) neighbours.ids.push_back(id);
    Output output(folder / "out");
    write(output, neighbours, labels);
    output.commit();
    return contents("out");
  }
};

TEST_F(Writing, CsvScoresHaveAllTheirDigitsAndNoMore) {
  EXPECT_EQ(written(write_csv, {1, 0.1 + 0.2, -2.2250738585072014e-308}),
            "query,rank,id,score\n0,1,0,1\n0,2,1,0.30000000000000004\n0,3,2,-2.2250738585072014e-308\n");
  EXPECT_EQ(written(write_csv, {}), "query,rank,id,score\n");
}

TEST_F(Writing, CsvNamesStayText) {
  const Names names{"a,\"b\"", "=1+1", "-5", "@x;=y"};
  const std::int64_t rows[] = {2};
  EXPECT_EQ(written(write_csv, {4, 3, 2, 1}, {names, names, rows}),
            "query,rank,id,score\n-5,1,\"a,\"\"b\"\"\",4\n-5,2,'=1+1,3\n-5,3,-5,2\n-5,4,\"'@x;=y\",1\n");
}

TEST_F(Writing, TableAlignsByDisplayWidth) {
  const Names names{"封诚", "Zoe\u0308", "a\tb"};
  EXPECT_EQ(written(write_table, {12.5, 1, -0.25}, {{}, names, {}}),
            "query  rank  id        score\n"
            "    0     1  封诚    12.5000\n"
            "    0     2  Zoe\u0308      1.0000\n"
            "    0     3  a\\x09b  -0.2500\n");
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("é\x1b[2J\n\x7f\xc2\x9b\xff"), R"(é\x1b[2J\x0a\x7f\u009b\xff)");
}

TEST_F(Writing, AFileIsReplacedOnlyByCommit) {
  const fs::path path = save("old", "out");
  Output(path).write("abandoned");
  EXPECT_EQ(contents("out"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Writing, ReplacingKeepsLinksAndPermissions) {
  const auto mode = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(save("old", "real"), mode);
  fs::create_symlink("real", folder / "out");
  const std::string csv = written(write_csv, {1});
  EXPECT_EQ(contents("real"), csv);
  EXPECT_EQ(fs::status(folder / "real").permissions(), mode);
}

TEST_F(Writing, ABadDestinationIsRefusedAtOnce) {
  const fs::path inputs[] = {save("1,2\n", "items")};
  fs::create_hard_link(inputs[0], folder / "alias");
  EXPECT_TRUE(fails_with<FileError>("also an input", [&] { return Output(folder / "alias", inputs); }));
  EXPECT_TRUE(fails_with<FileError>("No such file", [&] { return Output(folder / "absent" / "out"); }));
  EXPECT_TRUE(fails_with<FileError>("Is a directory", [&] { return Output(folder); }));
}

}  // namespace
}  // namespace nearwise::test
