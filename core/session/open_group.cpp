#include "core/session/open_group.hpp"

#include <cerrno>

#include <fmt/core.h>

#include "core/base/log.hpp"
#include "core/session/refusal.hpp"

namespace pmuprof {
namespace {

perf_event_attr sibling_attr(perf_event_attr attr, const perf_event_attr& leader) {
  attr.disabled = 0;
  attr.enable_on_exec = 0;
  attr.pinned = 0;
  attr.exclusive = 0;
  attr.inherit = leader.inherit;
  attr.use_clockid = leader.use_clockid;
  attr.clockid = leader.clockid;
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

OpenGroup::OpenGroup(Kernel& kernel, std::span<const Event> events, EventScope scope)
    : scope_(std::move(scope)),
      reads_lost_((events.front().attr.read_format & PERF_FORMAT_LOST) != 0) {
  for (const Event& event : events) {
    const bool leads = handles_.empty();
    perf_event_attr attr = leads ? event.attr : sibling_attr(event.attr, events.front().attr);
    attr.read_format = kReadFormat | (reads_lost_ ? std::uint64_t{PERF_FORMAT_LOST} : 0);
    OpenResult result = kernel.open_event(attr, scope_, leads ? nullptr : &leader());
    if (is_verbose()) {
      log_debug(fmt::format("open {} (type {}, config {:#x}, period {}) on thread {}, CPU {}: {}",
                            event.name, attr.type, attr.config, attr.sample_period, raw(scope_.tid),
                            raw(scope_.cpu), errno_text(result.error)));
    }
    if (!result.handle) {
      refusal_ = {.index = handles_.size(), .error = result.error, .attr = attr};
      return;
    }
    handles_.push_back(std::move(result.handle));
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
  reading.values.reserve(size());
  for (std::size_t at = kHeadWords; at < words.size(); at += stride) {
    reading.values.push_back(words[at]);
    if (reads_lost_) reading.lost += words[at + 1];
  }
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
