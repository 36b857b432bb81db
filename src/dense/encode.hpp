// Moves rows into a frame, and rounds them to 8-bit codes.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/gather.hpp"
#include "dense/frame.hpp"
#include "dense/strip.hpp"

namespace nearwise {

/// Writes a row's padded float32 coordinates in the frame. Those that overflow are infinite.
void embed_row(const Frame& frame, const PreparedRow& row, float* out);

/// At least the length of a padded point, with room for underflow in its products. Finite, even if the point is not.
float length_above(const float* point, std::size_t padded_columns);

/// Holds scratch memory, so each thread needs its own.
class Encoder {
 public:
  explicit Encoder(const Frame& frame);

  /// Writes whole strips for the rows. Throws an InputError if one holds an invalid value.
  void encode_rows(const Rows& items, Range rows, std::uint32_t* strips, int largest_code = kLargestCode);

  /// Writes up to 64 queries as rows of a strip, from the word `strip` on, and their terms. Unless `points` is null,
  /// it gets each query's padded coordinates.
  void encode_queries(std::span<const PreparedRow> queries, int largest_code, std::uint32_t* strip, QueryTerms* terms,
                      float* points = nullptr);

  struct Scratch {
    Buffer<double> prepared;
    Buffer<float> embedded;
  };

 private:
  const Frame& frame_;
  Scratch scratch_;
  Gatherer gatherer_;
};

}  // namespace nearwise
