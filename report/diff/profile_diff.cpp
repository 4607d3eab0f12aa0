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
          errors[{row, diff_->function_at(runs_->paths[cell.path].front())}] +=
              cell.tally.standard_error;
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
      sums_[row].at(side).add_run(tallies[row].scaled(diff_->factor_of(run)));
    }
  }

  [[nodiscard]] std::vector<DiffRow> judged_rows() const {
    const auto has_weight = [](const SumsPair& sums) {
      return sums[0].sum.weight > 0 || sums[1].sum.weight > 0;
    };
    const ChangeJudge judge =
        diff_->judge_for(static_cast<std::size_t>(std::ranges::count_if(sums_, has_weight)));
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
  const std::vector<std::uint32_t>& rows_of(const RunCell& cell) {
    found_.clear();
    for (const std::uint32_t at : runs_->paths[cell.path]) {
      if (const RunStep& step = runs_->steps[at]; step.is_named != 0) {
        const auto [place, is_new] = places_.intern({cell.threads, step.function, step.line});
        if (is_new) {
          row_of_place_.push_back(
              keys_.number({diff_->by_symbol ? diff_->function_at(at) : 0, keys_at(cell, step)}));
        }
        found_.push_back(row_of_place_[place]);
      }
      if (!runs_->options.children) break;
    }
    return found_;
  }

  [[nodiscard]] KeyTexts keys_at(const RunCell& cell, const RunStep& step) const {
    const std::vector<SortKey>& all = runs_->options.view.rows.keys;
    KeyTexts texts;
    for (const SortKey key : diff_->other_keys) {
      const auto column = static_cast<std::size_t>(std::ranges::find(all, key) - all.begin());
      std::optional<std::string> text = runs_->thread_keys[cell.threads][column];
      const std::string& dso = runs_->functions[step.function].dso;
      if (key == SortKey::kDso && !dso.empty()) text = dso;
      if (key == SortKey::kSrcline) text = runs_->lines[step.line];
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

}  // namespace

double ProfileDiff::factor_of(const Run& run) const {
  if (!by_share) return 1 / run.work.value_or(1);
  return run.weight.total() > 0 ? 100 / run.weight.total() : 1;
}

ChangeJudge ProfileDiff::judge_for(std::size_t comparisons) const {
  const auto side_of = [&](const std::vector<Run>& of) {
    ChangeJudge::Side side{.runs = of.size(), .repeats_samples = !of.front().cache_model.empty()};
    EventTally sum;
    for (const Run& run : of) sum += run.weight.attributed.scaled(factor_of(run));
    side.whole = side.mean(sum);
    return side;
  };
  return {side_of(runs->sides[0]), side_of(runs->sides[1]), comparisons};
}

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
      const double factor = diff.factor_of(run);
      summer.add_run(side, run);
      total.at(side).add_run(total_kept(run).scaled(factor));
      diff.wholes.at(side) +=
          run.weight.total() * factor / static_cast<double>(runs.sides.at(side).size());
    }
  }
  diff.rows = summer.judged_rows();
  const bool is_counted = !diff.any_run(
      [](const Run& run) { return run.is_partial || run.weight.evidence != Evidence::kSimulated; });
  const ChangeJudge judge = is_counted ? diff.judge_for(1).without_sampling() : diff.judge_for(1);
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

}  // namespace pmuprof
