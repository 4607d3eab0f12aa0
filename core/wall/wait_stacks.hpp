#pragma once

#include <string>
#include <unordered_map>

#include "core/plan/record_plan.hpp"
#include "core/stream/stage_chain.hpp"
#include "core/wall/poll_record.hpp"
#include "core/wall/thread_time.hpp"

namespace pmuprof {

/// Makes call chains of polls and of samples of switches. Those of waits start with the system
/// call.
class WaitStacks {
 public:
  /// The stages unwind. All arguments must outlive it.
  WaitStacks(const SystemFiles& files, const RecordPlan& plan, const StageChain& stages);

  StackRef of_blocked(const PollRecord& poll, const SampleId& id, ByteBuffer& out);
  /// `chain` is that of a sample of the switch.
  StackRef of_switch(std::span<const std::uint64_t> chain, bool is_preempted);
  /// `stack`, which is of the same wait as the poll, with that poll's system call.
  StackRef with_system_call(const StackRef& stack, const PollRecord& poll);
  /// The chain to write for a wait at `stack`, which may be null.
  void chain_of_wait(const StackRef& stack, bool is_blocked,
                     std::vector<std::uint64_t>& chain) const;

 private:
  /// 0 if the kernel hides it.
  std::uint64_t kernel_symbol(std::string_view name, bool is_in_module = false);
  void add_kernel_frames(std::string_view text, std::vector<std::uint64_t>& chain);
  [[nodiscard]] static Address wait_address_of(const PollRecord& poll);

  const SystemFiles* files_;
  const StageChain* stages_;
  perf_event_attr attr_{};
  std::unordered_map<std::uint64_t, Address> system_calls_;  ///< By the instruction that made one.
  std::optional<std::string> kernel_symbols_;
  std::unordered_map<std::string, std::uint64_t> kernel_functions_;
};

}  // namespace pmuprof
