#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/stream/record_source.hpp"
#include "symbolize/unwind/sample_unwinder.hpp"

namespace pmuprof {

struct ChainShape {
  std::optional<std::uint64_t> most_frames;
  bool has_branch_history = false;  ///< The latest branches come before the callers.
};

/// Gives a sample the call chain that its other fields hold: perf's copies of stacks are unwound,
/// and LBR call stacks are read. A chain that was cut at a limit is marked as truncated.
class ChainCompleter : NonMovable {
 public:
  /// Both must outlive this.
  ChainCompleter(const RecordingInfo& info, ProcessTable& processes, const std::string& symfs,
                 ChainShape shape);

  /// Give it each record that the table has just applied.
  void on_record(Record record, Nanos time);
  /// The result lasts until the next call, and no longer than the item.
  const Sample& complete(const DecodedRecord& item);

  [[nodiscard]] Warnings warnings() const;

 private:
  const Sample& with_all_callers(const DecodedRecord& item);
  void read_lbr_stack();
  void add_branch_history();

  const RecordingInfo* info_;
  ChainShape shape_;
  std::optional<SampleUnwinder> unwinder_;
  Sample sample_;
  std::vector<std::uint64_t> chain_;
  std::vector<std::uint64_t> history_;
};

}  // namespace pmuprof
