#include "core/sys/thread_priority.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace pmuprof {
namespace {

/// The kernel's `sched_attr`, which glibc declares only from 2.41 on.
struct SchedulingAttributes {
  std::uint32_t size = sizeof(SchedulingAttributes);
  std::uint32_t policy = SCHED_OTHER;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime = 0;
  std::uint64_t deadline = 0;
  std::uint64_t period = 0;
};

constexpr std::uint64_t kResetOnFork = 1;  ///< SCHED_FLAG_RESET_ON_FORK

bool set_attributes(Tid thread, Urgency urgency, std::uint64_t flags) {
  SchedulingAttributes attributes{.flags = flags, .nice = urgency.nice, .runtime = urgency.slice};
  return syscall(SYS_sched_setattr, raw(thread), &attributes, 0) == 0;
}

/// It takes a capability to clear the flag once it is set.
bool set_urgency(Tid thread, Urgency urgency) {
  return set_attributes(thread, urgency, 0) || set_attributes(thread, urgency, kResetOnFork);
}

/// The lowest that needs no capability.
int lowest_nice_by_limit() {
  constexpr int kNiceAtNoAllowance = 20;
  rlimit limit{};
  getrlimit(RLIMIT_NICE, &limit);
  return kNiceAtNoAllowance - static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 40));
}

}  // namespace

ThreadPriority::ThreadPriority(Urgency wanted) : thread_(Tid{gettid()}) {
  SchedulingAttributes now;
  if (syscall(SYS_sched_getattr, raw(thread_), &now, sizeof now, 0) != 0) return;
  if (now.policy != SCHED_OTHER || now.nice > 0) return;
  for (const int nice : {wanted.nice, std::max(wanted.nice, lowest_nice_by_limit())}) {
    granted_ = {std::min(nice, now.nice), wanted.slice};
    if (!set_urgency(thread_, granted_)) continue;
    before_ = {now.nice, now.runtime};
    return;
  }
}

void ThreadPriority::reset_on_fork() const {
  if (before_) set_attributes(thread_, granted_, kResetOnFork);
}

ThreadPriority::~ThreadPriority() {
  if (before_) set_urgency(thread_, *before_);
}

}  // namespace pmuprof
