// One reader for each format. Each consumes its source, and throws FileError through it.
#pragma once
#include <optional>
#include <string_view>

#include "io/source.hpp"
#include "nearwise/io.hpp"

namespace nearwise::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr std::string_view kFormatAdvice =
    "nearwise reads npy, fvecs, bvecs, ivecs, IDX, and CSV saved as UTF-8";

Dataset read_npy(Source& source);

bool is_idx(std::string_view start);
Dataset read_idx(Source& source);

/// The format does not record its type. Without one from the file's name, it is told from the rows.
Dataset read_vecs(Source& source, std::optional<Type> type);

Dataset read_csv(Source& source);

}  // namespace nearwise::io
