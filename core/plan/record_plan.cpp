#include "core/plan/record_plan.hpp"

#include <algorithm>
#include <bit>

#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/plan/file_events.hpp"
#include "core/plan/hardware_traces.hpp"
#include "core/plan/record_anchors.hpp"
#include "core/plan/sample_fields.hpp"
#include "core/plan/stack_copies.hpp"
#include "core/plan/wall_plan.hpp"
#include "core/probe/host.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/probe.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kDefaultRingBytes = std::uint64_t{1} << 20;

/// A followed thread's group is bound to no CPU, so only a counter keeps it to its type of core.
/// Without one it would sample the time on the other types a second time.
void tie_to_core_type(const Kernel& kernel, EventTrial& trial, PlannedGroup& group,
                      Warnings& warnings) {
  if (group.cpus.empty() || std::ranges::any_of(group.events, uses_core_counter)) return;
  for (const EventGroup& copy : EventCatalog(kernel).parse("cycles")) {
    if (copy.events.front().cpus != group.cpus) continue;
    Event cycles = trial.require(copy.events.front());
    warnings.push_back({WarningCode::kWeightAdded,
                        cycles.name + " is recorded too: before Linux 6.12, only a counter "
                                      "keeps a timer to one type of core"});
    group.events.push_back(std::move(cycles));
  }
}

/// What each CPU's ring will have, after the limit on locked memory.
std::size_t expected_ring_bytes(const Kernel& kernel, const RecordPlan& plan,
                                const Target& target) {
  const std::size_t wanted = plan.ring_pages * kernel.page_size();
  const auto limit = ring_memory_limit(kernel, EventCatalog(kernel).online_cpus().size());
  if (!limit) return wanted;
  const std::size_t parts = target.cpus().size() * (plan.follows_threads() ? 4 : 1);
  return std::min<std::size_t>(wanted, std::bit_floor(*limit / parts));
}

void add_fault_copies(std::size_t group, std::size_t ring_bytes, RecordPlan& plan) {
  const PlannedGroup model = plan.groups[group];
  std::vector<FaultCopy> copies =
      choose_fault_copies(model.events.front().attr, ring_bytes, plan.seed);
  // With SPE, records are on a clock that could not tell when the denser copies ran.
  if (plan.uses_spe() || plan.saves_descriptors) copies.resize(1);
  // The samples that are kept have many periods, and about this rate.
  perf_event_attr& recorded = plan.info.events[model.first_file_event].attr;
  recorded.freq = 1;
  recorded.sample_freq = model.kept_rate;
  for (FaultCopy& copy : copies) {
    copy.group = &copy == copies.data() ? group : plan.groups.size();
    if (copy.group != group) plan.groups.push_back(model);
    perf_event_attr& attr = plan.groups[copy.group].events.front().attr;
    attr.sample_period = copy.period;
    attr.sample_stack_user = copy.stack_bytes;
    if (copy.for_brief_threads()) attr.enable_on_exec = 0;
  }
  plan.faults.push_back(std::move(copies));
}

/// Each event takes a descriptor for each thread and CPU. If they would not suffice, this leaves
/// out our own helper events, and then the default ones from the last.
void fit_descriptor_limit(const Kernel& kernel, const Target& target, bool wall,
                          std::vector<SampledGroup>& groups, RecordPlan& plan) {
  const std::size_t helpers = wall ? 4 : 2;  // The tracker, the clock, and two for switches.
  constexpr std::size_t kMostFaultCopies = 4;
  constexpr std::uint64_t kForFiles = 64;
  const std::optional<std::uint64_t> limit = process_limit(kernel, "Max open files");
  const std::size_t places = target.scopes(Target::Spread::kEachCpu, {}).size();
  if (!limit || places == 0 || target.kind() == Target::Kind::kCommand) return;
  const std::uint64_t room = (*limit - std::min(*limit, kForFiles)) / places;
  std::size_t events = 0;
  std::size_t with_helpers = helpers;
  for (const SampledGroup& group : groups) {
    events += group.events.size();
    with_helpers += group.kept_rate > 0 ? kMostFaultCopies : group.events.size();
  }
  if (with_helpers <= room) return;
  plan.saves_descriptors = true;
  std::vector<std::string> left_out;
  for (; plan.has_default_events && events > room && groups.size() > 1; groups.pop_back()) {
    events -= groups.back().events.size();
    for (const Event& event : std::span(groups.back().events).subspan(groups.back().timers))
      left_out.push_back(event.name);
  }
  if (left_out.empty()) return;
  warn(plan.info.plan->warnings, WarningCode::kWeightsMissing,
       "the limit on open files left no room for {}; `ulimit -n {}` would", join(left_out, " or "),
       (with_helpers * places) + kForFiles);
}

