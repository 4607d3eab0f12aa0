#include "core/plan/sample_fields.hpp"

#include <algorithm>
#include <ctime>

#include "arch/call_frames.hpp"
#include "core/perfdata/records/read_block.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kCommonFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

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

void ask_for_stack_copy(const RecordPlan& plan, Architecture architecture, perf_event_attr& attr) {
  attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = calling_convention(architecture)->sample_mask();
  attr.sample_stack_user = plan.stack_bytes;
}

void ask_for_branch_stack(Kernel& kernel, const RecordOptions& options, Event& event) {
  constexpr std::uint64_t kCallStack = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                       PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
  event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  event.attr.branch_sample_type =
      options.call_graph == CallGraph::kLbr ? kCallStack : options.branch_filter;
  if (const auto refusal = try_open(kernel, event, probe_scope(event))) throw Error(*refusal);
}

}  // namespace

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

void check_branch_stacks_are_taken(const RecordPlan& plan) {
  if (std::ranges::any_of(plan.info.events, [](const RecordedEvent& event) {
        return (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
      })) {
    return;
  }
  throw Error("only a hardware event that samples itself can take branch stacks",
              "Add one, such as -e cycles. `pmuprof doctor` says whether this CPU keeps them.");
}

}  // namespace pmuprof
