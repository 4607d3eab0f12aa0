#include "core/hwtrace/spe_streams.hpp"

#include "arch/arm64/spe.hpp"
#include "core/base/text.hpp"
#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

/// Reached only if AUX records are missing or far behind, and then accesses stop waiting for them.
constexpr std::size_t kMostUnannounced = std::size_t{1} << 19U;

bool is_spe_access(const SpeRecord& record) {
  return record.pc &&
         (record.operation == SpeOperation::kLoad || record.operation == SpeOperation::kStore);
}

MemoryAccess access_of_spe(const SpeRecord& record, bool neoverse_sources) {
  MemoryAccess access{.instruction = Address{record.pc.value_or(0)},
                      .latency = record.total_latency.value_or(0),
                      .outcome = outcome_of(record, neoverse_sources)};
  if (record.in_kernel) access.cpu_mode = PERF_RECORD_MISC_KERNEL;
  if (record.data_address) access.data = Address{*record.data_address};
  if (record.context) access.tid = Tid{static_cast<std::int32_t>(*record.context)};
  return access;
}

}  // namespace

SpeStreams::SpeStreams(const RecordingInfo& info, std::size_t event, SpeTimeline& timeline)
    : timeline_(&timeline),
      event_(event),
      period_(info.events[event].attr.sample_period),
      clock_applies_(info.events[event].attr.use_clockid == 0),
      midr_(parse_unsigned(info.host.cpu_id).value_or(0)) {}

void SpeStreams::take_parameters(Record record) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  Cursor in(record.body());
  in.skip(kWord);
  // The first form has only a PMU type and a flag; the second goes on to list the cores.
  if (in.u64() != 2) return;
  const std::uint64_t header_words = in.u64();
  if (header_words < 2 || header_words > record.size()) return;
  in.skip((header_words - 2) * kWord);
  while (in.ok()) {
    in.skip(kWord);
    const auto cpu = static_cast<Cpu>(in.u64());
    const std::uint64_t words = in.u64();
    const std::uint64_t midr = in.u64();
    if (!in.ok() || words == 0 || words > record.size()) return;
    midr_by_cpu_[cpu] = midr;
    in.skip((words - 1) * kWord);
  }
}

void SpeStreams::add_bytes(Record record, Bytes payload,
                           const std::optional<TimeConversion>& clock) {
  const std::optional<AuxOrigin> origin = parse_aux_origin(record);
  if (!origin) return;
  const auto [offset, time, buffer, tid, cpu] = *origin;
  Stream& stream = streams_[{cpu, cpu == kAnyCpu ? tid : kNoTid}];
  const auto core = midr_by_cpu_.find(cpu);
  const bool neoverse = has_neoverse_sources(core != midr_by_cpu_.end() ? core->second : midr_);
  SpeReader reader(payload);
  while (const std::optional<SpeRecord> spe = reader.next()) {
    if (!is_spe_access(*spe)) continue;
    MemoryAccess access = access_of_spe(*spe, neoverse);
    access.event = event_;
    access.period = period_;
    access.cpu = cpu;
    if (cpu == kAnyCpu && access.tid == kNoTid) access.tid = tid;
    if (spe->timestamp && clock && clock_applies_) access.time = clock->time_of(*spe->timestamp);
    stream.waiting.push_back({access, offset + reader.position()});
    deliver(stream, ++waiting_ > kMostUnannounced ? UINT64_MAX : stream.announced);
  }
  damaged_ += reader.damaged();
}

void SpeStreams::announce(const AuxRecord& aux, const SampleId& id) {
  if ((aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) != 0) ++truncations_;
  if ((aux.flags & PERF_AUX_FLAG_COLLISION) != 0) ++collisions_;
  const bool by_thread = id.cpu == kAnyCpu || streams_.contains({kAnyCpu, id.tid});
  Stream& stream = streams_[by_thread ? std::pair(kAnyCpu, id.tid) : std::pair(id.cpu, kNoTid)];
  stream.announced = aux.offset + aux.size;
  stream.announcer = id;
  deliver(stream, stream.announced);
}

void SpeStreams::finish() {
  for (auto& [buffer, stream] : streams_) deliver(stream, UINT64_MAX);
}

void SpeStreams::deliver(Stream& stream, std::uint64_t limit) {
  while (!stream.waiting.empty() && stream.waiting.front().end <= limit) {
    MemoryAccess& access = stream.waiting.front().access;
    ThreadEvidence evidence = ThreadEvidence::kStated;
    if (access.tid == kNoTid) {
      evidence = access.time != 0 ? ThreadEvidence::kSwitches : ThreadEvidence::kGuessed;
      access.tid = stream.announcer.tid;
    }
    if (access.time == 0) access.time = stream.announcer.time;
    timeline_->add_access(access, evidence);
    stream.waiting.pop_front();
    --waiting_;
  }
}

Warnings SpeStreams::warnings() const {
  Warnings warnings;
  if (damaged_ != 0) {
    warnings.push_back(
        {WarningCode::kSpeDamaged, count_of(damaged_, "SPE record") + " skipped as damaged"});
  }
  if (truncations_ != 0) {
    warnings.push_back(
        {WarningCode::kAuxTruncated, "SPE's buffer filled " + count_of(truncations_, "time") +
                                         ", so accesses are missing; use a longer period (-c)"});
  }
  if (collisions_ != 0) {
    warn(warnings, WarningCode::kSpeCollisions,
         "SPE dropped samples while it followed slow accesses, so what comes after those is "
         "under-counted; use a longer period (-c)");
  }
  return warnings;
}

}  // namespace pmuprof
