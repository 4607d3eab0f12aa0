#include "report/diff/profile_diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/interner.hpp"
#include "report/diff/diff_notes.hpp"
#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

using SumsPair = BothSides<RunSums>;

/// From a run's weights to the unit of the comparison.
double factor_of(const ProfileDiff& diff, const Run& run) {
  if (!diff.by_share) return 1 / run.work.value_or(1);
  return run.weight.total() > 0 ? 100 / run.weight.total() : 1;
}

ChangeJudge judge_for(const ProfileDiff& diff, std::size_t comparisons) {
  const auto side_of = [&](const std::vector<Run>& runs) {
    ChangeJudge::Side side{.runs = runs.size(),
                           .repeats_samples = !runs.front().cache_model.empty()};
    EventTally sum;
    for (const Run& run : runs) sum += run.weight.attributed.scaled(factor_of(diff, run));
    side.whole = side.mean(sum);
    return side;
  };
  return {side_of(diff.runs->sides[0]), side_of(diff.runs->sides[1]), comparisons};
}

/// Adds the cells of one run after another to rows.
class DiffRowSummer {
 public:
  explicit DiffRowSummer(const ProfileDiff& diff) : diff_(&diff), runs_(diff.runs) {}

  void add_run(std::size_t side, const Run& run) {
    std::vector<EventTally> tallies;
    std::vector<const RunCell*> last_cell;
    std::map<std::pair<std::uint32_t, std::uint32_t>, double> errors;  // By row and function.
    for (const RunCell& cell : run.cells) {
      for (const std::uint32_t row : rows_of(cell)) {
        tallies.resize(keys_.values().size());
        last_cell.resize(tallies.size());
        // Once to each row, however often recursion has put it on the stack.
        if (std::exchange(last_cell[row], &cell) == &cell) continue;
        tallies[row] += cell.tally;
        if (cell.tally.standard_error > 0)
          errors[{row, function_at(cell.node)}] += cell.tally.standard_error;
      }
    }
    // Errors of attribution add up within a function, are independent between functions, and
    // cancel over all those of a thread.
    std::vector<double> variances(tallies.size());
    if (diff_->by_symbol || std::ranges::count(diff_->other_keys, SortKey::kDso) > 0 ||
        !run.exact_for_threads) {
      for (const auto& [key, error] : errors) variances[key.first] += squared(error);
    }
    sums_.resize(keys_.values().size());
    for (std::size_t row = 0; row < tallies.size(); ++row) {
      tallies[row].standard_error = std::sqrt(variances[row]);
      sums_[row].at(side).add_run(tallies[row].scaled(factor_of(*diff_, run)));
    }
  }

  [[nodiscard]] std::vector<DiffRow> judged_rows() const {
    const auto has_weight = [](const SumsPair& sums) {
      return sums[0].sum.weight > 0 || sums[1].sum.weight > 0;
    };
    const ChangeJudge judge =
        judge_for(*diff_, static_cast<std::size_t>(std::ranges::count_if(sums_, has_weight)));
    std::vector<DiffRow> rows;
    for (std::uint32_t i = 0; i < sums_.size(); ++i) {
      if (has_weight(sums_[i]))
        rows.push_back({keys_[i].first, keys_[i].second, judge.judge(sums_[i][0], sums_[i][1])});
    }
    std::ranges::stable_sort(rows, std::greater(), [](const DiffRow& row) {
      return std::pair(row.change.is_significant(), std::abs(row.change.delta()));
    });
    return rows;
  }

 private:
  [[nodiscard]] std::uint32_t function_at(std::uint32_t node) const {
    return diff_->match.of_function[runs_->nodes[node].function];
  }

  const std::vector<std::uint32_t>& rows_of(const RunCell& cell) {
    found_.clear();
    for (std::uint32_t at = cell.node; at != 0; at = runs_->nodes[at].parent) {
      const RunNode& node = runs_->nodes[at];
      if (node.is_named) {
        const auto [place, is_new] = places_.intern({cell.threads, node.function, node.line});
        if (is_new) {
          row_of_place_.push_back(
              keys_.number({diff_->by_symbol ? function_at(at) : 0, keys_at(cell, node)}));
        }
        found_.push_back(row_of_place_[place]);
      }
      if (!runs_->options.children) break;
    }
    return found_;
  }

