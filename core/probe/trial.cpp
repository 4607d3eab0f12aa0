#include "core/probe/trial.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/event/generic.hpp"
#include "core/event/run_times.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

EventScope trial_scope(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.system_wide_only) return probe_scope(event);
  }
  return {.tid = kThisThread};
}

/// The least that can be asked of an event.
Event plainest_form(const Event& event) {
  Event plain = as_counter(event);
  plain.attr.sample_period = plainest_period(event);
  return plain;
}

constexpr std::string_view kAllowKernel = "sudo sysctl kernel.perf_event_paranoid=1";

}  // namespace

Event as_counter(Event event) {
  event.attr.sample_period = 0;
  event.attr.freq = 0;
  event.attr.precise_ip = 0;
  event.attr.sample_type = 0;
  event.attr.branch_sample_type = 0;
  return event;
}

std::string group_name(std::span<const Event> events) {
  std::vector<std::string> names;
  for (const Event& event : events) names.push_back(event.name);
  return "{" + join(names, ",") + "}";
}

EventTrial::EventTrial(Kernel& kernel, Privilege privilege)
    : kernel_(&kernel), privilege_(privilege) {
  Event probe = dummy_event();
  probe.attr.exclude_kernel = 0;
  kernel_allowed_ = opens(probe);
  if (kernel_allowed_) return;
  if (privilege != Privilege::kKernel) probe = dummy_event();
  if (const int error = open_error(probe)) {
    throw explain_refusal(kernel, probe, probe.attr, {.tid = kThisThread}, error);
  }
}

OpenGroup EventTrial::open_alone(Event event) const {
  event.attr.disabled = 1;
  const std::span events(&event, 1);
  return {*kernel_, events, trial_scope(events)};
}

int EventTrial::open_error(Event event) const {
  const OpenGroup group = open_alone(std::move(event));
  return group.refusal() ? group.refusal()->error : 0;
}

bool EventTrial::opens(Event event) const { return open_error(std::move(event)) == 0; }

bool EventTrial::can_interrupt(const Event& event) const {
  Event plain = as_counter(event);
  plain.attr.sample_period = kMillisecond;  // Any period that is neither tiny nor special.
  return opens(plain);
}

Event EventTrial::restrict_privilege(Event event) {
  if (event.privilege_given || event.system_wide_only) return event;
  if (privilege_ == Privilege::kKernel) {
    event.attr.exclude_user = 1;
  } else if (privilege_ == Privilege::kUser || !kernel_allowed_) {
    fell_back_to_user_ = privilege_ == Privilege::kAll;
    return user_only(std::move(event));
  }
  return event;
}

EventTrial::Admission EventTrial::admit(Event event) { return admit(std::move(event), true); }

std::optional<Event> EventTrial::admit_if_possible(Event event) {
  Admission admission = admit(std::move(event), false);
  return admission.refusal ? std::nullopt : std::optional(std::move(admission.event));
}

EventTrial::Admission EventTrial::admit(Event event, bool explains) {
  if (run_time_of(event.attr)) {
    const Error refusal(event.name + " is a time that only stat measures", "Use cpu-clock.");
    return {.event = std::move(event), .refusal = refusal};
  }
  Event restricted = restrict_privilege(event);
  if (is_scheduler_event(restricted.attr) && restricted.attr.exclude_kernel) {
    const std::string cure = kernel_allowed_ ? "Leave out :u and --all-user."
                                             : fmt::format("To count it: {}", kAllowKernel);
    const Error refusal(event.name + " happens only in the kernel, which is not being watched",
                        cure);
    return {.event = std::move(event), .refusal = refusal};
  }
  const Event counter = plainest_form(restricted);
  const OpenGroup alone = open_alone(counter);
  if (!alone.refusal()) {
    if (alone.had_to_exclude_guests()) restricted.attr.exclude_guest = excludes_guests_ = true;
    return {.event = std::move(restricted)};
  }
  const int error = alone.refusal()->error;
  if (kernel_allowed_ && privilege_ != Privilege::kAll && opens(plainest_form(event))) {
    unfiltered_.push_back(event.name);
    return {.event = std::move(event)};
  }
  if (!explains) return {.refusal = Error(errno_text(error))};
  return {.event = restricted,
          .refusal = explain_refusal(*kernel_, counter, counter.attr,
                                     trial_scope(std::span(&counter, 1)), error),
          .forbidden = error == EACCES || error == EPERM};
}

