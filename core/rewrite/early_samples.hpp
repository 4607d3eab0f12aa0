#pragma once

#include "core/base/bytes.hpp"
#include "core/perfdata/records/sample_id.hpp"
#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// In a default recording, holds back the samples that come before the timer's first tick.
///
/// Tools that read `perf script`, such as stackcollapse-perf.pl, keep only the event of the first
/// sample. That would be a page fault in the dynamic loader, and their graph would not be of time.
class EarlySamples {
 public:
  explicit EarlySamples(const RecordPlan& plan);

  /// Where to write a sample of this event of the file.
  ByteBuffer& place_for(std::size_t event, ByteBuffer& out) {
    return is_waiting_ && event != 0 ? held_ : out;
  }
  /// Appends what is held, as taken at `time`, and holds no more.
  void release(Nanos time, ByteBuffer& out);
  /// Whether what is held cannot wait until after this record.
  [[nodiscard]] bool must_precede(Record next, Nanos time) const;

 private:
  RecordLayout layout_;
  bool is_waiting_;
  ByteBuffer held_;
};

}  // namespace pmuprof
