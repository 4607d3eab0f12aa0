#include "tests/fake/open_rules.hpp"

#include <cerrno>
#include <ctime>

#include "tests/fake/memory_rules.hpp"
#include "tests/fake/pmu_schedule.hpp"

namespace pmuprof::test {
namespace {

bool attr_asks_for(const perf_event_attr& attr, std::uint64_t fields) {
  return (attr.sample_type & fields) == fields;
}

bool paranoid_forbids(const Machine& machine, int from_level) {
  return !machine.privileged && machine.paranoid >= from_level;
}

int check_attr_form(const KernelModel& kernel, const perf_event_attr& attr) {
  constexpr std::uint64_t kSampleBits = (std::uint64_t{PERF_SAMPLE_WEIGHT_STRUCT} << 1U) - 1;
  constexpr std::uint32_t kStackCopyLimit = 65535;
  const std::uint64_t format_bits =
      ((kernel.has_format_lost ? kFormatLost : std::uint64_t{PERF_FORMAT_GROUP}) << 1U) - 1;
  const bool malformed =
      attr.__reserved_1 != 0 || (attr.build_id != 0 && !kernel.has_build_id) ||
      (attr.sample_type & ~kSampleBits) != 0 || (attr.read_format & ~format_bits) != 0 ||
      attr_asks_for(attr, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT) ||
      (attr_asks_for(attr, PERF_SAMPLE_BRANCH_STACK) &&
       (attr.branch_sample_type & ~std::uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL}) == 0) ||
      (attr_asks_for(attr, PERF_SAMPLE_REGS_USER) && attr.sample_regs_user == 0) ||
      (attr_asks_for(attr, PERF_SAMPLE_REGS_INTR) && attr.sample_regs_intr == 0) ||
      (attr_asks_for(attr, PERF_SAMPLE_STACK_USER) &&
       (attr.sample_stack_user % 8 != 0 || attr.sample_stack_user >= kStackCopyLimit));
  return malformed ? EINVAL : 0;
}

int check_attr_rights(const Machine& machine, const perf_event_attr& attr) {
  const bool sees_kernel = attr.exclude_kernel == 0 || attr_asks_for(attr, PERF_SAMPLE_PHYS_ADDR);
  if (sees_kernel && paranoid_forbids(machine, 2)) return EACCES;
  if (attr_asks_for(attr, PERF_SAMPLE_BRANCH_STACK) && paranoid_forbids(machine, 2)) {
    // perf_copy_attr() gives a filter without levels the event's, the hypervisor's among them.
    const std::uint64_t levels = attr.branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;
    if (levels != PERF_SAMPLE_BRANCH_USER && (levels != 0 || attr.exclude_hv == 0)) return EACCES;
  }
  if (attr.namespaces != 0 && !machine.privileged) return EACCES;
  const bool too_much = attr.freq != 0 ? attr.sample_freq > machine.max_sample_rate
                                       : (attr.sample_period >> 63U) != 0;
  return too_much ? EINVAL : 0;
}

int check_target(const Machine& machine, const OpenRequest& request) {
  const EventScope& scope = request.scope;
  if (!scope.cgroup.empty() && scope.cpu == kAnyCpu) return EINVAL;
  if (request.open_descriptors >= machine.descriptor_limit) return EMFILE;
  if (scope.tid != kNoTid && request.task == nullptr) return ESRCH;
  const bool on_real_cpu = raw(scope.cpu) >= 0 && raw(scope.cpu) < machine.cpu_count;
  return on_real_cpu || (scope.cpu == kAnyCpu && request.task != nullptr) ? 0 : EINVAL;
}

int check_inheritance(const Machine& machine, const OpenRequest& request) {
  const perf_event_attr& attr = request.attr;
  if (request.leader != nullptr && request.leader->attr.inherit != attr.inherit) return EINVAL;
  if (attr.inherit == 0 || !attr_asks_for(attr, PERF_SAMPLE_READ)) return 0;
  return machine.kernel.inherits_sample_read && attr_asks_for(attr, PERF_SAMPLE_TID) ? 0 : EINVAL;
}

int check_before_pmu(const Machine& machine, const OpenRequest& request) {
  // The directory is opened before the system call is made.
  if (!request.scope.cgroup.empty() && !request.cgroup_exists) return ENOENT;
  if (machine.seccomp) return EPERM;
  if (paranoid_forbids(machine, 3)) return EACCES;
  if (const int error = check_attr_form(machine.kernel, request.attr)) return error;
  if (const int error = check_attr_rights(machine, request.attr)) return error;
  if (const int error = check_target(machine, request)) return error;
  return check_inheritance(machine, request);
}

/// The trial on an empty PMU, which knows nothing of the watchdog or of other groups.
bool fits_empty_pmu(const OpenEvent& leader, const CountSource& joining) {
  std::vector<std::string> events{joining.name};
  for (const OpenEvent* member : leader.members) {
    if (!member->on_hardware()) continue;
    if (member->source.pmu != joining.pmu) return false;
    if (member == &leader || member->attr.disabled == 0) events.push_back(member->source.name);
  }
  return CounterPool(*joining.pmu).take(events);
}

int check_group(const OpenRequest& request, const CountSource& source) {
  const OpenEvent& leader = *request.leader;
  const perf_event_attr& attr = request.attr;
  const bool mismatched =
      leader.leader != &leader || leader.scope.tid != request.scope.tid ||
      leader.scope.cpu != request.scope.cpu || leader.attr.use_clockid != attr.use_clockid ||
      (attr.use_clockid != 0 && leader.attr.clockid != attr.clockid) || attr.pinned != 0 ||
      attr.exclusive != 0 ||
      (source.kind == CountSource::Kind::kHardware && !fits_empty_pmu(leader, source));
  if (mismatched) return EINVAL;

  constexpr std::size_t kMostReadWords = 16 * 1024 / 8;
  const bool too_big =
      ReadBlock::words_needed(leader.attr.read_format, leader.members.size() + 1) > kMostReadWords;
  return too_big ? E2BIG : 0;
}

/// Intel's top-down shares only count, and only behind `slots`.
bool is_misplaced_share(const OpenRequest& request, const CountSource& source) {
  constexpr std::uint64_t kSlots = 0x400;
  const bool is_share = source.kind == CountSource::Kind::kHardware &&
                        source.pmu->events.contains("slots") &&
                        (request.attr.config & ~0x700ULL) == 0x8000;
  return is_share && (request.attr.sample_period != 0 || request.leader == nullptr ||
                      request.leader->attr.config != kSlots);
}

int check_after_pmu(const Machine& machine, const OpenRequest& request, const CountSource& source) {
  const perf_event_attr& attr = request.attr;
  if (is_misplaced_share(request, source)) return EINVAL;
  if (attr_asks_for(attr, PERF_SAMPLE_CALLCHAIN) && attr.sample_max_stack > kMaxStackDepth) {
    return EOVERFLOW;
  }
  if (attr.use_clockid != 0 && source.kind == CountSource::Kind::kHardware &&
      attr.clockid != CLOCK_MONOTONIC && attr.clockid != CLOCK_MONOTONIC_RAW) {
    return EINVAL;
  }
  if (request.task == nullptr) {
    if (paranoid_forbids(machine, 1)) return EACCES;
  } else if (const ProgramRun* run = request.task->run) {
    if (run->program.owned_by_another_user && !machine.privileged) return EACCES;
  }
  return request.leader != nullptr ? check_group(request, source) : 0;
}

}  // namespace

OpenVerdict judge_open(const Machine& machine, const OpenRequest& request) {
  if (const int error = check_before_pmu(machine, request)) return {.error = error};
  OpenVerdict verdict = find_count_source(machine, request.attr, request.scope.cpu);
  if (verdict.error == 0) verdict.error = check_memory_event(machine, request, verdict.source);
  if (verdict.error == 0) verdict.error = check_after_pmu(machine, request, verdict.source);
  return verdict;
}

}  // namespace pmuprof::test
