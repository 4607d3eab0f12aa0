#pragma once

#include <atomic>
#include <cstdint>

namespace pmuprof {

/// How far some readers have come, in bytes as stored. Any thread may add to it or look at it.
struct ReadProgress {
  std::atomic<std::uint64_t> opened = 0;  ///< The sizes of their files. A pipe has none.
  std::atomic<std::uint64_t> read = 0;
};

}  // namespace pmuprof
