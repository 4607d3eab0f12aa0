#pragma once

#include <optional>

#include "core/base/error.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

struct RecordPlan;

/// A step between a LiveSource and its RecordSink, by which higher layers work on a recording.
///
/// Records come in time order and before the running totals, so a dropped sample's amounts go to
/// the next one. Calls never overlap, but the source chooses their thread.
class Stage : NonMovable {
 public:
  virtual ~Stage() = default;

  /// Comes first. The plan outlives all other calls.
  virtual void begin(const RecordPlan& /*plan*/) {}
  /// A new map of user code, as soon as the source has it. `on_record` gets it again, in order.
  virtual void on_early_mmap(const MmapRecord& /*map*/) {}
  /// Comes just before `on_record` gets a map of user code. What it returns is recorded right after
  /// that map, and so replaces it. Its path must last until the next call.
  virtual std::optional<MmapRecord> correct_map(const MmapRecord& /*map*/) { return std::nullopt; }
  /// Each record that is no sample, those synthesized for the kernel and for running processes too.
  virtual void on_record(Record /*record*/) {}
  /// Returns false to drop the sample, which no later stage then sees. Spans that it sets must last
  /// until its next call. `attr` is the kernel's; records appended to `out` precede the sample.
  virtual bool on_sample(const perf_event_attr& /*attr*/, Sample& /*sample*/, ByteBuffer& /*out*/) {
    return true;
  }
  /// Comes several times a second, samples or not. It may append records.
  virtual void on_batch_end(ByteBuffer& /*out*/) {}
  /// Later samples may go to another file, which has none of the records appended so far.
  virtual void on_cut(ByteBuffer& /*out*/) {}
  /// Comes last. It may append records, and the file keeps the warnings.
  virtual Warnings finish(ByteBuffer& /*out*/) { return {}; }
};

}  // namespace pmuprof
