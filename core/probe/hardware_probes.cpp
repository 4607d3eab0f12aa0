#include "core/probe/hardware_probes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/bytes.hpp"
#include "core/base/text.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kProbePeriod = 100'000;

/// `text` in user code. On a hybrid CPU it is for the fastest cores that we may run on.
Event user_event(const EventCatalog& catalog, std::string_view text) {
  const std::vector<EventGroup> copies = catalog.parse(text);
  const auto in_reach = std::ranges::find_if(copies, [&](const EventGroup& copy) {
    return probe_cpu(catalog.files(), copy.events.front().cpus).has_value();
  });
  return user_only((in_reach != copies.end() ? *in_reach : copies.front()).events.front());
}

Event sampling(Event event, std::uint64_t period = kProbePeriod) {
  event.attr.sample_period = period;
  event.attr.sample_type |= PERF_SAMPLE_IP;
  return event;
}

bool opens_here(Kernel& kernel, const Event& event) {
  return probe_error(kernel, event.attr, {.tid = kThisThread}) == 0;
}

/// Runs on a CPU of `event` until `done`, for long enough that a shared PMU schedules it.
template <typename Done>
bool spin_until(Kernel& kernel, const Event& event, Done done) {
  const Cpu cpu = probe_cpu(kernel, event.cpus).value_or(kAnyCpu);
  for (Nanos time = 200 * kMicrosecond; time < 30 * kMillisecond; time *= 3) {
    kernel.spin(time, cpu);
    if (done()) return true;
  }
  return false;
}

enum class GroupOutcome : std::uint8_t { kCounts, kRefused, kNeverRuns, kReadsZero };

GroupOutcome run_counter_group(Kernel& kernel, std::vector<Event> events) {
  // Arm's driver leaves a disabled leader out of its check, unless an exec would enable it.
  events.front().attr.disabled = events.front().attr.enable_on_exec = 1;
  const OpenGroup group(kernel, events, {.tid = kThisThread});
  if (group.refusal()) return GroupOutcome::kRefused;
  group.leader().enable();
  std::optional<GroupReading> reading;
  const auto newest_counts = [&] {
    reading = group.read();
    return reading && reading->values.back() != 0;
  };
  if (spin_until(kernel, events.front(), newest_counts)) return GroupOutcome::kCounts;
  return reading && reading->running > 0 ? GroupOutcome::kReadsZero : GroupOutcome::kNeverRuns;
}

struct CounterTally {
  std::size_t counting = 0;
  GroupOutcome next = GroupOutcome::kRefused;  ///< What became of a group with one more.
};

/// Cycles and instructions may have counters of their own, so the group takes each of them once and
/// is then filled with an event that needs a general counter.
CounterTally tally_counters(Kernel& kernel, const EventCatalog& catalog, const Pmu& core) {
  std::vector<Event> kinds;
  for (const std::string_view name : {"cycles", "instructions", "branches"}) {
    Event event = user_event(catalog, fmt::format("{}/{}/", core.name, name));
    if (opens_here(kernel, event)) kinds.push_back(std::move(event));
  }
  constexpr std::size_t kMostCounters = 64;
  CounterTally tally;
  std::vector<Event> group;
  while (!kinds.empty() && group.size() < kMostCounters) {
    group.push_back(kinds[std::min(group.size(), kinds.size() - 1)]);
    tally.next = run_counter_group(kernel, group);
    if (tally.next != GroupOutcome::kCounts) break;
    tally.counting = group.size();
  }
  return tally;
}

void note_lost_counters(const SystemFiles& files, GroupOutcome outcome, Finding& finding) {
  finding.status = finding.amount == 0 ? Finding::Status::kMissing : Finding::Status::kLimited;
  if (outcome == GroupOutcome::kReadsZero) {
    finding.detail += "; one more opens but stays at 0";
    finding.cure = "The hypervisor or firmware shows counters that it does not run.";
  } else if (kernel_setting(files, "nmi_watchdog") == 1) {
    finding.detail += "; the NMI watchdog holds one more";
    finding.cure = "To free it:\n  sudo sysctl kernel.nmi_watchdog=0";
  } else {
    finding.detail += "; another program holds more";
    finding.cure = "This shows which:\n  sudo find /proc/[0-9]*/fd -lname '*perf_event*'";
  }
}

