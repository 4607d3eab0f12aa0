#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <utility>

#include "core/hwtrace/spe_timeline.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/perfdata/records/time_conversion.hpp"

namespace pmuprof {

/// Turns the bytes of each of Arm SPE's buffers into accesses.
///
/// A record may lack a time or a thread, so it waits for the AUX record that announces it, which
/// has both.
class SpeStreams {
 public:
  /// `event` is the file's SPE event.
  SpeStreams(const RecordingInfo& info, std::size_t event, SpeTimeline& timeline);

  /// An AUXTRACE_INFO record, which may say what type each core is.
  void take_parameters(Record record);
  /// An AUXTRACE record and what follows it.
  void add_bytes(Record record, Bytes payload, const std::optional<TimeConversion>& clock);
  void announce(const AuxRecord& aux, const SampleId& id);
  /// Passes on whatever still waits.
  void finish();

  [[nodiscard]] Warnings warnings() const;

 private:
  struct Decoded {
    MemoryAccess access;
    std::uint64_t end = 0;  ///< In the buffer's stream.
  };

  struct Stream {
    std::deque<Decoded> waiting;
    std::uint64_t announced = 0;
    SampleId announcer;
  };

  void deliver(Stream& stream, std::uint64_t limit);

  SpeTimeline* timeline_;
  std::size_t event_;
  std::uint64_t period_;
  bool clock_applies_;  ///< perf's conversion is to the kernel's own clock, and to no other.
  std::uint64_t midr_;
  std::map<Cpu, std::uint64_t> midr_by_cpu_;
  /// A buffer has a CPU, or else a thread.
  std::map<std::pair<Cpu, Tid>, Stream> streams_;
  std::size_t waiting_ = 0;
  std::uint64_t damaged_ = 0;
  std::uint64_t truncations_ = 0;
  std::uint64_t collisions_ = 0;
};

}  // namespace pmuprof
