#include "core/plan/record_plan.hpp"

#include <algorithm>
#include <bit>
#include <ctime>

#include "arch/call_frames.hpp"
#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/perfdata/info/timer_ticks.hpp"
#include "core/perfdata/info/wall_time.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/read_block.hpp"
#include "core/plan/memory_groups.hpp"
#include "core/plan/record_anchors.hpp"
#include "core/probe/hardware_probes.hpp"
#include "core/probe/host.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kCommonFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
constexpr std::uint64_t kDefaultRingBytes = std::uint64_t{1} << 20;
/// BTS can write this much in some tens of milliseconds.
constexpr std::uint64_t kBtsBufferBytes = std::uint64_t{16} << 20;
/// Some 65,000 samples.
constexpr std::uint64_t kSpeBufferBytes = std::uint64_t{4} << 20;

/// What depends on the kernel's age.
struct KernelFeatures {
  bool lost_counts = false;      ///< Linux 6.0.
  bool build_ids = false;        ///< Linux 5.12.
  bool inherited_reads = false;  ///< Linux 6.12.
};

KernelFeatures probe_features(const EventTrial& trial) {
  Event lost = dummy_event();
  lost.attr.read_format = kFormatLost;
  Event build_id = dummy_event();
  build_id.attr.mmap2 = 1;
  build_id.attr.build_id = 1;
  Event inherited = dummy_event();
  inherited.attr.inherit = 1;
  inherited.attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
  return {trial.opens(lost), trial.opens(build_id), trial.opens(inherited)};
}

void set_common_fields(perf_event_attr& attr, const KernelFeatures& features) {
  attr.sample_type |= kCommonFields;
  attr.sample_id_all = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  attr.read_format = OpenGroup::kReadFormat | (features.lost_counts ? kFormatLost : 0);
}

void set_sample_fields(perf_event_attr& attr, const RecordOptions& options,
                       Architecture architecture) {
  // With a fixed period, this field makes perf_swevent_event() sample every occurrence.
  if (attr.freq || attr.type == PERF_TYPE_TRACEPOINT) attr.sample_type |= PERF_SAMPLE_PERIOD;
  if (attr.type == PERF_TYPE_TRACEPOINT) {
    attr.sample_type |= PERF_SAMPLE_RAW;
    if (!attr.freq && attr.sample_period > 1)
      attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_PERIOD};
  }
  if (options.data_addresses) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
  if (options.sample_weights) attr.sample_type |= PERF_SAMPLE_WEIGHT;
  if (options.call_graph != CallGraph::kNone) {
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (attr.sample_max_stack == 0) attr.sample_max_stack = options.most_frames;
    // New kernels take asking for their frames as watching them.
    attr.exclude_callchain_kernel = attr.exclude_kernel;
  } else if (const auto bit = instruction_pointer_bit(architecture); bit && !attr.exclude_kernel) {
    // Without a stack, this still tells which user function a kernel sample was working for.
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = std::uint64_t{1} << *bit;
  }
}

/// Each sample takes up the full size of its dump, so a CPU fills 128 MiB in a second at the
/// default rate. A ring should last an eighth of a second, as far as the memory for all of them
/// allows.
std::size_t ring_bytes_for_stacks(const RecordOptions& options, std::uint64_t rate,
                                  std::size_t cpus) {
  constexpr std::size_t kMiB = std::size_t{1} << 20;
  constexpr std::size_t kAllRings = 128 * kMiB;
  const std::size_t frequency = std::min(rate, kAllRings);
  const std::size_t wanted =
      std::bit_ceil(std::max(frequency * options.stack_bytes / 8, 16 * kMiB));
  return std::clamp(std::bit_floor(kAllRings / std::max<std::size_t>(cpus, 2)), 2 * kMiB, wanted);
}

/// How many samples a second a busy CPU takes.
std::uint64_t rate_on(Cpu cpu, const RecordOptions& options, std::span<const SampledGroup> groups) {
  std::uint64_t rate = options.frequency.value_or(RecordOptions::kDefaultFrequency);
  for (const SampledGroup& group : groups.subspan(1)) {
    const perf_event_attr& leader = group.events.front().attr;
    if (leader.freq && group.can_run_on(cpu)) rate += leader.sample_freq;
  }
  return rate;
}