  [[nodiscard]] KeyTexts keys_at(const RunCell& cell, const RunNode& node) const {
    const std::vector<SortKey>& all = runs_->options.view.rows.keys;
    KeyTexts texts;
    for (const SortKey key : diff_->other_keys) {
      const auto column = static_cast<std::size_t>(std::ranges::find(all, key) - all.begin());
      std::optional<std::string> text = runs_->thread_keys[cell.threads][column];
      const std::string& dso = runs_->functions[node.function].dso;
      if (key == SortKey::kDso && !dso.empty()) text = dso;
      if (key == SortKey::kSrcline) text = runs_->lines[node.line];
      const auto& renaming = diff_->renamings[texts.size()];
      if (renaming && text == renaming->front()) text = renaming->back();
      texts.push_back(std::move(text));
    }
    return texts;
  }

  const ProfileDiff* diff_;
  const RunSet* runs_;
  Interner<std::array<std::uint32_t, 3>, std::uint32_t> places_;
  std::vector<std::uint32_t> row_of_place_;
  Numbering<std::pair<std::uint32_t, KeyTexts>> keys_;
  std::vector<SumsPair> sums_;
  std::vector<std::uint32_t> found_;
};

/// Errors of attribution move weight between functions, so they cancel in a sum over all of them.
EventTally total_kept(const Run& run) {
  EventTally total{.weight = run.is_partial ? 0 : run.weight.unattributed};
  for (const RunCell& cell : run.cells) total += cell.tally;
  if (!run.is_partial) total.standard_error = 0;
  return total;
}

/// A misspelt name must not pass for "no change".
void refuse_empty_selection(const ProfileDiff& diff) {
  if (diff.any_run([](const Run& run) { return !run.cells.empty(); }) ||
      !diff.any_run(&Run::is_partial))
    return;
  throw Error("the filters match no sample in either recording, so there is nothing to compare",
              "`pmuprof report` shows the names that -S, -d and -c take.");
}

struct CallPath {
  std::uint32_t parent = 0;
  std::uint32_t function = 0;
};

/// Makes a node for each matched call path that has weight. Returns them by RunSet::nodes.
std::vector<std::uint32_t> match_call_paths(const ProfileDiff& diff, std::vector<CallPath>& nodes) {
  const std::vector<RunNode>& paths = diff.runs->nodes;
  std::vector<bool> used(paths.size());
  for (const std::vector<Run>& side : diff.runs->sides) {
    for (const Run& run : side) {
      for (const RunCell& cell : run.cells) {
        if (cell.tally.weight <= 0 && cell.tally.standard_error <= 0) continue;
        for (std::uint32_t at = cell.node; !used[at]; at = paths[at].parent) used[at] = true;
      }
    }
  }
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> edges;
  std::vector<std::uint32_t> matched(paths.size());
  for (std::size_t i = 1; i < paths.size(); ++i) {
    if (!used[i]) continue;
    const CallPath node{matched[paths[i].parent], diff.match.of_function[paths[i].function]};
    const auto [edge, is_new] = edges.intern({node.parent, node.function});
    if (is_new) nodes.push_back(node);
    matched[i] = edge + 1;
  }
  return matched;
}

std::vector<double> widths_of(const ProfileDiff& diff, std::span<const CallPath> paths,
                              std::span<const std::uint32_t> matched) {
  std::map<std::uint32_t, BothSides<double>> own;
  for (std::size_t side = 0; side < diff.runs->sides.size(); ++side) {
    const std::vector<Run>& runs = diff.runs->sides.at(side);
    for (const Run& run : runs) {
      const double factor = factor_of(diff, run) / static_cast<double>(runs.size());
      for (const RunCell& cell : run.cells)
        own[matched[cell.node]].at(side) += cell.tally.weight * factor;
    }
  }
  std::vector<double> widths(paths.size());
  for (const auto& [path, weights] : own) {
    if (path != 0) widths[path] = std::max(weights[0], weights[1]);
  }
  for (std::size_t i = paths.size() - 1; i > 0; --i) widths[paths[i].parent] += widths[i];
  return widths;
}

}  // namespace

