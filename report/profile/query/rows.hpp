// Cells summed by sort key.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "report/profile/model/profile.hpp"
#include "report/profile/query/measure.hpp"
#include "report/resolve/filter.hpp"

namespace pmuprof {

enum class SortKey : std::uint8_t {
  kComm,
  kPid,
  kTid,
  kCpu,
  kDso,
  kSymbol,
  kSrcline,
  kState,
  kHost,
  kFile,
  kRank,
  kParent
};

std::string_view sort_key_name(SortKey key);
std::vector<std::string> sort_key_names();
/// "comm,dso,symbol". Throws UsageError.
std::vector<SortKey> parse_sort_keys(std::string_view text);
struct RowOptions;
/// The same, where `children` may be among them, or stand alone.
void apply_sort_keys(std::string_view text, RowOptions& options);

struct Row {
  /// One of the threads and one of the frames that have this row's keys.
  ThreadId thread{};
  FrameId frame{};
  LineId line = kNoLine;
  bool unattributed = false;        ///< It has no keys, and stands for what no sample covers.
  std::vector<EventTally> tallies;  ///< For each event, of the samples taken in it.
  EventTally self;                  ///< The same in the measure that was weighed by.
  double children = 0;        ///< The weight of the samples that have it anywhere on their stack.
  double largest_callee = 0;  ///< The part of that which goes to one function. Only if asked for.
  /// For a line, that of the samples in which it is the innermost of the program's own source.
  double with_libraries = 0;
  std::vector<CellId> cells;  ///< Those behind `tallies`.
  /// The other cells behind `children`, each with its stack as far as this row. Only if asked for.
  std::vector<std::pair<CellId, StackId>> calls;
};

struct RowOptions {
  std::vector<SortKey> keys = {SortKey::kComm, SortKey::kDso, SortKey::kSymbol};
  /// Whether to work out Row::children, which gives rows to callers with no samples of their own.
  bool children = true;
  bool lists_calls = false;
  bool finds_largest_callee = false;
  bool ranks_by_children = false;
};

/// The heaviest first.
std::vector<Row> sum_rows(const Profile& profile, const Selection& selection, const Measure& weight,
                          const RowOptions& options);

}  // namespace pmuprof
