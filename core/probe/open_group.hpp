#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/event/event.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

/// An event that counts nothing, which any user who may profile at all may open.
perf_event_attr dummy_attr();
Event dummy_event();

/// One read of a group, summed over the copies that threads have inherited.
struct GroupReading {
  Nanos enabled = 0;
  Nanos running = 0;
  std::vector<std::uint64_t> values;
  std::uint64_t lost = 0;  ///< Records that found their ring full, where the kernel says.

  GroupReading& operator+=(const GroupReading& other);
};

/// The indexes of a group's events in the order that the kernel has them, which is also that of the
/// values in its samples.
///
/// A hardware counter goes first if threads inherit the group. Behind a software leader, Linux 6.12
/// to 6.19, until March 2026, schedule the copies as software, and x86 corrupts memory when one
/// only partly fits.
std::vector<std::size_t> kernel_order(std::span<const Event> events);

/// The events of one group, open in one scope.
class OpenGroup {
 public:
  static constexpr std::uint64_t kReadFormat =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

  /// Which event the kernel would not take, and its errno.
  struct Refusal {
    std::size_t index = 0;
    int error = 0;
    perf_event_attr attr{};
  };

  /// Opens `events` until one is refused. The first has the settings of the whole group, and all
  /// are read as kReadFormat, with PERF_FORMAT_LOST if it asks for that.
  OpenGroup(Kernel& kernel, std::span<const Event> events, EventScope scope);

  /// As the constructor, but a refusal throws its explanation. Nothing if the thread has exited.
  static std::optional<OpenGroup> open(Kernel& kernel, std::span<const Event> events,
                                       const EventScope& scope);

  [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }
  [[nodiscard]] bool had_to_exclude_guests() const { return had_to_exclude_guests_; }
  [[nodiscard]] const EventScope& scope() const { return scope_; }
  [[nodiscard]] std::size_t size() const { return handles_.size(); }
  [[nodiscard]] EventHandle& event(std::size_t index) const { return *handles_[index]; }
  /// The kernel's leader, which starts and stops the group.
  [[nodiscard]] EventHandle& leader() const { return event(order_.front()); }

  /// Nothing for a pinned group that lost its counters.
  [[nodiscard]] std::optional<GroupReading> read() const;

 private:
  EventScope scope_;
  bool reads_lost_ = false;
  bool had_to_exclude_guests_ = false;
  std::vector<std::size_t> cpu_clocks_;
  std::vector<std::size_t> order_;
  std::vector<std::unique_ptr<EventHandle>> handles_;  ///< In the caller's order.
  std::optional<Refusal> refusal_;
};

/// Opens `events` in each scope whose thread is still there.
std::vector<OpenGroup> open_in_scopes(Kernel& kernel, std::span<const Event> events,
                                      std::span<const EventScope> scopes);

}  // namespace pmuprof
