// Recordings whose right report is known, because the test decides every sample.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "tests/support/paths.hpp"

namespace pmuprof::test {

/// Its code lies in three libraries that exist nowhere, so reports tell it apart by `dso`.
class MadeRecording {
 public:
  static constexpr std::uint64_t kInA = 0x10100;  ///< In a.so.
  static constexpr std::uint64_t kInB = 0x20100;  ///< In b.so, which starts at kStartOfB.
  static constexpr std::uint64_t kInC = 0x30100;  ///< In c.so.
  static constexpr std::uint64_t kStartOfB = 0x20000;
  static constexpr std::uint64_t kInKernel = 0xffffffff81000100;
  static constexpr Pid kPid{100};

  struct Tick {
    std::size_t event = 0;
    std::uint64_t ip = kInA;
    /// A period, or for a group how far each of its counters moved.
    std::vector<std::uint64_t> amounts;
    std::vector<std::uint64_t> chain;
    std::optional<std::uint64_t> user_ip;
    Tid tid{100};
    Cpu cpu{0};
  };

  /// Several names make a group that its first reads. Clocks tick once a millisecond.
  /// `more_fields` are PERF_SAMPLE_* bits.
  MadeRecording(std::initializer_list<std::vector<std::string>> groups,
                std::uint64_t more_fields = 0);

  /// Each sample comes a millisecond after the last, from 1.001 s on.
  void add(const Tick& tick, int times = 1);
  void name_thread(Tid tid, std::string_view name);
  void lose(std::uint64_t records);

  /// To change before it is written.
  RecordingInfo& info() { return info_; }

  /// Returns the file's path.
  std::string write(const RecordingTotals& totals = {});

 private:
  [[nodiscard]] SampleId trailer() const;

  ScratchDir dir_;
  RecordingInfo info_;
  ByteBuffer records_;
  std::vector<std::uint64_t> counters_;
  Nanos now_ = kSecond;
};

}  // namespace pmuprof::test