/// For a feature that only some CPUs have, and that hypervisors seldom pass on.
Finding lacking(const SystemFiles& files, std::string detail, std::string_view needs) {
  return Finding::missing(
      std::move(detail),
      fmt::format("It needs {}{}.", needs,
                  is_virtual_machine(files) ? ", and virtual machines seldom pass it on" : ""));
}

Finding refusal_finding(Kernel& kernel, std::string_view feature, const Probe& probe) {
  const Error refusal =
      explain_refusal(kernel, probe.event, probe.event.attr, probe_scope(probe.event), probe.error);
  return Finding::missing(fmt::format("{} is present, but {}", feature, refusal.what()),
                          refusal.cure());
}

/// Some cores demand a helper event ahead of the one that samples loads.
bool load_latency_opens(Kernel& kernel, const EventCatalog& catalog, const Pmu& core) {
  OpenResult helper;
  if (catalog.pmus().alias(core.name, "mem-loads-aux")) {
    Event aux = user_event(catalog, core.name + "/mem-loads-aux/");
    aux.attr.disabled = 1;
    helper = open_on_host(kernel, aux.attr, {.tid = kThisThread}, nullptr);
  }
  Event loads = sampling(user_event(catalog, core.name + "/mem-loads/p"));
  loads.attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
  loads.attr.disabled = 1;
  return open_on_host(kernel, loads.attr, {.tid = kThisThread}, helper.handle.get()).error == 0;
}

Finding probe_ibs(Kernel& kernel, const EventCatalog& catalog) {
  Event op = sampling(catalog.parse("ibs_op//").front().events.front());
  Probe probe{.event = op, .error = probe_error(kernel, op.attr, probe_scope(op))};
  if (probe.opened()) return Finding::available("AMD IBS");
  if (catalog.pmus().term_format("ibs_op", "swfilt") &&
      opens_here(kernel, sampling(user_event(catalog, "ibs_op/swfilt/")))) {
    return Finding::available("AMD IBS, in user code");
  }
  if (probe_error(kernel, op.attr, {.cpu = catalog.online_cpus().front()}) == 0) {
    return {.status = Finding::Status::kLimited,
            .detail = "AMD IBS, on whole CPUs only",
            .cure = "Following one process needs Linux 6.2."};
  }
  return refusal_finding(kernel, "AMD IBS", probe);
}

}  // namespace

bool is_intel(const SystemFiles& files) {
  return proc_field(files.read_file("/proc/cpuinfo").value_or(""), "vendor_id") == "GenuineIntel";
}

std::optional<bool> delivers_samples(Kernel& kernel, Event event, std::uint64_t period) {
  event = sampling(std::move(event), period);
  event.attr.disabled = 1;
  const OpenResult opened = open_on_host(kernel, event.attr, {.tid = kThisThread}, nullptr);
  if (!opened.handle) return false;
  const std::span<const std::byte> ring = opened.handle->map_ring(1);
  if (ring.empty()) return std::nullopt;
  opened.handle->enable();
  return spin_until(kernel, event, [&] {
    return load<std::uint64_t>(&ring[offsetof(perf_event_mmap_page, data_head)]) != 0;
  });
}

Finding probe_counters(Kernel& kernel, const EventCatalog& catalog) {
  const std::vector<Pmu>& cores = catalog.core_pmus();
  std::vector<std::string> counts;
  std::string untried;
  std::size_t fewest = SIZE_MAX;
  std::optional<GroupOutcome> trouble;
  for (const Pmu& core : cores) {
    if (!probe_cpu(kernel, core.cpus)) {
      untried += fmt::format("; {} was not tried, as this process may not run there", core.name);
      continue;
    }
    const CounterTally tally = tally_counters(kernel, catalog, core);
    counts.push_back(count_of(tally.counting, "event") +
                     (cores.size() > 1 ? " on " + core.name : ""));
    fewest = std::min(fewest, tally.counting);
    if (tally.next == GroupOutcome::kNeverRuns || tally.next == GroupOutcome::kReadsZero) {
      trouble = tally.next;
    }
  }
  if (counts.empty()) return {.detail = "not tried, as this process may not run on their CPUs"};
  if (fewest == 0 && !trouble) {
    return refusal_finding(kernel, "a PMU", probe_event(kernel, user_event(catalog, "cycles")));
  }
  Finding finding = Finding::available(join(counts, " and ") + " can count at once", fewest);
  if (trouble) note_lost_counters(kernel, *trouble, finding);
  finding.detail += untried;
  return finding;
}

