// What the libFuzzer targets share. scripts/fuzz builds each from the sources on its "sources:"
// lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "core/base/bytes.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace pmuprof::fuzz {

inline void require(bool promise) {
  if (!promise) std::abort();
}

/// Reads both ends, so that the sanitizer sees a span that points astray.
inline void touch(Bytes bytes) {
  if (bytes.empty()) return;
  [[maybe_unused]] const volatile std::byte ends = bytes.front() ^ bytes.back();
}

}  // namespace pmuprof::fuzz
