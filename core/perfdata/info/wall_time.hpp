// How a recording holds wall-clock time. See pmuprof-data(5).
//
// Three events, one for each state of a thread, have samples whose periods are nanoseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/ids.hpp"

namespace pmuprof {

struct RecordedEvent;

enum class ThreadState : std::uint32_t { kRunning, kRunnable, kBlocked };
inline constexpr std::size_t kThreadStates = 3;
inline constexpr std::string_view kWallMetric = "wall";
inline constexpr std::string_view kOffCpuMetric = "off-cpu";

std::string_view name_of(ThreadState state);
/// Without its ids and its leader.
RecordedEvent wall_event(ThreadState state);
/// Nothing for any other event.
std::optional<ThreadState> wall_state_of(const RecordedEvent& event);

/// What such a sample has in its weight field.
struct WallSpan {
  /// Its period is spread evenly over so long a time, which ends at the sample's.
  Nanos length = 0;
  /// How many samples its share rests on; 0 if it is known exactly.
  std::uint64_t samples = 0;

  static WallSpan of(std::uint64_t weight) {
    return {weight & ((Nanos{1} << kBits) - 1), weight >> kBits};
  }
  [[nodiscard]] std::uint64_t weight() const { return length | (samples << kBits); }

 private:
  static constexpr unsigned kBits = 48;
};

/// A blocked thread's innermost frame is an address from here on, which names its system call.
inline constexpr Address kFirstWaitAddress{0xffff'ffff'ffff'8000};
/// The only frame of a thread that was not blocked, and of which the timer has no sample.
inline constexpr Address kUnsampledAddress{0xffff'ffff'ffff'8fff};
/// For a system call of this machine; a wait outside any, or in one that is not known, has none.
Address wait_address(std::optional<std::uint64_t> system_call);
/// "[syscall futex]", or "[blocked]".
std::string wait_name(Address address);

}  // namespace pmuprof
