#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "core/base/ids.hpp"

namespace pmuprof {

/// A tournament of bimodal and gshare for conditional branches, and a table of targets, by recent
/// targets, for indirect ones. Each call says whether it guessed wrongly, and then learns.
class BranchPredictor {
 public:
  bool misses_direction(Address branch, bool taken) {
    std::uint8_t& local = by_address_[index_of(raw(branch))];
    std::uint8_t& global = by_history_[index_of(raw(branch)) ^ (directions_ % kEntries)];
    std::uint8_t& trusts_global = choices_[index_of(raw(branch))];
    const bool guess = says_yes(says_yes(trusts_global) ? global : local);
    if (says_yes(local) != says_yes(global)) learn(trusts_global, says_yes(global) == taken);
    learn(local, taken);
    learn(global, taken);
    directions_ = (directions_ << 1U) | (taken ? 1U : 0U);
    return guess != taken;
  }

  bool misses_target(Address branch, Address target) {
    constexpr unsigned kBitsPerTarget = 4;
    std::uint32_t& guess = targets_[index_of(raw(branch)) ^ (path_ % kEntries)];
    path_ = (path_ << kBitsPerTarget) ^ index_of(raw(target));
    const auto low_bits = static_cast<std::uint32_t>(raw(target));
    return std::exchange(guess, low_bits) != low_bits;
  }

 private:
  static constexpr unsigned kBits = 14;
  static constexpr std::uint32_t kEntries = 1U << kBits;

  static std::uint32_t index_of(std::uint64_t address) {
    return static_cast<std::uint32_t>((address * 0x9e3779b97f4a7c15) >> (64 - kBits));
  }
  // Counters of two bits, which saturate.
  static bool says_yes(std::uint8_t counter) { return counter >= 2; }
  static void learn(std::uint8_t& counter, bool yes) {
    static constexpr std::array<std::uint8_t, 8> kNext{0, 1, 0, 2, 1, 3, 2, 3};
    counter = kNext[(2U * counter) + (yes ? 1U : 0U)];
  }

  std::array<std::uint8_t, kEntries> by_address_{};
  std::array<std::uint8_t, kEntries> by_history_{};
  std::array<std::uint8_t, kEntries> choices_{};
  std::array<std::uint32_t, kEntries> targets_{};
  std::uint32_t directions_ = 0;
  std::uint32_t path_ = 0;
};

}  // namespace pmuprof
