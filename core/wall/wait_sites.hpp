#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "core/wall/poll_record.hpp"
#include "core/wall/thread_time.hpp"

namespace pmuprof {

/// The places where the threads of one process have been seen to block. A woken thread shows no
/// registers, but is at such a place if every return address of it is still on the stack.
///
/// Threads share them because a brief wait is seldom seen while it is blocked, though the thread
/// may then wait long for a CPU.
class WaitSites {
 public:
  /// Gives the address of the outermost return address, which is the thread's `base`. Nothing if
  /// `stack` is not whole.
  std::optional<Address> add(const PollRecord& poll, const StackRef& stack);
  /// Null if the polled thread is at none of them.
  [[nodiscard]] StackRef find(const PollRecord& poll, Address base) const;

 private:
  struct Site {
    StackRef stack;
    /// How far below the base each of its return addresses lay, and its value.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> returns;
  };

  std::deque<Site> sites_;  ///< The latest first.
};

}  // namespace pmuprof
