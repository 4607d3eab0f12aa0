// Two sides of recordings compared row by row.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "report/diff/change.hpp"
#include "report/diff/function_match.hpp"
#include "report/diff/runs.hpp"

namespace pmuprof {

struct DiffRow {
  std::uint32_t function = 0;  ///< In ProfileDiff::match, if the rows are by symbol.
  KeyTexts keys;               ///< By ProfileDiff::other_keys. What was renamed has its new name.
  WeightChange change;
};

enum class DiffBasis : std::uint8_t { kAuto, kAmount, kShare };

struct ProfileDiff {
  const RunSet* runs = nullptr;
  FunctionMatch match;
  bool by_symbol = true;
  std::vector<SortKey> other_keys;  ///< A function has its binary with it.
  std::vector<std::optional<BothSides<std::string>>> renamings;  ///< For each of `other_keys`.
  std::vector<DiffRow> rows;  ///< The significant first, and then the largest changes.
  WeightChange total;  ///< Of what the filters keep; without any, also what no sample covers.
  RatioBounds total_ratio;
  Warnings warnings;
  bool by_share = false;       ///< If so, all weights are percentages of their recording.
  bool per_work = false;       ///< If so, all weights are for a unit of work.
  BothSides<double> wholes{};  ///< A recording's mean weight without filters, in the same unit.

  [[nodiscard]] const MatchedFunction& function_of(const DiffRow& row) const {
    return match.functions[row.function];
  }
  /// In `match`, for one of RunSet::steps.
  [[nodiscard]] std::uint32_t function_at(std::uint32_t step) const {
    return match.of_function[runs->steps[step].function];
  }
  /// From a run's weights to the unit of the comparison.
  [[nodiscard]] double factor_of(const Run& run) const;
  [[nodiscard]] ChangeJudge judge_for(std::size_t comparisons) const;
  [[nodiscard]] const Run& first_run() const { return runs->sides[0].front(); }
  [[nodiscard]] bool has_several_runs() const {
    return runs->sides[0].size() > 1 || runs->sides[1].size() > 1;
  }
  /// Whether this holds for a run of either side.
  template <typename Test>
  [[nodiscard]] bool any_run(Test test) const {
    return std::ranges::any_of(runs->sides[0], test) || std::ranges::any_of(runs->sides[1], test);
  }
};

/// `runs` must outlive the result. Throws if the filter keeps nothing of any.
ProfileDiff diff_runs(const RunSet& runs, DiffBasis basis);

}  // namespace pmuprof
