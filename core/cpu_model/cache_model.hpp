#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pmuprof {

struct CacheShape {
  std::uint64_t bytes = 0;
  std::uint64_t ways = 0;
};

/// The caches of the simulated CPU. They are not the host's, so that counts agree between machines.
struct CacheModel {
  CacheShape instructions{32 << 10, 8};
  CacheShape data{32 << 10, 8};
  CacheShape last_level{8 << 20, 16};
  std::uint64_t line_bytes = 64;

  /// "l1i=32K/8,l1d=32K/8,llc=8M/16,line=64"
  [[nodiscard]] std::string text() const;
  /// Takes any part of such a text. Throws UsageError.
  void change(std::string_view parts);
};

}  // namespace pmuprof
