#include "core/plan/hardware_traces.hpp"

#include "core/plan/memory_groups.hpp"
#include "core/probe/hardware_probes.hpp"
#include "core/probe/host.hpp"

namespace pmuprof {
namespace {

/// Some 65,000 samples.
constexpr std::uint64_t kSpeBufferBytes = std::uint64_t{4} << 20;

}  // namespace

void reject_unread_traces(const PlannedGroup& group) {
  for (const Event& event : group.events) {
    if (event.pmu == "intel_pt" || event.pmu == "cs_etm" || event.pmu.starts_with("hisi_ptt")) {
      throw UsageError(
          event.name + " writes a kind of trace that pmuprof cannot record",
          "`pmuprof trace` traces branches by other means, and perf records this one.");
    }
    if ((event.pmu == "intel_bts" || is_spe(event)) && &event != group.events.data()) {
      throw UsageError(event.name + " writes a trace, so it cannot follow another event in a group",
                       "Give it to -e by itself.");
    }
  }
}

bool is_served_by_bts(const SystemFiles& files, const Event& event) {
  constexpr std::uint16_t kBranchesCode = 0xc4;
  const perf_event_attr& attr = event.attr;
  if (!uses_core_counter(event) || attr.freq || attr.sample_period != 1 || attr.exclude_host)
    return false;
  const std::uint16_t code = attr.type == PERF_TYPE_HARDWARE
                                 ? std::uint16_t{PERF_COUNT_HW_BRANCH_INSTRUCTIONS}
                                 : kBranchesCode;
  return static_cast<std::uint16_t>(attr.config) == code && is_intel(files);
}

void plan_aux_area(const Kernel& kernel, const TraceSetup& trace, const Target& target,
                   PlannedGroup& group, RecordPlan& plan) {
  Event& leader = group.events.front();
  if (leader.pmu != "intel_bts" && !is_spe(leader)) return;
  if (plan.aux) throw UsageError("only one event can write a hardware trace");
  if (is_spe(leader)) {
    plan.aux = {.group = plan.groups.size(),
                .format = arm_spe_format(leader.attr.type),
                .pages = trace.aux_pages.value_or(kSpeBufferBytes / kernel.page_size())};
    // Its records may not say whose they are, but they have times.
    plan.tracker.attr.context_switch = 1;
    return;
  }
  leader.attr.freq = 0;
  leader.attr.sample_period = 1;
  plan.aux = {.group = plan.groups.size(),
              .format = intel_bts_format(leader.attr.type),
              .pages = trace.aux_pages.value_or(kBtsBufferBytes / kernel.page_size())};
  // Its records do not say whose they are.
  group.follows_threads = target.kind() != Target::Kind::kCpus;
}

void use_kernel_clock(RecordPlan& plan) {
  const auto forget_clock = [](perf_event_attr& attr) {
    attr.use_clockid = 0;
    attr.clockid = 0;
  };
  forget_clock(plan.tracker.attr);
  for (PlannedGroup& group : plan.groups) {
    for (Event& event : group.events) forget_clock(event.attr);
  }
  for (RecordedEvent& event : plan.info.events) forget_clock(event.attr);
  plan.info.clock.reset();
}

}  // namespace pmuprof
