#pragma once

#include <cstdint>

#include "core/base/build_id.hpp"

namespace pmuprof {

/// Whether something on this machine is what the recording was made with.
enum class BuildIdMatch : std::uint8_t { kSame, kDifferent, kUnknown };

inline BuildIdMatch compare_build_ids(const BuildId& a, const BuildId& b) {
  if (a.empty() || b.empty()) return BuildIdMatch::kUnknown;
  return a == b ? BuildIdMatch::kSame : BuildIdMatch::kDifferent;
}

/// The verdict of the stronger evidence, if it has one.
inline BuildIdMatch either(BuildIdMatch stronger, BuildIdMatch weaker) {
  return stronger != BuildIdMatch::kUnknown ? stronger : weaker;
}

}  // namespace pmuprof
