#pragma once

#include <cstdint>
#include <optional>

#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

/// Parses the samples of an event that has only fields at fixed places, and perhaps a call chain.
/// Most large recordings are of that kind, and this takes a third of the time of parse_sample().
class PlainSampleLayout {
 public:
  /// Nothing if the event has other fields.
  static std::optional<PlainSampleLayout> of(const perf_event_attr& attr) {
    PlainSampleLayout layout;
    std::uint64_t others = attr.sample_type & ~std::uint64_t{PERF_SAMPLE_CALLCHAIN};
    const auto place = [&](std::uint64_t field, std::uint8_t& offset) {
      if ((others & field) == 0) return;
      others &= ~field;
      offset = layout.end_;
      layout.end_ += sizeof(std::uint64_t);
    };
    place(PERF_SAMPLE_IDENTIFIER, layout.id_);
    place(PERF_SAMPLE_IP, layout.ip_);
    place(PERF_SAMPLE_TID, layout.thread_);
    place(PERF_SAMPLE_TIME, layout.time_);
    place(PERF_SAMPLE_ID, layout.id_);
    place(PERF_SAMPLE_CPU, layout.cpu_);
    place(PERF_SAMPLE_PERIOD, layout.period_);
    layout.has_chain_ = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    layout.fixed_period_ = attr.sample_period;
    if (others != 0 || layout.ip_ == 0 || layout.thread_ == 0 || layout.time_ == 0)
      return std::nullopt;
    return layout;
  }

  /// As parse_sample(), but it leaves alone the fields that no such event has.
  [[nodiscard, gnu::always_inline]] bool parse(Record record, Sample& sample) const {
    if (record.size() < end_) return false;
    const std::byte* const start = record.bytes().data();
    sample.misc = record.misc();
    sample.id = id_ != 0 ? load<EventId>(start + id_) : EventId{};
    sample.ip = load<Address>(start + ip_);
    sample.pid = load<Pid>(start + thread_);
    sample.tid = load<Tid>(start + thread_ + sizeof(Pid));
    sample.time = load<Nanos>(start + time_);
    sample.cpu =
        cpu_ != 0 ? Cpu{static_cast<std::int32_t>(load<std::uint64_t>(start + cpu_))} : kAnyCpu;
    sample.period = period_ != 0 ? load<std::uint64_t>(start + period_) : fixed_period_;
    Cursor rest(record.bytes().subspan(end_));
    sample.callchain = rest.array<std::uint64_t>(has_chain_ ? rest.u64() : 0);
    return rest.ok();
  }

 private:
  // In bytes from the start of the record; 0 for a field that it lacks.
  std::uint8_t id_ = 0;
  std::uint8_t ip_ = 0;
  std::uint8_t thread_ = 0;
  std::uint8_t time_ = 0;
  std::uint8_t cpu_ = 0;
  std::uint8_t period_ = 0;
  std::uint8_t end_ = sizeof(perf_event_header);
  bool has_chain_ = false;
  std::uint64_t fixed_period_ = 0;
};

}  // namespace pmuprof
