#include "core/probe/capabilities.hpp"

#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/tracepoints.hpp"
#include "core/event/vendor.hpp"
#include "core/probe/emulator_probe.hpp"
#include "core/probe/hardware_probes.hpp"
#include "core/probe/host.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

Finding finding_of(const Error& error) { return Finding::missing(error.what(), error.cure()); }

Finding probe_access(Kernel& kernel, const Event& event, const EventScope& scope, std::string yes) {
  const std::optional<Error> refusal = try_open(kernel, event, scope);
  return refusal ? finding_of(*refusal) : Finding::available(std::move(yes));
}

Finding probe_user_code(Kernel& kernel, const EventCatalog& /*catalog*/) {
  if (const auto refusal = explain_total_refusal(kernel)) return finding_of(*refusal);
  const Permissions permissions = Permissions::read(kernel);
  if (permissions.privileged) return Finding::available("allowed, in every user's processes");
  return Finding::available("allowed, in your own processes");
}

Finding probe_kernel_code(Kernel& kernel, const EventCatalog& /*catalog*/) {
  Event event{.name = "a full profile", .attr = dummy_attr()};
  event.attr.exclude_kernel = 0;
  return probe_access(kernel, event, {.tid = kThisThread}, "allowed");
}

Finding probe_whole_cpus(Kernel& kernel, const EventCatalog& catalog) {
  return probe_access(kernel, {.name = "a profile of a CPU", .attr = dummy_attr()},
                      {.cpu = catalog.online_cpus().front()}, "allowed (-a, -C, -G)");
}

