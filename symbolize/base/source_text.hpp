#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/ids.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {

using Md5 = std::array<std::byte, 16>;

/// A source file as it was compiled.
struct SourceText {
  /// Line 1 is at index 0. Empty if the file is missing or may have changed since the build.
  std::vector<std::string> lines;
  enum class State : std::uint8_t { kAsBuilt, kMissing, kChanged, kNewer, kNewerCopy };
  State state = State::kAsBuilt;  ///< A copy that the user pointed to is shown even if it is newer.
};

/// Source that was compiled under one folder is now under another.
struct SourceMap {
  std::string from;
  std::string to;
};

/// What is known of the build that a source file went into.
struct SourceOrigin {
  std::optional<Md5> checksum;  ///< If there is one, it alone decides.
  Nanos built = 0;              ///< When the binary was last written, on the wall clock.
};

/// Looks where `maps` say, and then under `symfs`.
SourceText read_source_text(const std::string& path, const std::string& symfs,
                            std::span<const SourceMap> maps, const SourceOrigin& origin);

}  // namespace pmuprof
