#include "core/hwtrace/branch_decoder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

bool may_be_intel(const HostInfo& host) {
  return host.cpu_id.empty() ? host.architecture != "aarch64"
                             : host.cpu_id.starts_with("GenuineIntel");
}

bool counts_branches(const perf_event_attr& attr, const HostInfo& host) {
  constexpr std::uint64_t kIntelBranchesCode = 0xc4;
  if (attr.type == PERF_TYPE_RAW) return attr.config == kIntelBranchesCode && may_be_intel(host);
  // On a hybrid CPU the upper half names the PMU.
  return attr.type == PERF_TYPE_HARDWARE &&
         static_cast<std::uint32_t>(attr.config) == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
}

bool has_branch_stacks(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
}

TraceNotes stated_or_implied_notes(const RecordingInfo& info) {
  if (info.plan && !info.plan->trace.source.empty()) return info.plan->trace;
  if (std::ranges::any_of(info.events, has_branch_stacks, &RecordedEvent::attr)) {
    return {.source = trace_source::kLbr};
  }
  for (const RecordedEvent& event : info.events) {
    const perf_event_attr& attr = event.attr;
    if (!counts_branches(attr, info.host)) continue;
    const bool is_bts = attr.freq == 0 && attr.sample_period == 1 && attr.exclude_host == 0 &&
                        (attr.sample_type & PERF_SAMPLE_ADDR) != 0 && may_be_intel(info.host);
    return {.source = is_bts ? trace_source::kBts : trace_source::kBranches, .exact = is_bts};
  }
  return {};
}

/// Hardware pads a stack with empty entries, and some also logs the path that it guessed wrongly.
bool was_really_taken(const BranchEntry& entry) {
  constexpr std::uint64_t kWrongPath = 1;
  return (raw(entry.from) != 0 || raw(entry.to) != 0) && ((entry.flags >> 24U) & 3U) != kWrongPath;
}

BranchType type_in_stack_flags(std::uint64_t flags) {
  using enum BranchType;
  constexpr std::array<BranchType, 16> kByKernelType{
      kUnknown,      kConditional,     kJump,       kIndirectJump, kCall,
      kIndirectCall, kReturn,          kSystemCall, kSystemReturn, kCall,
      kReturn,       kInterruptReturn, kInterrupt,  kInterrupt};
  return kByKernelType.at((flags >> 20U) & 0xfU);
}

Prediction prediction_in_stack_flags(std::uint64_t flags) {
  if ((flags & 1U) != 0) return Prediction::kMispredicted;
  return (flags & 2U) != 0 ? Prediction::kPredicted : Prediction::kUnknown;
}

}  // namespace

BranchDecoder::BranchDecoder(const RecordingInfo& info, BranchSink& sink)
    : info_(&info), sink_(&sink), notes_(stated_or_implied_notes(info)), bts_(sink) {
  for (const RecordedEvent& event : info.events)
    sample_kinds_.push_back(sample_kind_of(event.attr));
}

BranchDecoder::SampleKind BranchDecoder::sample_kind_of(const perf_event_attr& attr) const {
  if (is_software_trace(notes_)) return SampleKind::kStep;
  if (notes_.source == trace_source::kLbr) {
    return has_branch_stacks(attr) ? SampleKind::kStack : SampleKind::kNothing;
  }
  // A trace of ours samples nothing else, and may call the counter by a PMU's own code.
  const bool is_ours = info_->plan && !info_->plan->trace.source.empty();
  if (!is_ours && !counts_branches(attr, info_->host)) return SampleKind::kNothing;
  return notes_.source == trace_source::kBts ? SampleKind::kPair : SampleKind::kSource;
}