Finding probe_kernel_symbols(Kernel& kernel, const EventCatalog& /*catalog*/) {
  const auto symbols = kernel.read_file("/proc/kallsyms");
  if (!symbols) {
    return Finding::missing("/proc/kallsyms cannot be read",
                            "It needs CONFIG_KALLSYMS, and a container must not mask it.");
  }
  for (const std::string_view line : split(*symbols, '\n')) {
    if (parse_unsigned(line.substr(0, line.find(' ')), 16).value_or(0) != 0) {
      return Finding::available("/proc/kallsyms shows addresses");
    }
  }
  return Finding::missing("/proc/kallsyms hides its addresses, so kernel functions have no names",
                          "To show them:\n"
                          "  sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

bool rings_fit(Kernel& kernel, std::span<const Cpu> cpus, std::size_t pages) {
  std::vector<OpenResult> rings;
  for (const Cpu cpu : cpus) {
    rings.push_back(kernel.open_event(dummy_attr(), {.tid = kThisThread, .cpu = cpu}, nullptr));
    if (!rings.back().handle || rings.back().handle->map_ring(pages).empty()) return false;
  }
  return true;
}

Finding probe_locked_memory(Kernel& kernel, const EventCatalog& catalog) {
  constexpr std::size_t kAmpleRing = 512UL * 1024;
  const std::vector<Cpu> cpus = catalog.online_cpus();
  for (std::size_t bytes = kAmpleRing; bytes >= kernel.page_size(); bytes /= 2) {
    if (!rings_fit(kernel, cpus, bytes / kernel.page_size())) continue;
    const std::string ring = fmt::format("a ring buffer of {} KiB on each CPU", bytes / 1024);
    if (bytes == kAmpleRing) return Finding::available("enough for " + ring, bytes);
    return {.status = Finding::Status::kLimited,
            .detail = "only enough for " + ring + ", which may lose samples",
            .cure = explain_ring_refusal(kernel).cure(),
            .amount = bytes};
  }
  return finding_of(explain_ring_refusal(kernel));
}

Event user_timer(const EventCatalog& catalog) {
  return catalog.parse("cpu-clock:u").front().events.front();
}

Finding probe_timer(Kernel& kernel, const EventCatalog& catalog) {
  const auto delivers = delivers_samples(kernel, user_timer(catalog), 100 * kMicrosecond);
  if (!delivers) return {.detail = "not tried, for want of locked memory"};
  if (!*delivers) return Finding::missing("cpu-clock gave no samples");
  const auto rate =
      static_cast<std::uint64_t>(kernel_setting(kernel, "perf_event_max_sample_rate").value_or(0));
  Finding finding =
      Finding::available(fmt::format("up to {} samples a second", with_commas(rate)), rate);
  constexpr std::uint64_t kUsualRate = 4000;
  if (rate < kUsualRate) {
    finding.status = Finding::Status::kLimited;
    finding.cure =
        "The kernel lowers this limit when interrupts are slow. To raise it:\n"
        "  sudo sysctl kernel.perf_event_max_sample_rate=25000";
  }
  return finding;
}

Finding probe_inherited_reads(Kernel& kernel, const EventCatalog& catalog) {
  perf_event_attr attr = user_timer(catalog).attr;
  attr.sample_period = kMillisecond;
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ;
  attr.read_format = PERF_FORMAT_GROUP;
  attr.inherit = 1;
  if (probe_error(kernel, attr, {.tid = kThisThread}) == 0) {
    return Finding::available("new threads inherit a timer-led group");
  }
  return {.status = Finding::Status::kLimited,
          .detail = "refused, so each new thread gets its own group, a moment after it starts",
          .cure = "Linux 6.12 and later allow them."};
}

Finding probe_tracepoints(Kernel& kernel, const EventCatalog& catalog) {
  const Tracepoints tracefs(kernel);
  if (const auto obstacle = tracefs.obstacle()) return finding_of(*obstacle);
  const std::vector<std::string> all = tracefs.all();
  if (all.empty()) return Finding::missing("tracefs lists none");
  Finding finding = probe_access(kernel, catalog.parse(all.front()).front().events.front(),
                                 {.tid = kThisThread}, count_of(all.size(), "tracepoint"));
  if (finding.status == Finding::Status::kAvailable) finding.amount = all.size();
  return finding;
}

Finding probe_breakpoints(Kernel& kernel, const EventCatalog& catalog) {
  const Event event = catalog.parse("mem:0x10000/4:w:u").front().events.front();
  constexpr std::size_t kMostBreakpoints = 16;
  std::vector<OpenResult> held;
  while (held.size() < kMostBreakpoints) {
    OpenResult opened = kernel.open_event(event.attr, {.tid = kThisThread}, nullptr);
    if (!opened.handle) break;
    held.push_back(std::move(opened));
  }
  if (held.empty()) return probe_access(kernel, event, {.tid = kThisThread}, "available");
  return Finding::available(fmt::format("{} at once", held.size()), held.size());
}

Finding probe_vendor_names(Kernel& /*kernel*/, const EventCatalog& catalog) {
  VendorEvents vendor(catalog);
  const std::size_t count = vendor.all().size();
  const std::string names = count_of(count, "name");
  if (!vendor.cpu_name().empty())
    return Finding::available(fmt::format("{}, for {}", names, vendor.cpu_name()), count);
  if (count == 0)
    return Finding::missing("this CPU is not known", std::string(kWithoutVendorNames));
  // On a new Intel CPU these are only the few that all have.
  return {.status = Finding::Status::kLimited,
          .detail = "this CPU is not in pmuprof's tables; libpfm4 has " + names,
          .cure = std::string(kWithoutVendorNames),
          .amount = count};
}

Finding probe_any_counters(Kernel& kernel, const EventCatalog& catalog) {
  if (catalog.core_pmus().empty()) return finding_of(explain_missing_counters(kernel));
  return probe_counters(kernel, catalog);
}

enum class Needs : std::uint8_t { kNothing, kEvents, kCounters };

struct Check {
  std::string_view topic;
  std::string_view key;
  std::string_view title;
  Needs needs;
  Finding (*probe)(Kernel&, const EventCatalog&);
};

Finding probe_emulation(Kernel& kernel, const EventCatalog& /*catalog*/) {
  if (const std::optional<Error> obstacle = why_no_emulator(kernel)) return finding_of(*obstacle);
  return Finding::available("by " + find_emulator(kernel));
}

constexpr auto kChecks = std::to_array<Check>({
    {"Permissions", "user-code", "User code", Needs::kNothing, probe_user_code},
    {"Permissions", "kernel-code", "Kernel code", Needs::kEvents, probe_kernel_code},
    {"Permissions", "whole-cpus", "Whole CPUs", Needs::kEvents, probe_whole_cpus},
    {"Permissions", "kernel-symbols", "Kernel symbols", Needs::kNothing, probe_kernel_symbols},
    {"Permissions", "locked-memory", "Locked memory", Needs::kEvents, probe_locked_memory},
    {"Kernel", "timer", "Timer sampling", Needs::kEvents, probe_timer},
    {"Kernel", "inherited-reads", "Inherited group reads", Needs::kEvents, probe_inherited_reads},
    {"Kernel", "tracepoints", "Tracepoints", Needs::kEvents, probe_tracepoints},
    {"Hardware", "breakpoints", "Breakpoints", Needs::kEvents, probe_breakpoints},
    {"Hardware", "counters", "Counters", Needs::kEvents, probe_any_counters},
    {"Hardware", "interrupts", "Overflow interrupts", Needs::kCounters, probe_overflow_interrupts},
    {"Hardware", "vendor-events", "Vendor events", Needs::kCounters, probe_vendor_names},
    {"Hardware", "precise", "Precise sampling", Needs::kCounters, probe_precise_sampling},
    {"Hardware", "branch-stacks", "Branch stacks", Needs::kCounters, probe_branch_stacks},
    {"Hardware", "branch-trace", "Branch tracing", Needs::kCounters, probe_branch_trace},
    {"Hardware", "memory-sampling", "Memory sampling", Needs::kCounters, probe_memory_sampling},
    {"Software", "emulation", "Simulation, fast traces", Needs::kNothing, probe_emulation},
});

Finding run_check(const Check& check, Kernel& kernel, const EventCatalog& catalog, bool banned) {
  if (banned && check.needs != Needs::kNothing) return {.detail = "not tried, as no event opens"};
  if (check.needs == Needs::kCounters && catalog.core_pmus().empty()) {
    return Finding::missing("needs hardware counters");
  }
  try {
    return check.probe(kernel, catalog);
  } catch (const Error& error) {
    // One trial that goes wrong must not hide the others.
    return {.detail = error.what(), .cure = error.cure()};
  }
}

}  // namespace

Finding Finding::available(std::string detail, std::optional<std::uint64_t> amount) {
  return {.status = Status::kAvailable, .detail = std::move(detail), .amount = amount};
}

Finding Finding::missing(std::string detail, std::string cure) {
  return {.status = Status::kMissing, .detail = std::move(detail), .cure = std::move(cure)};
}

Capabilities probe_capabilities(Kernel& kernel) {
  const EventCatalog catalog(kernel);
  const std::string cpus = kernel.read_file("/proc/cpuinfo").value_or("");
  const std::string release = kernel.read_file("/proc/sys/kernel/osrelease").value_or("");
  Capabilities found{.kernel_release = std::string(trim(release)),
                     .architecture = kernel.architecture(),
                     .cpu_model = std::string(proc_field(cpus, "model name")),
                     .cpu_id = describe_host(kernel).cpu_id,
                     .cpu_count = catalog.online_cpus().size(),
                     .virtual_machine = is_virtual_machine(kernel)};
  const bool banned = explain_total_refusal(kernel).has_value();
  for (const Check& check : kChecks) {
    found.list.push_back({.key = std::string(check.key),
                          .topic = std::string(check.topic),
                          .title = std::string(check.title),
                          .finding = run_check(check, kernel, catalog, banned)});
  }
  return found;
}

}  // namespace pmuprof
