#include "arch/base/memory_outcome.hpp"

#include <array>

namespace pmuprof {
namespace {

template <typename Outcome>
using OutcomeNames = std::array<std::string_view, static_cast<std::size_t>(Outcome::kUnknown) + 1>;

}  // namespace

std::string_view name_of(MemoryOperation operation) {
  constexpr std::array<std::string_view, 5> kNames{"", "load", "store", "prefetch", "fetch"};
  return kNames.at(static_cast<std::size_t>(operation));
}

std::string_view name_of(MemoryLevel level) {
  constexpr OutcomeNames<MemoryLevel> kNames{
      "L0",         "L1",  "LFB",      "L2",           "L2 MHB",     "L3",     "L4",
      "peer cache", "MSC", "RAM",      "remote cache", "remote RAM", "remote", "PMEM",
      "CXL",        "I/O", "uncached", "L1 miss",      "L2 miss",    "L3 miss"};
  return kNames.at(static_cast<std::size_t>(level));
}

std::string_view name_of(TlbOutcome tlb) {
  constexpr OutcomeNames<TlbOutcome> kNames{"hit", "L1 hit", "L2 hit", "miss", "fault"};
  return kNames.at(static_cast<std::size_t>(tlb));
}

std::string_view name_of(SnoopOutcome snoop) {
  constexpr OutcomeNames<SnoopOutcome> kNames{"none", "miss", "hit", "forward", "peer", "HITM"};
  return kNames.at(static_cast<std::size_t>(snoop));
}

}  // namespace pmuprof