Finding probe_overflow_interrupts(Kernel& kernel, const EventCatalog& catalog) {
  const auto delivers = delivers_samples(kernel, user_event(catalog, "cycles"), kProbePeriod);
  if (!delivers) return {.detail = "not tried, for want of locked memory"};
  if (*delivers) return Finding::available("a counter can sample itself (record -e)");
  return Finding::missing("the counters do not interrupt",
                          "`pmuprof record --weight` reads them from a timer instead.");
}

Finding probe_precise_sampling(Kernel& kernel, const EventCatalog& catalog) {
  // Arm's driver takes any precision, and ignores it.
  if (kernel.architecture() == "aarch64")
    return Finding::missing("a sample lands some instructions after its cause");
  for (const std::string_view name : {"cycles:ppp", "cycles:pp", "cycles:p"}) {
    // AMD hands these to IBS, which may take no exclude bits, so the kernel is tried too.
    const Event event = sampling(catalog.parse(name).front().events.front());
    if (opens_here(kernel, user_only(event)) || opens_here(kernel, event)) {
      return Finding::available(fmt::format("up to {}", name), event.attr.precise_ip);
    }
  }
  return lacking(kernel, "a sample lands some instructions after its cause",
                 "Intel PEBS, or AMD IBS with the right to watch the kernel");
}

Finding probe_branch_stacks(Kernel& kernel, const EventCatalog& catalog) {
  const bool is_x86 = kernel.architecture() == "x86_64";
  // AMD's BRS works with its event for taken branches alone.
  for (const std::string_view name : {"cycles", "rc4"}) {
    Event event = sampling(user_event(catalog, name));
    event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    if (!opens_here(kernel, event)) continue;
    const std::string_view on_x86 = name == "cycles" ? "LBR" : "BRS";
    const auto depth =
        parse_unsigned(catalog.pmus().attribute(event.pmu, "caps/branches").value_or(""));
    return Finding::available(
        fmt::format("{}: the last {} with each sample", is_x86 ? on_x86 : "BRBE",
                    depth ? count_of(*depth, "branch") : "branches"),
        depth);
  }
  return lacking(kernel, "samples cannot carry the latest branches",
                 "Intel LBR, AMD Zen 3 or later, or Arm BRBE");
}

Finding probe_branch_trace(Kernel& kernel, const EventCatalog& catalog) {
  // Other CPUs accept this period too, and then sample as usual.
  if (is_intel(kernel) && opens_here(kernel, sampling(user_event(catalog, "branches"), 1))) {
    return Finding::available("BTS: every taken branch");
  }
  if (catalog.find_pmu("intel_bts")) {
    const Probe probe = probe_event(kernel, user_event(catalog, "intel_bts//"));
    if (probe.opened()) return Finding::available("BTS: every taken branch, through intel_bts");
    return refusal_finding(kernel, "BTS", probe);
  }
  return lacking(kernel, "the CPU does not record every taken branch", "Intel BTS");
}

Finding probe_memory_sampling(Kernel& kernel, const EventCatalog& catalog) {
  for (const Pmu& core : catalog.core_pmus()) {
    if (catalog.pmus().alias(core.name, "mem-loads") && load_latency_opens(kernel, catalog, core)) {
      return Finding::available("Intel PEBS load latency");
    }
  }
  if (catalog.find_pmu("ibs_op")) return probe_ibs(kernel, catalog);
  if (!catalog.pmus().matching("arm_spe").empty()) {
    const Probe probe = probe_event(kernel, sampling(user_event(catalog, "arm_spe//")));
    return probe.opened() ? Finding::available("Arm SPE")
                          : refusal_finding(kernel, "Arm SPE", probe);
  }
  return lacking(kernel, "samples cannot carry a load's address and latency",
                 kernel.architecture() == "aarch64"
                     ? "Arm SPE, its driver (sudo modprobe arm_spe_pmu) and kpti=off at boot"
                     : "Intel PEBS or AMD IBS");
}

}  // namespace pmuprof
