#pragma once

#include "core/capture/batch.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

/// How long the rings may be left alone. The kernel wakes us only once a ring has filled some way,
/// but a short program's file has to be opened before it is deleted. So for as long as programs
/// keep starting we look more often, and a steady one pays nothing for that.
class DrainPace {
 public:
  explicit DrainPace(Nanos start) : last_map_(start), now_(start) {}

  void note(const Batch& batch) {
    now_ = batch.started_at;
    batch.visit_records([this](Record record) {
      if (record.type() == PERF_RECORD_MMAP2) last_map_ = now_;
    });
  }

  [[nodiscard]] Nanos interval() const { return now_ < last_map_ + kSecond ? kFast : kSlow; }

 private:
  static constexpr Nanos kFast = 10 * kMillisecond;
  /// With the rewriter's allowance for late records, this bounds what a SIGKILL can lose.
  static constexpr Nanos kSlow = 100 * kMillisecond;

  Nanos last_map_;
  Nanos now_;
};

}  // namespace pmuprof
