#include "core/perfdata/info/wall_time.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/event/event.hpp"
#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {
namespace {

struct SystemCall {
  std::string_view name;
  std::int64_t number = -1;  ///< On this architecture.
};

// NOLINTBEGIN(cppcoreguidelines-macro-usage)
#define PMUPROF_CALL(name) \
  SystemCall { #name, SYS_##name }
#ifdef SYS_poll
#define PMUPROF_OLD_CALL(name) \
  SystemCall { #name, SYS_##name }
#else
#define PMUPROF_OLD_CALL(name) \
  SystemCall { #name }
#endif
// NOLINTEND(cppcoreguidelines-macro-usage)

/// Those in which threads wait. Their order is the file format, and the same on every architecture.
// clang-format off
constexpr std::array kWaitingCalls{
    PMUPROF_CALL(futex), PMUPROF_CALL(read), PMUPROF_CALL(write),
    PMUPROF_CALL(readv), PMUPROF_CALL(writev), PMUPROF_CALL(pread64),
    PMUPROF_CALL(pwrite64), PMUPROF_CALL(ppoll), PMUPROF_CALL(pselect6),
    PMUPROF_CALL(epoll_pwait), PMUPROF_CALL(nanosleep), PMUPROF_CALL(clock_nanosleep),
    PMUPROF_CALL(wait4), PMUPROF_CALL(waitid), PMUPROF_CALL(accept),
    PMUPROF_CALL(accept4), PMUPROF_CALL(connect), PMUPROF_CALL(recvfrom),
    PMUPROF_CALL(recvmsg), PMUPROF_CALL(recvmmsg), PMUPROF_CALL(sendto),
    PMUPROF_CALL(sendmsg), PMUPROF_CALL(sendmmsg), PMUPROF_CALL(sendfile),
    PMUPROF_CALL(splice), PMUPROF_CALL(fsync), PMUPROF_CALL(fdatasync),
    PMUPROF_CALL(msync), PMUPROF_CALL(sync_file_range), PMUPROF_CALL(flock),
    PMUPROF_CALL(fcntl), PMUPROF_CALL(ioctl), PMUPROF_CALL(openat),
    PMUPROF_CALL(close), PMUPROF_CALL(mmap), PMUPROF_CALL(munmap),
    PMUPROF_CALL(mprotect), PMUPROF_CALL(madvise), PMUPROF_CALL(clone),
    PMUPROF_CALL(execve), PMUPROF_CALL(exit_group), PMUPROF_CALL(rt_sigsuspend),
    PMUPROF_CALL(rt_sigtimedwait), PMUPROF_CALL(semop), PMUPROF_CALL(semtimedop),
    PMUPROF_CALL(msgrcv), PMUPROF_CALL(msgsnd), PMUPROF_CALL(mq_timedreceive),
    PMUPROF_CALL(io_getevents), PMUPROF_CALL(io_uring_enter), PMUPROF_CALL(restart_syscall),
    PMUPROF_CALL(preadv), PMUPROF_CALL(pwritev), PMUPROF_CALL(ftruncate),
    PMUPROF_CALL(fallocate), PMUPROF_CALL(unlinkat), PMUPROF_CALL(getdents64),
    PMUPROF_CALL(statx), PMUPROF_CALL(sched_yield),
    PMUPROF_OLD_CALL(poll), PMUPROF_OLD_CALL(select), PMUPROF_OLD_CALL(epoll_wait),
    PMUPROF_OLD_CALL(pause), PMUPROF_OLD_CALL(open), PMUPROF_OLD_CALL(vfork),
};
// clang-format on

/// After kFirstWaitAddress come those calls, and from here on any other by its number.
constexpr std::uint64_t kFirstNumbered = 0x1000;

}  // namespace

std::string_view name_of(ThreadState state) {
  constexpr std::array<std::string_view, kThreadStates> kNames{"running", "runnable", "blocked"};
  return kNames.at(raw(state));
}

RecordedEvent wall_event(ThreadState state) {
  RecordedEvent event{.name = fmt::format("wall-{}", name_of(state)), .unit = "ns"};
  // perf shows the samples of this kind of event as they come, and makes its own off-CPU time so.
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  event.attr.sample_period = 1;
  return event;
}

std::optional<ThreadState> wall_state_of(const RecordedEvent& event) {
  if (!is_software(event.attr, PERF_COUNT_SW_BPF_OUTPUT)) return std::nullopt;
  for (const ThreadState state :
       {ThreadState::kRunning, ThreadState::kRunnable, ThreadState::kBlocked}) {
    if (event.name == wall_event(state).name) return state;
  }
  return std::nullopt;
}

Address wait_address(std::optional<std::uint64_t> system_call) {
  if (!system_call || *system_call >= kFirstNumbered) return kFirstWaitAddress;
  const auto* const known = std::ranges::find(
      kWaitingCalls, static_cast<std::int64_t>(*system_call), &SystemCall::number);
  const auto index = static_cast<std::uint64_t>(known - kWaitingCalls.begin());
  return kFirstWaitAddress +
         (index < kWaitingCalls.size() ? 1 + index : kFirstNumbered + *system_call);
}

std::string wait_name(Address address) {
  if (address == kUnsampledAddress) return "[not sampled]";
  const std::uint64_t index = address - kFirstWaitAddress;
  if (index >= kFirstNumbered && index < 2 * kFirstNumbered)
    return fmt::format("[syscall {}]", index - kFirstNumbered);
  return index - 1 < kWaitingCalls.size()
             ? fmt::format("[syscall {}]", kWaitingCalls.at(index - 1).name)
             : "[blocked]";
}

}  // namespace pmuprof