Event EventTrial::require(Event event) {
  Admission admission = admit(std::move(event));
  if (admission.refusal) throw Error(*admission.refusal);
  return std::move(admission.event);
}

Warnings EventTrial::warnings() const {
  Warnings warnings;
  if (fell_back_to_user_) {
    warn(warnings, WarningCode::kUserOnly,
         "only user code may be watched; to see the kernel too: {}", kAllowKernel);
  }
  if (excludes_guests_) {
    warn(warnings, WarningCode::kGuestsExcluded,
         "hardware events leave out virtual machines, to which this host lends its PMU");
  }
  for (const std::string& name : unfiltered_) {
    warnings.push_back({WarningCode::kPrivilegeNotFiltered,
                        name + " cannot tell user code from the kernel, so it counts both"});
  }
  return warnings;
}

EventTrial::Fit EventTrial::fit(std::span<const Event> events) const {
  std::vector<Event> counters;
  for (const Event& event : events) counters.push_back(as_counter(event));
  counters.front().attr.disabled = 1;
  // Arm's driver leaves a disabled leader out of its check, unless an exec would enable it.
  counters.front().attr.enable_on_exec = 1;
  const OpenGroup group(*kernel_, counters, trial_scope(counters));
  if (group.refusal()) return Fit::kRefused;
  const auto on_pmu = std::ranges::find_if(events, uses_core_counter);
  if (on_pmu == events.end()) return Fit::kRuns;
  // On cores that we may not visit, the kernel's own check has to do.
  const std::optional<Cpu> cpu = probe_cpu(*kernel_, on_pmu->cpus);
  if (!cpu) return Fit::kRuns;

  group.leader().enable();
  // Other users of the PMU may keep the group waiting for a few rotations of up to 10 ms.
  for (Nanos time = 50 * kMicrosecond; time < 40 * kMillisecond; time *= 4) {
    kernel_->spin(time, *cpu);
    const auto reading = group.read();
    if (!reading) break;
    if (reading->running > 0) return Fit::kRuns;
  }
  return Fit::kNeverRuns;
}

std::size_t EventTrial::longest_fit(std::span<const Event> events) const {
  std::size_t size = 0;
  while (size < events.size() && fit(events.first(size + 1)) == Fit::kRuns) ++size;
  return size;
}

Error EventTrial::explain_misfit(std::span<const Event> events) const {
  const std::size_t size = longest_fit(events);
  std::string cause = fmt::format("the group {} does not fit the counters: ", group_name(events));
  cause += size == 0 ? "none of it can run"
                     : fmt::format("only its first {} of {} events fit", size, events.size());
  std::string cure = "Split it, or add :W to have it split.";
  if (size < events.size() && fit(events.first(size + 1)) == Fit::kNeverRuns) {
    const bool watchdog = kernel_setting(*kernel_, "nmi_watchdog") == 1;
    cause +=
        watchdog ? ", as the NMI watchdog holds a counter" : ", as another user holds counters";
    if (watchdog) cure += " To free that counter: sudo sysctl kernel.nmi_watchdog=0";
  }
  return Error(cause, cure);
}

std::vector<std::vector<std::size_t>> EventTrial::pack(std::span<const Event> events,
                                                       std::span<const Event> prefix) const {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t index = 0; index < events.size(); ++index) {
    const auto home = std::ranges::find_if(groups, [&](const auto& group) {
      std::vector<Event> members(prefix.begin(), prefix.end());
      for (const std::size_t member : group) members.push_back(events[member]);
      members.push_back(events[index]);
      return fit(members) == Fit::kRuns;
    });
    (home == groups.end() ? groups.emplace_back() : *home).push_back(index);
  }
  return groups;
}

EventSupport probe_event_support(Kernel& kernel, std::string_view name) {
  EventSupport on_error = EventSupport::kUnknown;
  try {
    const std::vector<EventGroup> groups = EventCatalog(kernel).parse(name);
    on_error = EventSupport::kNone;  // Nothing at all may be recorded.
    EventTrial trial(kernel, Privilege::kAll);
    EventSupport least = EventSupport::kSamplesItself;
    for (const EventGroup& group : groups) {
      const EventTrial::Admission admission = trial.admit(group.events.front());
      if (admission.refusal || admission.event.system_wide_only) return EventSupport::kNone;
      if (!trial.can_interrupt(admission.event)) least = EventSupport::kReadByTimer;
    }
    return least;
  } catch (const Error&) {
    return on_error;
  }
}

}  // namespace pmuprof
