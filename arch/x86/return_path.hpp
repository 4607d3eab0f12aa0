// What code without an unwind table will do to the stack on its way to a return.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace pmuprof {

/// Registers go by their DWARF numbers.
struct ReturnPath {
  struct Restored {
    std::uint8_t number = 0;
    std::int32_t offset = 0;  ///< From the caller's stack pointer.
  };

  /// The caller's stack pointer is this register plus `offset`.
  std::uint8_t base = 0;
  std::int32_t offset = 0;
  std::vector<Restored> restored;
  std::uint64_t untouched = 0;  ///< A bit for each register that holds the caller's value now.
};

struct ReturnSearch {
  /// The bytes of the instruction at an address; empty if they are not to be had.
  std::function<std::span<const std::byte>(std::uint64_t)> code;
  unsigned word_size = 8;
  /// Whether the code is known to align the stack at each call. Only then can a call that never
  /// returns be told from one that does, so only then are calls passed.
  bool aligns_calls = false;
  bool starts_after_call = false;
};

/// Nothing if no return is in reach, or if the stack pointer cannot be followed that far.
std::optional<ReturnPath> find_x86_return(const ReturnSearch& search, std::uint64_t start);

/// Whether the last bytes of `code` can be a call.
bool ends_with_x86_call(std::span<const std::byte> code, unsigned word_size);

}  // namespace pmuprof
