// How much a recording may ask of its reader. Each is far above any real file; pmuprof-data(5)
// lists them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {

struct ReadLimit {
  std::uint64_t most = 0;
  std::string_view what;
  std::string_view cure = "no recorder writes such a file, so it is damaged; record it again";

  /// Throws Error if `amount` is past the limit.
  void check(std::uint64_t amount) const {
    if (amount <= most) return;
    throw Error("the recording is past a limit: it has more than " + with_commas(most) + " " +
                    std::string(what),
                std::string(cure));
  }
};

inline constexpr ReadLimit kEventLimit{1U << 16U, "events"};
inline constexpr ReadLimit kEventIdLimit{1U << 24U, "event ids"};
inline constexpr ReadLimit kBuildIdLimit{1U << 20U, "build ids"};
inline constexpr ReadLimit kFeatureRecordLimit{1U << 10U, "feature records"};
inline constexpr ReadLimit kDataFileLimit{1U << 14U, "data files"};
inline constexpr ReadLimit kCompressionDepthLimit{1, "layer of compression"};
inline constexpr ReadLimit kNoteLimit{1U << 26U, "bytes in one note"};
inline constexpr ReadLimit kOpeningLimit{1U << 28U, "bytes of metadata before its first sample"};
inline constexpr ReadLimit kPipeBufferLimit{1U << 31U, "bytes that must be held at once",
                                            "save it to a file, and read that"};

/// Compressed data may unpack to this many bytes, and so many more for each byte of it.
inline constexpr std::uint64_t kUnpackedAllowance = std::uint64_t{64} << 20U;
inline constexpr std::uint64_t kMostCompressionRatio = 5000;

}  // namespace pmuprof
