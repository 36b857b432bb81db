// Moves rows into a frame, and rounds them to 8-bit codes.
#pragma once
#include <cstddef>
#include <cstdint>

#include "core/work.hpp"
#include "dense/frame.hpp"
#include "dense/strip.hpp"

namespace nearwise {

/// Writes a row's padded float32 coordinates in the frame. Those that overflow are infinite.
void embed_row(const Frame& frame, const PreparedRow& row, float* out);

/// Holds scratch memory, so each thread needs its own.
class Encoder {
 public:
  explicit Encoder(const Frame& frame);

  /// Writes whole strips for the rows. Throws an InputError if one holds an invalid value.
  void encode_rows(const Rows& items, Range rows, std::uint32_t* strips);

  /// Writes signed codes up to `largest_code`, each quad `stride` words after the last. For dot, a query is scaled
  /// to suit itself, unless its terms must also serve `as_item`.
  QueryTerms encode_query(const PreparedRow& query, int largest_code, bool as_item, std::uint32_t* codes,
                          std::size_t stride);

  struct Scratch {
    Buffer<double> prepared;
    Buffer<float> embedded;
    Buffer<std::uint32_t> codes;
  };

 private:
  const Frame& frame_;
  Scratch scratch_;
};

}  // namespace nearwise
