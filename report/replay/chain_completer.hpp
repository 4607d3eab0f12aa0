#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/stream/record_source.hpp"
#include "symbolize/unwind/sample_unwinder.hpp"

namespace pmuprof {

/// Gives a sample the call chain that its other fields hold: perf's copies of stacks are unwound,
/// and LBR call stacks are read. A chain that was cut at a limit is marked as truncated.
class ChainCompleter : NonMovable {
 public:
  /// Both must outlive this.
  ChainCompleter(const RecordingInfo& info, ProcessTable& processes, const std::string& symfs);

  /// Give it each record that the table has just applied.
  void on_record(Record record, Nanos time);
  /// The result lasts until the next call, and no longer than the item.
  const Sample& complete(const DecodedRecord& item);

  [[nodiscard]] Warnings warnings() const;

 private:
  void read_lbr_stack();

  const RecordingInfo* info_;
  std::optional<SampleUnwinder> unwinder_;
  Sample sample_;
  std::vector<std::uint64_t> chain_;
};

}  // namespace pmuprof
