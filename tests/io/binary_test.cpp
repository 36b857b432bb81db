#include <cstdint>
#include <random>

#include "files.hpp"

namespace nearwise::test {
namespace {

using namespace std::string_literals;
using Binary = Files;

template <class T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

std::string npy(const std::string& type, const std::string& shape, const std::string& values, bool fortran = false) {
  const std::string dict =
      "{'descr': " + type + ", 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\1\0"s + bytes_of({static_cast<std::uint16_t>(dict.size())}) + dict + values;
}

template <class T>
std::string vecs_row(std::initializer_list<T> values) {
  return bytes_of({static_cast<std::int32_t>(values.size())}) + bytes_of(values);
}

template <class T>
std::string vecs() {
  return vecs_row<T>({1, 2, 3}) + vecs_row<T>({4, 5, 6});
}

const Table kTable{{1, 2, 3}, {4, 5, 6}};
const std::string kNpy = npy("'<f4'", "(2, 3)", bytes_of<float>({1, 2, 3, 4, 5, 6}));
const std::string kIdx = "\0\0\x0b\3\0\0\0\2\0\0\0\1\0\0\0\3\0\1\0\2\0\3\0\4\0\5\0\6"s;

TEST_F(Binary, NpyKeepsItsTypeInAnyOrder) {
  EXPECT_EQ(values_of<float>(read(kNpy)), kTable);
  EXPECT_EQ(values_of<std::int8_t>(read(npy("'|i1'", "(2L, 3L)", "\1\4\2\5\3\6", true))), kTable);
  EXPECT_EQ(values_of<std::uint16_t>(read(npy("'>u2'", "(2,)", "\0\1\1\0"s))), (Table{{1, 256}}));
  EXPECT_EQ(read(npy("'<f8'", "(0, 7)", "")).values.columns, 7U);
}

TEST_F(Binary, NpyFlattensAlikeInCAndFortranOrder) {
  const Table flat{{1, 2, 3, 4, 5, 6}};
  EXPECT_EQ(values_of<std::uint8_t>(read(npy("'|u1'", "(1, 2, 3)", "\1\2\3\4\5\6"))), flat);
  EXPECT_EQ(values_of<std::uint8_t>(read(npy("'|u1'", "(1, 2, 3)", "\1\4\2\5\3\6", true))), flat);
}

TEST_F(Binary, NpyNamesWhatCannotBeSearched) {
  EXPECT_TRUE(refuses(npy("'<f8'", "()", "12345678"), "scalar"));
  EXPECT_TRUE(refuses(npy("'<c8'", "(1,)", "12345678"), "complex"));
  EXPECT_TRUE(refuses(npy("'|O'", "(1,)", ""), "objects"));
  EXPECT_TRUE(refuses(npy("[('shape', '<i4')]", "(1,)", "1234"), "structured"));
  EXPECT_TRUE(refuses(npy("'<f4'", "(3, 0)", ""), "no columns"));
  EXPECT_TRUE(refuses("\x93NUMPY\4\0"s, "version 4"));
  EXPECT_TRUE(refuses(kNpy + kNpy, "more bytes follow"));
  EXPECT_TRUE(refuses("PK\3\4", "zip archive"));
}

TEST_F(Binary, AHeaderThatClaimsTooMuchIsRefused) {
  const std::string giant = npy("'<f8'", "(4000000000, 16777216)", std::string(1 << 20, 'x'));
  EXPECT_TRUE(refuses(giant, "cut short"));
  EXPECT_TRUE(refuses(gzipped(giant), "half of memory"));
  EXPECT_TRUE(refuses(npy("'<f8'", "(2305843009213693952, 1)", ""), "rows; the limit"));
  EXPECT_TRUE(refuses(npy("'<f8'", "(1, 4294967296, 4294967296)", ""), "columns, the limit"));
  EXPECT_TRUE(refuses(npy("'<f8'", "(-1, 2)", ""), "damaged"));
  EXPECT_TRUE(refuses("\x93NUMPY\2\0\xff\xff\xff\xff"s, "header claims 4294967295 bytes"));
  EXPECT_TRUE(refuses("\xff\xff\xff\x7f", "claims 2147483647 columns", "items.fvecs"));
}

TEST_F(Binary, IdxIsBigEndianWithOneItemARow) {
  EXPECT_EQ(values_of<std::int16_t>(read(kIdx)), kTable);
  EXPECT_EQ(values_of<std::uint8_t>(read("\0\0\x08\1\0\0\0\2\7\3"s)), (Table{{7}, {3}}));
}

TEST_F(Binary, VecsAreKnownByNameOrByTheirRows) {
  EXPECT_EQ(values_of<float>(read(vecs<float>(), "a.FVECS")), kTable);
  EXPECT_EQ(values_of<std::uint8_t>(read(gzipped(vecs<std::uint8_t>()), "a.bvecs.gz")), kTable);
  EXPECT_EQ(values_of<std::int32_t>(read(vecs<std::int32_t>(), "a.ivecs")), kTable);
  EXPECT_EQ(values_of<float>(read(vecs<float>())), kTable);
  EXPECT_EQ(values_of<std::uint8_t>(read(vecs<std::uint8_t>())), kTable);
  EXPECT_EQ(values_of<std::int32_t>(read(vecs<std::int32_t>())), kTable);
  EXPECT_TRUE(refuses(vecs_row<float>({1, 1e-42F}), "fvecs or ivecs"));
}

TEST_F(Binary, VecsCheckEveryRowsWidth) {
  std::string rows;
  for (int i = 0; i < 100'000; ++i) rows += vecs<float>();
  EXPECT_EQ(values_of<float>(read(gzipped(rows), "a.fvecs")).back(), kTable.back());
  EXPECT_TRUE(refuses(rows + vecs_row<float>({1, 2}), "row 200000 claims 2 columns, but row 0 has 3", "a.fvecs"));
}

TEST_F(Binary, AFileCutShortAnywhereSaysSo) {
  const std::pair<std::string, std::string> files[] = {
      {kNpy, "a.npy"}, {gzipped(kNpy), "a.npy.gz"}, {kIdx, "a"}, {vecs_row<float>({1, 2, 3}), "a.fvecs"}};
  for (const auto& [bytes, name] : files) {
    for (std::size_t size = 4; size < bytes.size(); ++size) {
      EXPECT_TRUE(refuses(bytes.substr(0, size), "cut short", name)) << name << " at " << size;
    }
  }
}

TEST_F(Binary, GzipIsCheckedAndMayHaveSeveralMembers) {
  EXPECT_EQ(values_of<float>(read(gzipped(kNpy.substr(0, 20)) + gzipped(kNpy.substr(20)))), kTable);
  std::string packed = gzipped(kNpy);
  packed[packed.size() - 6] ^= 1;  // In the checksum.
  EXPECT_TRUE(refuses(packed, "damaged"));
}

TEST_F(Binary, MessagesNameTheFile) {
  EXPECT_TRUE(refuses("", "void.npy: the file is empty", "void.npy"));
  EXPECT_TRUE(fails_with<FileError>("absent: No such file", [&] { read_dataset(folder / "absent"); }));
  EXPECT_TRUE(fails_with<FileError>("Is a directory", [&] { read_dataset(folder); }));
}

TEST_F(Binary, RandomDamageGivesAnErrorOrAViewWithinTheFile) {
  std::mt19937 random(1);
  for (const std::string& sound : {kNpy, kIdx, vecs<float>(), "Title\nid;a;b\n\"x\"\"\";1,5;2\r\ny;3;4\n"s}) {
    for (int trial = 0; trial < 500; ++trial) {
      std::string bytes = sound;
      for (int i = 0; i <= trial % 4; ++i) {
        bytes[random() % bytes.size()] = trial % 2 == 0 ? sound[random() % sound.size()] : static_cast<char>(random());
      }
      try {
        const MatrixView values = read(bytes).values;
        EXPECT_LE(values.rows * values.columns, bytes.size());
      } catch (const FileError& error) {
        EXPECT_EQ(error.what(), printable(error.what()));
      }
    }
  }
}

}  // namespace
}  // namespace nearwise::test
