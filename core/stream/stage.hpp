#pragma once

#include <vector>

#include "core/base/error.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

struct MmapRecord;
struct RecordPlan;

/// A step on the way from the rings to the file, by which higher layers work on a recording.
///
/// Records come in time order and before the running totals, so a dropped sample's amounts go to
/// the next one. Calls never overlap, and those of a running target are on the pipeline's thread.
class Stage : NonMovable {
 public:
  virtual ~Stage() = default;

  /// Comes first. The plan outlives all other calls.
  virtual void begin(const RecordPlan& /*plan*/) {}
  /// A map of user code, as soon as it is out of its ring. `on_record` gets it later, in its turn.
  virtual void on_early_mmap(const MmapRecord& /*map*/) {}
  /// Each record that is no sample, those made up for the kernel and for running processes too.
  virtual void on_record(Record /*record*/) {}
  /// Returns false to drop the sample, which no later stage then sees. Spans that it sets must last
  /// until its next call. `attr` is the kernel's; records appended to `out` precede the sample.
  virtual bool on_sample(const perf_event_attr& /*attr*/, Sample& /*sample*/, ByteBuffer& /*out*/) {
    return true;
  }
  /// Comes several times a second, samples or not. It may append records.
  virtual void on_batch_end(ByteBuffer& /*out*/) {}
  /// Comes last. It may append records, and the file keeps the warnings.
  virtual Warnings finish(ByteBuffer& /*out*/) { return {}; }
};

/// In the order in which they see a sample.
using Stages = std::vector<Stage*>;

}  // namespace pmuprof
