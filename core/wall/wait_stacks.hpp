#pragma once

#include <string>
#include <unordered_map>

#include "core/plan/record_plan.hpp"
#include "core/stream/stage_chain.hpp"
#include "core/wall/poll_record.hpp"
#include "core/wall/thread_time.hpp"

namespace pmuprof {

/// The places where one thread has been seen to block.
struct WaitSites {
  struct Site {
    StackRef stack;
    /// Where each of its return addresses lay on the stack, and its value.
    std::vector<std::pair<Address, std::uint64_t>> returns;
  };
  std::deque<Site> sites;  ///< The latest first.
};

/// Makes call chains of polls and of samples of switches. Those of waits start with the system
/// call.
class WaitStacks {
 public:
  /// The stages unwind. All arguments must outlive it.
  WaitStacks(const SystemFiles& files, const RecordPlan& plan, const StageChain& stages);

  StackRef of_blocked(const PollRecord& poll, const SampleId& id, WaitSites& sites,
                      ByteBuffer& out);
  /// A woken thread shows no registers, but is where it was before if every return address still
  /// is.
  [[nodiscard]] static StackRef of_woken(const PollRecord& poll, const WaitSites& sites);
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
