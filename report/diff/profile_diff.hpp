// Two profiles compared row by row.
#pragma once

#include <cstdint>
#include <vector>

#include "report/diff/change.hpp"
#include "report/diff/function_match.hpp"
#include "report/profile/query/view.hpp"

namespace pmuprof {

struct DiffRow {
  std::uint32_t function = 0;  ///< In ProfileDiff::match, if the rows are by symbol.
  std::vector<std::optional<std::string>> keys;  ///< By ProfileDiff::other_keys.
  WeightChange change;                           ///< Of its own weight.
};

enum class DiffBasis : std::uint8_t { kAuto, kAmount, kShare };

struct ProfileDiff {
  BothSides<View> views;
  FunctionMatch match;
  bool by_symbol = true;
  std::vector<SortKey> other_keys;  ///< A function has its binary with it.
  std::vector<DiffRow> rows;        ///< The significant first, and then the largest changes.
  WeightChange total;  ///< Of what the filters keep; without any, also what no sample covers.
  Warnings warnings;
  /// If so, all weights but these two totals are percentages of their recording.
  bool by_share = false;
  BothSides<double> totals{};

  [[nodiscard]] const MatchedFunction& function_of(const DiffRow& row) const {
    return match.functions[row.function];
  }
};

/// The profiles must outlive the result. Throws if they do not both have the weight,
/// or if the filter keeps nothing of either.
ProfileDiff diff_profiles(const Profile& before, const Profile& after, ViewOptions options,
                          DiffBasis basis = DiffBasis::kAuto);

/// A call path that either profile has.
struct DiffNode {
  std::uint32_t parent = 0;
  std::uint32_t function = 0;
  WeightChange change;  ///< With all that it calls.
  double width = 0;  ///< The sum, over the stacks through it, of the larger of their two weights.
};

/// Node 0 is the root, and a parent comes before its children.
std::vector<DiffNode> diff_stacks(const ProfileDiff& diff);

}  // namespace pmuprof
