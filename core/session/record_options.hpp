#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/session/target.hpp"
#include "core/session/trial.hpp"

namespace pmuprof {

enum class CallGraph : std::uint8_t { kNone, kFramePointers };

struct RecordOptions {
  static constexpr std::uint64_t kDefaultFrequency = 4000;

  TargetOptions target;
  Privilege privilege = Privilege::kAll;
  std::vector<std::string> events;   ///< Lists of events that sample themselves.
  std::vector<std::string> weights;  ///< Lists of events that timers read.
  std::optional<std::uint64_t> frequency;
  std::optional<std::uint64_t> period;
  CallGraph call_graph = CallGraph::kNone;
  std::optional<std::uint64_t> ring_pages;  ///< A power of two.
  std::uint64_t seed = 0;                   ///< For the timers' periods.
  std::string output = "perf.data";
  std::vector<std::string> command_line;  ///< pmuprof's own, for the file's header.
};

}  // namespace pmuprof