ProfileDiff diff_runs(const RunSet& runs, DiffBasis basis) {
  ProfileDiff diff{.runs = &runs, .match = match_functions(runs)};
  refuse_empty_selection(diff);
  diff.other_keys = runs.options.view.rows.keys;
  diff.by_symbol = std::erase(diff.other_keys, SortKey::kSymbol) > 0;
  if (diff.by_symbol) std::erase(diff.other_keys, SortKey::kDso);
  for (const SortKey key : diff.other_keys) diff.renamings.push_back(find_renaming(runs, key));
  diff.per_work = diff.first_run().work.has_value();
  const bool must_share = basis == DiffBasis::kAuto && !diff.per_work &&
                          diff.any_run([](const Run& run) { return !run.covers_whole_command; });
  diff.by_share = basis == DiffBasis::kShare || must_share;

  DiffRowSummer summer(diff);
  SumsPair total;
  for (std::size_t side = 0; side < total.size(); ++side) {
    for (const Run& run : runs.sides.at(side)) {
      const double factor = factor_of(diff, run);
      summer.add_run(side, run);
      total.at(side).add_run(total_kept(run).scaled(factor));
      diff.wholes.at(side) +=
          run.weight.total() * factor / static_cast<double>(runs.sides.at(side).size());
    }
  }
  diff.rows = summer.judged_rows();
  const bool is_counted = !diff.any_run(
      [](const Run& run) { return run.is_partial || run.weight.evidence != Evidence::kSimulated; });
  const ChangeJudge judge = is_counted ? judge_for(diff, 1).without_sampling() : judge_for(diff, 1);
  diff.total = judge.judge(total[0], total[1]);
  diff.total_ratio = judge.bound_ratio(total[0], total[1]);
  diff.warnings = notes_on(runs);
  if (must_share) {
    warn(diff.warnings, WarningCode::kComparedByShare,
         "compared by share, since a recording did not run a command to its end, and its amounts "
         "follow its length; --by amount compares those");
  }
  return diff;
}

std::vector<DiffNode> diff_stacks(const ProfileDiff& diff, double least_share) {
  std::vector<CallPath> paths(1);
  std::vector<std::uint32_t> matched = match_call_paths(diff, paths);
  const std::vector<double> widths = widths_of(diff, paths, matched);
  std::vector<DiffNode> nodes{{.width = widths.front()}};
  // A path that is left out counts towards the last of its callers that is kept.
  std::vector<std::uint32_t> kept(paths.size());
  for (std::size_t i = 1; i < paths.size(); ++i) {
    kept[i] = kept[paths[i].parent];
    if (widths[i] < least_share * widths.front()) continue;
    nodes.push_back({.parent = kept[i], .function = paths[i].function, .width = widths[i]});
    kept[i] = static_cast<std::uint32_t>(nodes.size() - 1);
  }
  for (std::uint32_t& node : matched) node = kept[node];

  std::vector<SumsPair> sums(nodes.size());
  for (std::size_t side = 0; side < diff.runs->sides.size(); ++side) {
    for (const Run& run : diff.runs->sides.at(side)) {
      std::vector<EventTally> tallies(nodes.size());
      for (const RunCell& cell : run.cells)
        tallies[matched[cell.node]] += cell.tally.scaled(factor_of(diff, run));
      for (std::size_t i = nodes.size() - 1; i > 0; --i) {
        sums[i].at(side).add_run(tallies[i]);
        tallies[nodes[i].parent] += tallies[i];
      }
    }
  }
  const ChangeJudge judge = judge_for(diff, paths.size());
  for (std::size_t i = 1; i < nodes.size(); ++i)
    nodes[i].change = judge.judge(sums[i][0], sums[i][1]);
  nodes.front().change = diff.total;
  return nodes;
}

}  // namespace pmuprof
