#include "core/hwtrace/branch_record.hpp"

#include <array>
#include <ctime>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

// The kernel assigns bits 0 to 2 and 12 to 15 of a header's misc, and perf ignores the others.
constexpr unsigned kStepTypeShift = 4;
constexpr unsigned kStepTypeMask = 0xf;

constexpr std::array<std::string_view, 11> kBranchTypeNames{
    "",        "conditional", "jump",      "indirect-jump",   "call", "indirect-call", "return",
    "syscall", "sysret",      "interrupt", "interrupt-return"};

std::uint16_t step_misc(unsigned type) {
  return static_cast<std::uint16_t>(PERF_RECORD_MISC_USER | type << kStepTypeShift);
}

unsigned type_in_step_misc(unsigned misc) { return (misc >> kStepTypeShift) & kStepTypeMask; }

}  // namespace

BranchType branch_type_of_flow(Flow flow) {
  switch (flow) {
    case Flow::kCall:
      return BranchType::kCall;
    case Flow::kIndirectCall:
      return BranchType::kIndirectCall;
    case Flow::kReturn:
      return BranchType::kReturn;
    case Flow::kJump:
      return BranchType::kJump;
    case Flow::kIndirectJump:
      return BranchType::kIndirectJump;
    case Flow::kConditional:
      return BranchType::kConditional;
    case Flow::kSystemCall:
      return BranchType::kSystemCall;
    case Flow::kTrap:
    case Flow::kNext:
      break;
  }
  return BranchType::kUnknown;
}

std::string_view branch_type_name(BranchType type) { return kBranchTypeNames.at(raw(type)); }

std::string_view gap_cause_name(GapCause cause) {
  constexpr std::array<std::string_view, 3> kNames{"lost", "truncated", "throttled"};
  return kNames.at(raw(cause));
}

RecordedEvent step_trace_event() {
  // Every branch at period 1 is what perf takes for a branch trace, and prints as "from => to".
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_HARDWARE;
  attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  attr.exclude_kernel = attr.exclude_hv = 1;
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
  attr.sample_id_all = attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return {.attr = attr, .ids = {EventId{1}}, .name = "branches:u"};
}

void encode_step(const Branch& branch, ByteBuffer& out) {
  RecordBuilder record(out, PERF_RECORD_SAMPLE, step_misc(raw(branch.type)));
  record.put(branch.from, branch.pid, branch.tid, branch.time, branch.to);
  record.finish();
}

void encode_step(const TraceMark& mark, ByteBuffer& out) {
  RecordBuilder record(out, PERF_RECORD_ITRACE_START, step_misc(raw(mark.type)));
  record.put(mark.pid, mark.tid, mark.from, mark.to, std::uint64_t{mark.signal});
  record.put(mark.pid, mark.tid, mark.time);
  record.finish();
}

BranchType step_branch_type(std::uint16_t misc) {
  const unsigned type = type_in_step_misc(misc);
  return type < kBranchTypeNames.size() ? static_cast<BranchType>(type) : BranchType::kUnknown;
}

std::optional<TraceMark> parse_step_mark(const perf_event_attr& attr, Record record) {
  const unsigned type = type_in_step_misc(record.misc());
  if (record.type() != PERF_RECORD_ITRACE_START || type < raw(MarkType::kStart) ||
      type > raw(MarkType::kSignalReturn)) {
    return std::nullopt;
  }
  Cursor in(record.body());
  TraceMark mark{.type = static_cast<MarkType>(type), .time = RecordLayout(attr).time(record)};
  mark.pid = in.read<Pid>();
  mark.tid = in.read<Tid>();
  mark.from = in.read<Address>();
  mark.to = in.read<Address>();
  mark.signal = in.u32();
  return in.ok() ? std::optional(mark) : std::nullopt;
}

}  // namespace pmuprof
