#pragma once

#include <cstdint>
#include <vector>

#include "core/hwtrace/branch_record.hpp"
#include "core/hwtrace/bts_streams.hpp"
#include "core/perfdata/read/reader.hpp"

namespace pmuprof {

/// The one way from samples and AUX bytes to branches, for our files and for perf's.
///
/// Each branch stack comes oldest first, between a start mark and an end mark.
class BranchDecoder {
 public:
  /// `info` and `sink` must outlive it.
  BranchDecoder(const RecordingInfo& info, BranchSink& sink);

  /// The file's own notes, or else what its events imply. The source is empty if nothing in it
  /// holds branches. Final once the records that precede the kernel's have been taken.
  [[nodiscard]] const TraceNotes& notes() const { return notes_; }

  /// Give it every item, in the reader's order.
  void take(const DecodedRecord& item);
  void finish() { bts_.finish(); }

 private:
  /// What an event's samples tell.
  enum class SampleKind : std::uint8_t { kNothing, kStack, kStep, kPair, kSource };

  [[nodiscard]] SampleKind sample_kind_of(const perf_event_attr& attr) const;
  void take_sample(SampleKind kind, const Sample& sample);
  void take_stack(const Sample& sample);
  void take_aux_info(Record record);
  void take_side_record(const DecodedRecord& item);
  void take_loss(const DecodedRecord& item);

  const RecordingInfo* info_;
  BranchSink* sink_;
  TraceNotes notes_;
  std::vector<SampleKind> sample_kinds_;  ///< By event.
  BtsStreams bts_;
  bool has_bts_bytes_ = false;
  bool met_loss_ = false;
};

}  // namespace pmuprof
