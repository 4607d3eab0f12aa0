#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/cpu_model/cache_model.hpp"
#include "core/plan/session_options.hpp"
#include "core/probe/trial.hpp"
#include "core/target/target.hpp"

namespace pmuprof {

enum class CallGraph : std::uint8_t { kNone, kFramePointers, kDwarf, kLbr };

/// What a user asks to have recorded.
struct RecordOptions {
  static constexpr std::uint64_t kDefaultFrequency = 4000;
  static constexpr std::uint32_t kDefaultStackBytes = 32 << 10;

  TargetOptions target;
  Privilege privilege = Privilege::kAll;
  std::vector<std::string> events;   ///< Lists of events that sample themselves.
  std::vector<std::string> weights;  ///< Lists of events that timers read.
  std::optional<std::uint64_t> frequency;
  bool max_frequency = false;  ///< The most that the kernel allows, in place of `frequency`.
  std::optional<std::uint64_t> period;
  CallGraph call_graph = CallGraph::kNone;
  std::uint32_t stack_bytes = kDefaultStackBytes;  ///< What kDwarf copies; a multiple of 8.
  std::uint16_t most_frames = 0;    ///< What kFramePointers follows; 0 for the kernel's limit.
  std::uint64_t branch_filter = 0;  ///< PERF_SAMPLE_BRANCH_* bits; 0 for no branch stacks.
  std::optional<std::uint64_t> ring_pages;  ///< A power of two.
  std::optional<std::uint64_t>
      seed;  ///< For the timers' periods and for thinning; random if not given.

  bool only_timer = false;     ///< The default events are the timer alone.
  bool wall = false;           ///< Also follow each thread while it is off the CPU.
  bool switch_events = false;  ///< Keep a record of each context switch.
  bool memory = false;         ///< Sample loads and stores, with whichever facility there is.
  std::optional<std::uint64_t> min_latency;
  bool data_addresses = false;  ///< Samples carry their data's address and source.
  bool sample_weights = false;  ///< Samples carry their latency.

  std::optional<CacheModel> simulation;  ///< Run the command on a simulated CPU.
  SessionOptions session;

  [[nodiscard]] bool wants_branch_stacks() const {
    return branch_filter != 0 || call_graph == CallGraph::kLbr;
  }
  [[nodiscard]] bool has_default_events() const {
    return events.empty() && weights.empty() && !memory && !wants_branch_stacks();
  }
};

/// Fills in the choices that `options` leave to the machine or to chance. Throws UsageError if they
/// contradict each other.
RecordOptions resolve_record_options(const SystemFiles& files, RecordOptions options);

}  // namespace pmuprof
