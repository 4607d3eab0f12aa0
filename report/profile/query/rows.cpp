#include "report/profile/query/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "core/base/interner.hpp"
#include "core/base/text.hpp"
#include "report/profile/query/stack_totals.hpp"

namespace pmuprof {
namespace {

constexpr std::array<std::string_view, 12> kSortKeyNames = {"comm", "pid",    "tid",     "cpu",
                                                            "dso",  "symbol", "srcline", "state",
                                                            "host", "file",   "rank",    "parent"};

/// For each source, the first that the sort keys do not tell from it.
std::vector<SourceId> source_classes(const Profile& profile, bool by_host, bool by_file,
                                     bool by_rank) {
  std::map<std::pair<std::string_view, std::int32_t>, SourceId> firsts;
  std::vector<SourceId> classes;
  for (const ProfileSource& source : profile.sources) {
    const auto id = static_cast<SourceId>(classes.size());
    const std::string_view host = by_host ? source.host : std::string_view();
    const SourceId first = firsts.try_emplace({host, by_rank ? source.rank : 0}, id).first->second;
    classes.push_back(by_file ? id : first);
  }
  return classes;
}

/// Adds cells to rows. A row's key is a class of threads and a class of places, where a class holds
/// those that the sort keys do not tell apart.
class RowSummer {
 public:
  RowSummer(const Profile& profile, const std::vector<SortKey>& keys) : profile_(&profile) {
    classify_threads(profile, keys);
    classify_places(profile, keys);
  }

  /// In short loops, since in a large program each step is a cache miss, and those can overlap.
  void add_self(std::span<const CellId> cells) {
    std::vector<Place> leaves(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i)
      leaves[i] = places_of((*profile_)[cells[i]].stack).front();
    std::vector<std::uint32_t> rows(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i)
      rows[i] = row_for((*profile_)[cells[i]].thread, leaves[i]);
    std::vector<std::uint32_t> counts(rows_.size());
    for (const std::uint32_t row : rows) ++counts[row];
    for (std::size_t row = 0; row < rows_.size(); ++row) rows_[row].cells.reserve(counts[row]);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      add_tallies(rows_[rows[i]].tallies, profile_->tallies[raw(cells[i])]);
      rows_[rows[i]].cells.push_back(cells[i]);
    }
  }

  /// Once to each row, however often recursion has put it on the stack.
  void add_children(std::vector<CellId> cells, const Measure& weight, const Selection& selection,
                    bool finds_largest_callee) {
    const auto class_of = [this](CellId id) {
      return thread_classes_[raw((*profile_)[id].thread)];
    };
    if (!std::ranges::is_sorted(cells, {}, class_of)) std::ranges::stable_sort(cells, {}, class_of);
    const OutermostPlaces outermost(*profile_, [&](StackId stack, const auto& visit) {
      if (!selection.has((*profile_)[stack].site)) return;
      for (const Place& place : places_of(stack)) visit(place.kind);
    });
    StackTotals totals(*profile_);
    for (auto first = cells.begin(); first != cells.end();) {
      const auto last =
          std::ranges::upper_bound(first, cells.end(), class_of(*first), {}, class_of);
      const ThreadId thread = (*profile_)[*first].thread;
      totals.sum({first, last}, weight);
      for (const StackId stack : totals.stacks()) {
        if (!selection.has((*profile_)[stack].site)) continue;
        std::size_t index = 0;
        for (const Place& place : places_of(stack)) {
          if (outermost.has(stack, index++))
            rows_[row_for(thread, place)].children += totals[stack];
        }
      }
      if (finds_largest_callee) find_largest_callees(thread, totals, outermost, selection);
      first = last;
    }
  }

  /// The same for one cell.
  void walk_stack(CellId id, double weight, const Selection& selection, bool lists_calls) {
    const Cell& cell = (*profile_)[id];
    for (StackId stack = cell.stack; stack != kNoStack; stack = (*profile_)[stack].caller) {
      if (!selection.has((*profile_)[stack].site)) continue;
      for (const Place& place : places_of(stack)) {
        const std::uint32_t row = row_for(cell.thread, place);
        if (std::exchange(last_cell_[row], id) == id) continue;
        rows_[row].children += weight;
        if (lists_calls && stack != cell.stack) rows_[row].calls.emplace_back(id, stack);
      }
    }
  }

  void add_to_own_line(CellId id, double weight, const Selection& selection) {
    const Cell& cell = (*profile_)[id];
    for (StackId stack = cell.stack; stack != kNoStack; stack = (*profile_)[stack].caller) {
      for (const Place& place : places_of(stack)) {
        if (place.step.line == kNoLine || (*profile_)[place.step.line].is_library) continue;
        if (selection.has((*profile_)[stack].site))
          rows_[row_for(cell.thread, place)].with_libraries += weight;
        return;
      }
    }
  }

  std::vector<Row> take_rows() && { return std::move(rows_); }

 private:
  struct Place {
    std::uint32_t kind = 0;  ///< Its class.
    CallStep step;
  };

  struct PlaceKey {
    std::uint32_t dso = 0;
    std::uint32_t frame = 0;
    LineId line = kNoLine;

