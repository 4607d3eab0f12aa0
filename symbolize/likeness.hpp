#pragma once

#include <cstdint>

#include "core/base/build_id.hpp"

namespace pmuprof {

/// Whether something on this machine is what the recording was made with.
enum class Likeness : std::uint8_t { kSame, kDifferent, kUnknown };

inline Likeness compare_build_ids(const BuildId& a, const BuildId& b) {
  if (a.empty() || b.empty()) return Likeness::kUnknown;
  return a == b ? Likeness::kSame : Likeness::kDifferent;
}

/// The verdict of the stronger evidence, if it has one.
inline Likeness either(Likeness stronger, Likeness weaker) {
  return stronger != Likeness::kUnknown ? stronger : weaker;
}

}  // namespace pmuprof