void plan_stack_copies(const Kernel& kernel, const RecordOptions& options, const Target& target,
                       std::span<const SampledGroup> groups, RecordPlan& plan) {
  Warnings& warnings = plan.info.plan->warnings;
  if (calling_convention(architecture_named(kernel.architecture())) == nullptr) {
    warn(warnings, WarningCode::kFramePointersOnly,
         "only x86-64 and arm64 are unwound; stacks here follow frame pointers");
    return;
  }
  plan.stack_rate = std::max<std::uint64_t>(rate_on(target.cpus().front(), options, groups), 1);
  if (!plan.ring_pages_given) {
    plan.ring_pages =
        ring_bytes_for_stacks(options, plan.stack_rate, target.cpus().size()) / kernel.page_size();
  }
  plan.stack_bytes =
      stack_bytes_that_fit(options.stack_bytes, plan.ring_pages * kernel.page_size());
  if (plan.stack_bytes < options.stack_bytes) {
    warnings.push_back(
        {WarningCode::kStackCopyLowered, "copying only " + human_bytes(plan.stack_bytes) +
                                             " of each stack; use larger rings (-m)"});
  }
}

void ask_for_stack_copy(const RecordPlan& plan, Architecture architecture, perf_event_attr& attr) {
  attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = calling_convention(architecture)->sample_mask();
  attr.sample_stack_user = plan.stack_bytes;
}

void show_as_unwound(perf_event_attr& attr) {
  if ((attr.sample_type & PERF_SAMPLE_STACK_USER) == 0) return;
  attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
  attr.sample_regs_user = 0;
  attr.sample_stack_user = 0;
  if (attr.sample_max_stack == 0) attr.sample_max_stack = kMostUnwoundFrames;
}

void ask_for_branch_stack(Kernel& kernel, const RecordOptions& options, Event& event) {
  constexpr std::uint64_t kCallStack = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                       PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
  event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  event.attr.branch_sample_type =
      options.call_graph == CallGraph::kLbr ? kCallStack : options.branch_filter;
  if (const auto refusal = try_open(kernel, event, probe_scope(event))) throw Error(*refusal);
}

