// Call chains, as the kernel writes them and as we do after unwinding.
//
// In ours, PERF_CONTEXT_USER may come again: before an address that is no return address, such as
// where a signal arrived, and last of all if callers are missing.
#pragma once

#include <algorithm>
#include <vector>

#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

using Callchain = std::span<const std::uint64_t>;

/// The most frames that an unwound chain has, so that it always fits in a record.
inline constexpr std::uint16_t kMostUnwoundFrames = 2048;

/// All that comes before the user frames.
inline Callchain kernel_part(Callchain chain) {
  return {chain.begin(), std::ranges::find(chain, std::uint64_t{PERF_CONTEXT_USER})};
}

/// Its innermost frames, with their markers.
inline Callchain first_frames(Callchain chain, std::uint64_t frames) {
  std::size_t length = 0;
  for (; length < chain.size() && frames > 0; ++length)
    frames -= is_context_marker(chain[length]) ? 0U : 1U;
  return chain.first(length);
}

inline void mark_truncated(std::vector<std::uint64_t>& chain) {
  chain.push_back(PERF_CONTEXT_USER);
}

inline bool is_marked_truncated(Callchain chain) {
  return !chain.empty() && chain.back() == PERF_CONTEXT_USER;
}

}  // namespace pmuprof
