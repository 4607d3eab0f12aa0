#include "arch/x86/bts.hpp"

#include <array>
#include <cstring>

namespace pmuprof {

std::optional<BtsRecord> decode_bts_record(std::span<const std::byte, kBtsRecordSize> bytes) {
  constexpr std::uint64_t kPredictedFlag = 1U << 4U;
  std::array<std::uint64_t, 3> words{};
  std::memcpy(words.data(), bytes.data(), bytes.size());
  const auto [from, to, flags] = words;
  // bts_buffer_pad_out() can leave the last words of an old record standing.
  if (from == 0) return std::nullopt;
  return BtsRecord{.from = from, .to = to, .predicted = (flags & kPredictedFlag) != 0};
}

}  // namespace pmuprof
