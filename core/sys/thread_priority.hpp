#pragma once

#include <cstdint>
#include <optional>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"

namespace pmuprof {

struct Urgency {
  int nice = 0;     ///< Its share of a busy CPU. Going below 0 takes CAP_SYS_NICE or `ulimit -e`.
  Nanos slice = 0;  ///< From Linux 6.12, a shorter one gets the CPU sooner. Anyone may ask.
};

/// While it lives, the thread that made it is as urgent as it is allowed to be, and so are the
/// threads and processes that it starts. A thread that was given a positive nice value or a
/// scheduling policy is left as it is.
class ThreadPriority : NonMovable {
 public:
  explicit ThreadPriority(Urgency wanted);
  ~ThreadPriority();

  /// Threads and processes that are started from now on do not inherit it.
  void reset_on_fork() const;

 private:
  Tid thread_;
  Urgency granted_;
  std::optional<Urgency> before_;
};

}  // namespace pmuprof