void check_branch_stacks_are_taken(const RecordPlan& plan) {
  if (std::ranges::any_of(plan.info.events, [](const RecordedEvent& event) {
        return (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
      })) {
    return;
  }
  throw Error("only a hardware event that samples itself can take branch stacks",
              "Add one, such as -e cycles. `pmuprof doctor` says whether this CPU keeps them.");
}

/// Without an AUX area these open, and then record nothing.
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

/// Intel's driver takes a sample of every branch for a request to use BTS.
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

/// Sets up the group that is about to join `plan`, if its leader writes to an AUX area.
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

/// The kernel tells how SPE's timestamps relate to its own clock, and to no other.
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

Event make_tracker(const Target& target, const KernelFeatures& features) {
  Event tracker = dummy_event();
  set_common_fields(tracker.attr, features);
  target.prepare_tracker(tracker.attr);
  tracker.attr.mmap = 1;
  tracker.attr.mmap2 = 1;
  tracker.attr.build_id = features.build_ids;
  tracker.attr.comm = 1;
  tracker.attr.comm_exec = 1;
  tracker.attr.task = 1;
  return tracker;
}

Nanos timer_period(const perf_event_attr& clock) {
  return clock.freq ? kSecond / clock.sample_freq : clock.sample_period;
}

/// Values become one running total for each id, so the file must not say that threads inherit.
RecordedEvent as_recorded(const PlannedGroup& group, std::size_t member) {
  const Event& event = group.events[member];
  RecordedEvent recorded{.attr = event.attr,
                         .ids = {file_event_id(group.file_event(member))},
                         .name = event.name,
                         .leader = group.first_file_event,
                         .unit = event.unit,
                         .scale = event.scale};
  recorded.attr.sample_type |= PERF_SAMPLE_PERIOD;
  recorded.attr.read_format = PERF_FORMAT_ID;
  if (group.sample_read) {
    const perf_event_attr& leader = group.events.front().attr;
    recorded.attr.sample_type = leader.sample_type | PERF_SAMPLE_PERIOD;
    recorded.attr.sample_regs_user = leader.sample_regs_user;
    recorded.attr.branch_sample_type = leader.branch_sample_type;
    recorded.attr.read_format |= PERF_FORMAT_GROUP;
    recorded.attr.inherit = 0;
  } else if (event.attr.sample_period == 0) {
    // perf prints a field only if every event has it, even a leader that never samples.
    recorded.attr.sample_type |= group.events.back().attr.sample_type & kAccessFields;
  }
  show_as_unwound(recorded.attr);
  return recorded;
}

void add_file_events(const PlannedGroup& group, RecordingInfo& info) {
  for (std::size_t member = 0; member < group.events.size(); ++member) {
    const perf_event_attr& attr = group.events[member].attr;
    if (group.file_event(member) == info.events.size()) {
      info.events.push_back(as_recorded(group, member));
      info.plan->timer_periods.emplace_back();
    }
    if (!is_clock(attr) || attr.sample_period == 0) continue;
    std::vector<Nanos>& periods = info.plan->timer_periods.back();
    periods.push_back(timer_period(attr));
    if (periods.size() > 1) info.events.back().attr.sample_period = period_of_tick(periods, 0);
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

/// A timer that reads a group ticks too seldom for brief threads, and stops with its counters. So
/// it stands for time only if there is no other.
std::vector<Metric> choose_metrics(const RecordingInfo& info) {
  std::vector<Metric> metrics = derive_metrics(info, event_roles(info));
  const auto reads_group = [&](std::size_t event) {
    return (info.events[event].attr.sample_type & PERF_SAMPLE_READ) != 0;
  };
  for (Metric& metric : metrics) {
    if (metric.is_time && !std::ranges::all_of(metric.events, reads_group))
      std::erase_if(metric.events, reads_group);
  }
  return metrics;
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

void choose_sample_fields(Kernel& kernel, const RecordOptions& options, const RecordPlan& plan,
                          PlannedGroup& group) {
  const Architecture architecture = architecture_named(kernel.architecture());
  for (const auto& filter : group.access_filters) {
    group.events[filter.first].attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT;
  }
  for (Event& event : group.events) {
    if (event.attr.sample_period == 0) continue;
    set_sample_fields(event.attr, options, architecture);
    if (plan.stack_bytes > 0) ask_for_stack_copy(plan, architecture, event.attr);
    if (group.sample_read) event.attr.sample_type |= PERF_SAMPLE_READ;
    if (group.samples_bts) event.attr.sample_type |= PERF_SAMPLE_ADDR;
    if (options.wants_branch_stacks() && uses_core_counter(event)) {
      ask_for_branch_stack(kernel, options, event);
    }
  }
}

/// Adds the events that the file gets, and the samples of context switches that help to make them.
void plan_wall_time(Kernel& kernel, const RecordOptions& options, const Target& target,
                    EventTrial& trial, RecordPlan& plan) {
  if (plan.aux)
    throw UsageError("--wall cannot be combined with a hardware trace", "Make two recordings.");
  std::vector<RecordedEvent>& events = plan.info.events;
  const auto timer = std::ranges::find_if(events, [](const RecordedEvent& event) {
    return is_clock(event.attr) && event.attr.sample_period != 0;
  });
  WallPlan& wall =
      plan.wall.emplace(WallPlan{.first_file_event = events.size(),
                                 .timer = static_cast<std::size_t>(timer - events.begin()),
                                 .stack_bytes = options.stack_bytes});
  for (const ThreadState state :
       {ThreadState::kRunning, ThreadState::kRunnable, ThreadState::kBlocked}) {
    RecordedEvent event = wall_event(state);
    set_common_fields(event.attr, {});
    event.attr.read_format = PERF_FORMAT_ID;
    event.attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT;
    event.attr.sample_max_stack = kMostUnwoundFrames;
    event.ids = {file_event_id(event.leader = events.size())};
    events.push_back(std::move(event));
    plan.info.plan->timer_periods.emplace_back();
  }
  if (plan.saves_descriptors) {
    plan.tracker.attr.context_switch = 1;
    return;
  }
  const KernelFeatures features{.lost_counts = (plan.tracker.attr.read_format & kFormatLost) != 0};
  Event reporter = dummy_event();
  set_common_fields(reporter.attr, features);
  reporter.attr.context_switch = 1;
  target.prepare_leader(reporter.attr);
  wall.report_group = plan.groups.size();
  plan.groups.push_back({{.events = {std::move(reporter)}}, wall.first_file_event});
  plan.groups.back().is_in_file = false;

  auto [switches, refusal, forbidden] =
      trial.admit(EventCatalog(kernel).parse("context-switches").front().events.front());
  if (refusal) return;
  PlannedGroup group{{.events = {std::move(switches)}}, wall.first_file_event};
  perf_event_attr& attr = group.events.front().attr;
  attr.sample_period = 1;
  set_common_fields(attr, features);
  choose_sample_fields(kernel, {.call_graph = options.call_graph}, plan, group);
  target.prepare_leader(attr);
  group.is_in_file = false;
  wall.switch_group = plan.groups.size();
  plan.groups.push_back(std::move(group));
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

std::uint32_t stack_bytes_that_fit(std::uint32_t wanted, std::size_t ring_bytes) {
  constexpr std::size_t kFewestCopies = 8;
  return static_cast<std::uint32_t>(std::min<std::size_t>(wanted, ring_bytes / kFewestCopies));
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