void BranchDecoder::take(const DecodedRecord& item) {
  const Record record = item.record;
  if (record.is_sample()) {
    take_sample(sample_kinds_[item.event], item.sample);
  } else if (record.type() == user_record::kAuxtraceInfo) {
    take_aux_info(record);
  } else if (record.type() == user_record::kAuxtrace) {
    if (has_bts_bytes_) bts_.add_bytes(record, item.payload);
  } else if (record.type() == PERF_RECORD_LOST || record.type() == PERF_RECORD_LOST_SAMPLES) {
    take_loss(item);
  } else if (record.type() < user_record::kFirst) {
    take_side_record(item);
  }
}

void BranchDecoder::take_sample(SampleKind kind, const Sample& sample) {
  if (kind == SampleKind::kNothing) return;
  if (kind == SampleKind::kStack) return take_stack(sample);
  sink_->on_branch(
      {.from = sample.ip,
       .to = kind == SampleKind::kSource ? Address{} : sample.addr,
       .type = kind == SampleKind::kStep ? step_branch_type(sample.misc) : BranchType::kUnknown,
       .pid = sample.pid,
       .tid = sample.tid,
       .time = sample.time});
}

void BranchDecoder::take_stack(const Sample& sample) {
  TraceMark mark{.pid = sample.pid, .tid = sample.tid, .time = sample.time};
  bool started = false;
  for (auto entry = sample.branches.rbegin(); entry != sample.branches.rend(); ++entry) {
    if (!was_really_taken(*entry)) continue;
    if (!std::exchange(started, true)) {
      mark.to = entry->from;
      sink_->on_mark(mark);
    }
    sink_->on_branch({.from = entry->from,
                      .to = entry->to,
                      .type = type_in_stack_flags(entry->flags),
                      .prediction = prediction_in_stack_flags(entry->flags),
                      .pid = sample.pid,
                      .tid = sample.tid});
  }
  mark.type = MarkType::kEnd;
  mark.to = {};
  if (started) sink_->on_mark(mark);
}

void BranchDecoder::take_aux_info(Record record) {
  constexpr std::size_t kWordsBeforeSnapshotFlag = 5;
  Cursor in(record.body());
  if (in.u32() != raw(AuxFormat::Kind::kIntelBts)) return;
  in.skip(sizeof(std::uint32_t) + kWordsBeforeSnapshotFlag * sizeof(std::uint64_t));
  if (in.u64() != 0) {
    throw Error("the recording holds BTS snapshots, which overlap and cannot be counted",
                "Record it again without --snapshot.");
  }
  has_bts_bytes_ = true;
  if (notes_.source == trace_source::kBts) return;
  notes_ = {.source = trace_source::kBts, .exact = true};
  std::ranges::fill(sample_kinds_, SampleKind::kNothing);
}

void BranchDecoder::take_side_record(const DecodedRecord& item) {
  const perf_event_attr& attr = info_->events[item.event].attr;
  const Record record = item.record;
  const SampleId id = parse_sample_id(attr, record).value_or(SampleId{});
  if (record.type() == PERF_RECORD_THROTTLE && sample_kinds_[item.event] != SampleKind::kNothing) {
    sink_->on_gap({.cause = GapCause::kThrottled, .pid = id.pid, .tid = id.tid, .time = item.time});
  } else if (sample_kinds_[item.event] == SampleKind::kStep) {
    if (const auto mark = parse_step_mark(attr, record)) sink_->on_mark(*mark);
  } else if (has_bts_bytes_) {
    if (const auto aux = parse_aux(record)) bts_.announce(*aux, id);
    if (const auto start = parse_itrace_start(record)) bts_.note_thread(start->pid, start->tid);
  }
}

void BranchDecoder::take_loss(const DecodedRecord& item) {
  // perf ends a file with untimed records that count the losses over again.
  const auto samples = parse_lost_samples(item.record);
  if (samples && (samples->count == 0 || (item.time == 0 && met_loss_))) return;
  met_loss_ = true;
  sink_->on_gap({.cause = GapCause::kLost, .time = item.time});
}

}  // namespace pmuprof
