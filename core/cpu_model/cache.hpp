#pragma once

#include <bit>
#include <utility>
#include <vector>

#include "core/cpu_model/cache_model.hpp"

namespace pmuprof {

/// A set-associative cache that evicts the line least recently used.
class SimulatedCache {
 public:
  SimulatedCache(CacheShape shape, std::uint64_t line_bytes)
      : ways_(shape.ways),
        sets_(shape.bytes / line_bytes / shape.ways),
        set_bits_(std::countr_zero(std::bit_floor(sets_))),
        tags_(sets_ * ways_) {}

  /// Takes an address over the size of a line. The line is in the cache afterwards.
  bool misses(std::uint64_t line) {
    const std::uint64_t set = (sets_ & (sets_ - 1)) == 0 ? line & (sets_ - 1) : line % sets_;
    // Lines that share 32 bits of tag are terabytes apart. 0 is an empty way.
    const auto tag = static_cast<std::uint32_t>(line >> set_bits_) + 1;
    std::uint32_t* const ways = &tags_[set * ways_];
    if (ways[0] == tag) return false;
    std::uint32_t moved = tag;
    for (std::uint64_t way = 0; way < ways_; ++way) {
      std::swap(moved, ways[way]);
      if (moved == tag) return false;
    }
    return true;
  }

 private:
  std::uint64_t ways_;
  std::uint64_t sets_;
  int set_bits_;
  std::vector<std::uint32_t> tags_;  ///< In each set, the latest first.
};

}  // namespace pmuprof