    bool operator==(const PlaceKey&) const = default;
  };

  void classify_threads(const Profile& profile, const std::vector<SortKey>& keys) {
    const auto sorts_by = [&](SortKey key) { return std::ranges::find(keys, key) != keys.end(); };
    const auto sources = source_classes(profile, sorts_by(SortKey::kHost), sorts_by(SortKey::kFile),
                                        sorts_by(SortKey::kRank));
    Interner<ProfileThread, std::uint32_t> classes;
    Interner<std::array<std::uint32_t, 2>, std::uint32_t> with_parents;
    for (const ProfileThread& thread : profile.threads) {
      const ProfileThread key{
          .comm = sorts_by(SortKey::kComm) ? thread.comm : CommId{},
          .pid = sorts_by(SortKey::kPid) ? thread.pid : kNoPid,
          .tid = sorts_by(SortKey::kTid) ? thread.tid : kNoTid,
          .cpu = sorts_by(SortKey::kCpu) ? thread.cpu : kAnyCpu,
          .source = sources[raw(thread.source)],
          .state = sorts_by(SortKey::kState) ? thread.state : ThreadState::kRunning};
      const std::uint32_t parent =
          sorts_by(SortKey::kParent) ? raw(profile.parents.at(thread_classes_.size())) : 0;
      thread_classes_.push_back(with_parents.intern({classes.intern(key).id, parent}).id);
    }
  }

  void classify_places(const Profile& profile, const std::vector<SortKey>& keys) {
    const bool by_line = std::ranges::count(keys, SortKey::kSrcline) > 0;
    const bool by_symbol = std::ranges::count(keys, SortKey::kSymbol) > 0;
    const bool by_dso = std::ranges::count(keys, SortKey::kDso) > 0;
    DenseInterner<PlaceKey, std::uint32_t, &PlaceKey::frame> place_classes;
    first_places_.reserve(profile.sites.size() + 1);
    places_.reserve(profile.sites.size());
    for (const Site& site : profile.sites) {
      first_places_.push_back(static_cast<std::uint32_t>(places_.size()));
      // The lines of inlined calls are on the stack too.
      for (std::size_t i = 0; i < (by_line ? site.step_count() : 1); ++i) {
        const LineId line = by_line ? site.step(i).line : kNoLine;
        if (i > 0 && line == kNoLine) continue;
        // Code without lines still gets a row for each function.
        const bool by_function = by_symbol || (by_line && line == kNoLine);
        const std::uint32_t dso = by_dso ? raw(profile[site.frame].dso) : 0;
        places_.push_back({place_classes.intern({dso, by_function ? raw(site.frame) + 1 : 0, line}),
                           {site.frame, line}});
      }
    }
    first_places_.push_back(static_cast<std::uint32_t>(places_.size()));
  }

  struct RowKey {
    std::uint32_t threads = 0;
    std::uint32_t places = 0;

    bool operator==(const RowKey&) const = default;
  };

  /// Those of its innermost site, the innermost first.
  [[nodiscard]] std::span<const Place> places_of(StackId stack) const {
    const std::uint32_t site = raw((*profile_)[stack].site);
    return std::span(places_).subspan(first_places_[site],
                                      first_places_[site + 1] - first_places_[site]);
  }

  void find_largest_callees(ThreadId thread, const StackTotals& totals,
                            const OutermostPlaces& outermost, const Selection& selection) {
    Interner<std::array<std::uint32_t, 2>, std::uint32_t> calls;
    std::vector<double> weights;
    for (const StackId stack : totals.stacks()) {
      const StackId caller = (*profile_)[stack].caller;
      if (caller == kNoStack || !selection.has((*profile_)[caller].site) ||
          !outermost.has(caller, 0))
        continue;
      const std::uint32_t row = row_for(thread, places_of(caller).front());
      const auto [call, is_new] = calls.intern({row, places_of(stack).front().kind});
      if (is_new) weights.push_back(0);
      rows_[row].largest_callee =
          std::max(rows_[row].largest_callee, weights[call] += totals[stack]);
    }
  }

  std::uint32_t row_for(ThreadId thread, const Place& place) {
    const std::uint32_t row = keys_.intern({thread_classes_[raw(thread)], place.kind});
    if (row == rows_.size()) {
      reserve_amply(rows_, rows_.size() + 1);
      rows_.push_back({.thread = thread,
                       .frame = place.step.frame,
                       .line = place.step.line,
                       .tallies = std::vector<EventTally>(profile_->events.size())});
      last_cell_.push_back(CellId{~0U});
    }
    return row;
  }

