#include "core/probe/open_group.hpp"

#include <algorithm>
#include <cerrno>
#include <numeric>

#include <fmt/core.h>

#include "core/base/log.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"

namespace pmuprof {
namespace {

perf_event_attr member_attr(perf_event_attr attr, const perf_event_attr& group, bool leads) {
  attr.disabled = leads && group.disabled;
  attr.enable_on_exec = leads && group.enable_on_exec;
  attr.pinned = leads && group.pinned;
  attr.exclusive = leads && group.exclusive;
  attr.inherit = group.inherit;
  attr.use_clockid = group.use_clockid;
  attr.clockid = group.clockid;
  return attr;
}

}  // namespace

perf_event_attr dummy_attr() {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

Event dummy_event() { return {.name = "dummy:u", .attr = dummy_attr(), .pmu = "software"}; }

GroupReading& GroupReading::operator+=(const GroupReading& other) {
  enabled += other.enabled;
  running += other.running;
  lost += other.lost;
  values.resize(std::max(values.size(), other.values.size()));
  for (std::size_t i = 0; i < other.values.size(); ++i) values[i] += other.values[i];
  return *this;
}

std::vector<std::size_t> kernel_order(std::span<const Event> events) {
  std::vector<std::size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  const auto counter =
      std::ranges::find_if(order, [&](std::size_t i) { return uses_core_counter(events[i]); });
  if (events.front().attr.inherit && counter != order.end())
    std::rotate(order.begin(), counter, counter + 1);
  return order;
}

OpenGroup::OpenGroup(Kernel& kernel, std::span<const Event> events, EventScope scope)
    : scope_(std::move(scope)),
      reads_lost_((events.front().attr.read_format & PERF_FORMAT_LOST) != 0),
      order_(kernel_order(events)),
      handles_(events.size()) {
  for (const std::size_t index : order_) {
    const Event& event = events[index];
    const bool leads = index == order_.front();
    perf_event_attr attr = member_attr(event.attr, events.front().attr, leads);
    attr.read_format = kReadFormat | (reads_lost_ ? std::uint64_t{PERF_FORMAT_LOST} : 0);
    OpenResult result = open_on_host(kernel, attr, scope_, leads ? nullptr : &leader());
    had_to_exclude_guests_ =
        had_to_exclude_guests_ || attr.exclude_guest != event.attr.exclude_guest;
    if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK)) cpu_clocks_.push_back(index);
    if (is_verbose()) {
      log_debug(fmt::format("open {} (type {}, config {:#x}, period {}) on thread {}, CPU {}: {}",
                            event.name, attr.type, attr.config, attr.sample_period, raw(scope_.tid),
                            raw(scope_.cpu), errno_text(result.error)));
    }
    if (!result.handle) {
      refusal_ = {.index = index, .error = result.error, .attr = attr};
      return;
    }
    if (!event.filter.empty() && !result.handle->set_filter(event.filter)) {
      throw UsageError(
          fmt::format("the kernel does not take the filter '{}' for {}", event.filter, event.name),
          "Its fields are in the event's `format` file, under /sys/kernel/tracing/events.");
    }
    handles_[index] = std::move(result.handle);
  }
}

std::optional<OpenGroup> OpenGroup::open(Kernel& kernel, std::span<const Event> events,
                                         const EventScope& scope) {
  OpenGroup group(kernel, events, scope);
  if (!group.refusal_) return group;
  const Refusal& refusal = *group.refusal_;
  if (refusal.error == ESRCH) return std::nullopt;
  throw explain_refusal(kernel, events[refusal.index], refusal.attr, scope, refusal.error);
}

std::optional<GroupReading> OpenGroup::read() const {
  constexpr std::size_t kHeadWords = 3;  // The count of events, and the two times.
  const std::size_t stride = reads_lost_ ? 2 : 1;
  std::vector<std::uint64_t> words(kHeadWords + (stride * size()));
  if (leader().read(words) < words.size()) return std::nullopt;
  GroupReading reading{.enabled = words[1], .running = words[2]};
  reading.values.resize(size());
  for (std::size_t place = 0; place < size(); ++place) {
    const std::size_t at = kHeadWords + (place * stride);
    reading.values[order_[place]] = words[at];
    if (reads_lost_) reading.lost += words[at + 1];
  }
  // Linux 6.16 to 6.17.9 drop what cpu-clock counted since it was last read, whenever it stops.
  for (const std::size_t index : cpu_clocks_) reading.values[index] = reading.running;
  return reading;
}

std::vector<OpenGroup> open_in_scopes(Kernel& kernel, std::span<const Event> events,
                                      std::span<const EventScope> scopes) {
  std::vector<OpenGroup> groups;
  for (const EventScope& scope : scopes) {
    if (auto group = OpenGroup::open(kernel, events, scope)) groups.push_back(std::move(*group));
  }
  return groups;
}

}  // namespace pmuprof