CounterSpan counter_span(const RecordPlan& plan, const Target& target) {
  if (target.kind() == Target::Kind::kCpus) return CounterSpan::kCpu;
  const bool any_cpu = plan.follows_threads() && target.options().cpus.empty();
  return any_cpu ? CounterSpan::kThread : CounterSpan::kThreadOnCpu;
}

}  // namespace

bool RecordPlan::follows_threads() const {
  return std::ranges::any_of(groups,
                             [](const PlannedGroup& group) { return group.follows_threads; });
}

std::uint64_t RecordPlan::sampling_rate() const {
  const perf_event_attr& attr = info.events.front().attr;
  if (attr.freq) return attr.sample_freq;
  return is_clock(attr) && attr.sample_period > 0 ? kSecond / attr.sample_period : 0;
}

void copy_tracking(const perf_event_attr& tracker, perf_event_attr& attr) {
  attr.mmap = tracker.mmap;
  attr.mmap2 = tracker.mmap2;
  attr.build_id = tracker.build_id;
  attr.comm = tracker.comm;
  attr.comm_exec = tracker.comm_exec;
  attr.task = tracker.task;
  attr.mmap_data = tracker.mmap_data;
  attr.context_switch = tracker.context_switch;
}

RecordPlan empty_plan(const Kernel& kernel, const Target& target, const TraceSetup& trace) {
  RecordPlan plan{.info = {.host = describe_host(kernel), .clock = read_clock_reference(kernel)},
                  .max_branches = trace.max_branches.value_or(UINT64_MAX),
                  .max_bytes = trace.max_bytes.value_or(UINT64_MAX)};
  plan.info.plan = {.warnings = trace.fallbacks, .trace = trace.notes};
  if (target.kind() == Target::Kind::kCommand)
    plan.info.plan->command = target.options().command.words;
  return plan;
}

RecordPlan plan_recording(Kernel& kernel, const RecordOptions& options, const Target& target,
                          const TraceSetup& trace) {
  EventTrial trial(kernel, options.privilege);
  const KernelFeatures features = probe_features(trial);
  RecordPlan plan = empty_plan(kernel, target, trace);
  plan.tracker = make_tracker(target, features);
  plan.tracker.attr.context_switch = options.switch_events;
  plan.ring_pages = options.ring_pages.value_or(kDefaultRingBytes / kernel.page_size());
  plan.ring_pages_given = options.ring_pages.has_value();
  plan.seed = options.seed.value_or(0);
  plan.has_default_events = options.has_default_events();
  RecordingSettings& notes = *plan.info.plan;
  std::vector<SampledGroup> groups = choose_record_groups(kernel, options, trial, notes.warnings);
  fit_descriptor_limit(kernel, target, options.wall, groups, plan);
  if (options.call_graph == CallGraph::kDwarf)
    plan_stack_copies(kernel, options, target, groups, plan);

  for (SampledGroup& chosen : groups) {
    PlannedGroup group{std::move(chosen), plan.info.events.size()};
    reject_unread_traces(group);
    group.samples_bts = group.events.size() == 1 && is_served_by_bts(kernel, group.events.front());
    group.follows_threads = group.sample_read && target.inherits() && !features.inherited_reads;
    if (group.follows_threads) tie_to_core_type(kernel, trial, group, notes.warnings);
    for (Event& event : group.events) set_common_fields(event.attr, features);
    choose_sample_fields(kernel, options, plan, group);
    perf_event_attr& leader = group.events.front().attr;
    target.prepare_leader(leader);
    plan_aux_area(kernel, trace, target, group, plan);
    if (group.follows_threads) leader.inherit = 0;
    add_file_events(group, plan.info);
    plan.groups.push_back(std::move(group));
  }
  if (options.wants_branch_stacks()) check_branch_stacks_are_taken(plan);
  if (plan.groups.front().samples_bts && !plan.ring_pages_given) {
    plan.ring_pages = kBtsBufferBytes / kernel.page_size();
  }
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (plan.groups[group].kept_rate > 0)
      add_fault_copies(group, expected_ring_bytes(kernel, plan, target), plan);
  }
  plan_anchors(kernel, trial, target, plan);
  if (options.wall) plan_wall_time(kernel, options, target, trial, plan);
  plan.info.metrics = choose_metrics(plan.info);
  plan.tracker.attr.mmap_data = options.memory || options.data_addresses;
  // The tracker is not in the file; its records pass as the first event's.
  copy_tracking(plan.tracker.attr, plan.info.events.front().attr);
  if (plan.wall) plan.info.events.front().attr.context_switch = 0;

  const Warnings fallbacks = trial.warnings();
  notes.warnings.insert(notes.warnings.begin(), fallbacks.begin(), fallbacks.end());
  notes.counter_span = counter_span(plan, target);
  if (plan.uses_spe()) use_kernel_clock(plan);
  plan.info.tracing_data = collect_tracing_data(kernel, plan.info.events);
  return plan;
}

}  // namespace pmuprof