  const Profile* profile_;
  std::vector<std::uint32_t> thread_classes_;
  std::vector<Place> places_;
  std::vector<std::uint32_t> first_places_;  ///< By site.
  DenseInterner<RowKey, std::uint32_t, &RowKey::places> keys_;
  std::vector<Row> rows_;
  std::vector<CellId> last_cell_;
};

void add_inclusive_weights(RowSummer& summer, const Profile& profile, const Selection& selection,
                           const Measure& weight, const RowOptions& options) {
  const bool by_line = std::ranges::count(options.keys, SortKey::kSrcline) > 0;
  std::vector<CellId> cells;
  for (std::uint32_t i = 0; i < profile.cells.size(); ++i) {
    const double amount = weight.of(profile.tallies[i]).weight;
    if (amount <= 0 || !selection.has_stack_of(profile.cells[i])) continue;
    if (options.lists_calls || profile.has_unshared_stacks()) {
      summer.walk_stack(CellId{i}, amount, selection, options.lists_calls);
    } else {
      cells.push_back(CellId{i});
    }
    if (by_line) summer.add_to_own_line(CellId{i}, amount, selection);
  }
  if (cells.empty()) return;
  summer.add_children(std::move(cells), weight, selection,
                      options.finds_largest_callee && !by_line);
}

void add_unattributed_row(const Profile& profile, const Measure& weight, std::vector<Row>& rows) {
  Row row{.unattributed = true, .children = weight.unattributed};
  bool needed = false;
  for (const ProfileEvent& event : profile.events) {
    row.tallies.push_back({.weight = event.unattributed});
    needed = needed || event.unattributed > 0;
  }
  if (needed) rows.push_back(std::move(row));
}

/// For a row that holds many functions. Their errors are independent, except that they cancel over
/// all the functions of a thread.
double standard_error_across_functions(const Profile& profile, const Row& row,
                                       const Measure& weight, const std::vector<SortKey>& keys) {
  const auto is_exact = [&](Measure::Term term) {
    return profile.events[term.event].exact_for_threads;
  };
  if (std::ranges::count(keys, SortKey::kDso) == 0 && std::ranges::all_of(weight.terms, is_exact))
    return 0;
  std::unordered_map<FrameId, double> errors;
  for (const CellId cell : row.cells) {
    errors[profile.leaf_of(profile[cell].stack)] +=
        weight.of(profile.tallies[raw(cell)]).standard_error;
  }
  double variance = 0;
  for (const auto& [frame, error] : errors) variance += error * error;
  return std::sqrt(variance);
}

/// Rows with none of the weight still come in order of their other samples.
bool is_heavier_row(const Row& a, const Row& b) {
  if (a.self.weight != b.self.weight) return a.self.weight > b.self.weight;
  if (a.children != b.children) return a.children > b.children;
  return std::lexicographical_compare(
      b.tallies.begin(), b.tallies.end(), a.tallies.begin(), a.tallies.end(),
      [](const EventTally& x, const EventTally& y) { return x.weight < y.weight; });
}

}  // namespace

std::string_view sort_key_name(SortKey key) { return kSortKeyNames.at(raw(key)); }

std::vector<std::string> sort_key_names() { return {kSortKeyNames.begin(), kSortKeyNames.end()}; }

std::vector<SortKey> parse_sort_keys(std::string_view text) {
  const std::vector<std::string> names = sort_key_names();
  const std::string cure = "Choose from " + join(names, ", ") + ".";
  std::vector<SortKey> keys;
  for (const std::string_view word : split(text, ',')) {
    // In perf these only say that the heaviest come first.
    if (word == "overhead" || word == "period") continue;
    const auto found = std::ranges::find(names, word == "sym" ? "symbol" : word);
    if (found == names.end()) throw UsageError(fmt::format("cannot sort by '{}'", word), cure);
    const auto key = static_cast<SortKey>(found - names.begin());
    if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
  }
  if (keys.empty()) throw UsageError("--sort needs a key", cure);
  return keys;
}

void apply_sort_keys(std::string_view text, RowOptions& options) {
  std::vector<std::string> keys;
  for (const std::string_view word : split(text, ',')) {
    if (word == "children" || word == "overhead_children") {
      options.ranks_by_children = true;
    } else {
      keys.emplace_back(word);
    }
  }
  if (options.ranks_by_children && !options.children)
    throw UsageError("--no-children leaves nothing to rank by children", "Leave out one of them.");
  if (!keys.empty() || !options.ranks_by_children) options.keys = parse_sort_keys(join(keys, ","));
}

std::vector<Row> sum_rows(const Profile& profile, const Selection& selection, const Measure& weight,
                          const RowOptions& options) {
  RowSummer summer(profile, options.keys);
  summer.add_self(selection.cells());
  if (options.children) add_inclusive_weights(summer, profile, selection, weight, options);
  std::vector<Row> rows = std::move(summer).take_rows();
  if (!selection.is_partial() && profile.samples > 0) add_unattributed_row(profile, weight, rows);
  const bool by_function = std::ranges::count(options.keys, SortKey::kSymbol) > 0;
  for (Row& row : rows) {
    row.self = weight.of(row.tallies);
    if (by_function || row.self.standard_error == 0) continue;
    row.self.standard_error = standard_error_across_functions(profile, row, weight, options.keys);
  }
  std::ranges::stable_sort(rows, is_heavier_row);
  if (options.ranks_by_children && options.children)
    std::ranges::stable_sort(rows, std::greater(), &Row::children);
  return rows;
}

}  // namespace pmuprof
