#pragma once

#include "report/branches/call_tracker.hpp"
#include "report/branches/trace_filter.hpp"

namespace pmuprof {

/// Leaves calls out of the tree. Their branches count for the nearest caller that is shown, and
/// their callees move up to it.
class CallFilter final : public CallListener {
 public:
  CallFilter(CallListener& listener, TraceFilter filter)
      : listener_(&listener), filter_(std::move(filter)) {}

  void enter(const ThreadProgress& progress, const CallEntry& entry) override;
  void leave(const ThreadProgress& progress, Departure departure) override;
  void gap(const ThreadProgress& progress, GapCause cause) override;
  void thread_ended(const ThreadProgress& progress) override;

  [[nodiscard]] Warnings warnings() const;

 private:
  enum class Phase : std::uint8_t { kNew, kBeforeMain, kAboutToCallMain, kShown };

  struct Call {
    const Routine* routine = nullptr;
    bool is_open = false;       ///< The listener is in it, or in a call whose place it took.
    bool binds_lazily = false;  ///< It or a caller finds the function that a stub stands for.
  };

  struct Thread {
    Phase phase = Phase::kNew;
    std::vector<Call> stack;
    std::size_t open = 0;
    std::optional<Call> replaced;  ///< Just left by a tail call.
  };

  void follow_start_up(Thread& thread, const CallEntry& entry) const;
  [[nodiscard]] bool binds_lazily(const Thread& thread, const Routine& routine) const;
  [[nodiscard]] bool shows(const Thread& thread, const Routine& routine) const;

  CallListener* listener_;
  TraceFilter filter_;
  std::map<Tid, Thread> threads_;
  std::uint64_t without_main_ = 0;
};

}  // namespace pmuprof
