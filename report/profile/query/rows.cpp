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

/// Adds cells to rows. A row's key is a class of threads and a class of sites, where a class holds
/// those that the sort keys do not tell apart.
class RowSummer {
 public:
  RowSummer(const Profile& profile, const std::vector<SortKey>& keys) : profile_(&profile) {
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
    Interner<std::array<std::uint32_t, 3>, std::uint32_t> places;
    for (const Site& site : profile.sites) {
      const LineId line = sorts_by(SortKey::kSrcline) ? site.line : kNoLine;
      // Code without lines still gets a row for each function.
      const bool by_function =
          sorts_by(SortKey::kSymbol) || (sorts_by(SortKey::kSrcline) && line == kNoLine);
      const std::uint32_t dso = sorts_by(SortKey::kDso) ? raw(profile[site.frame].dso) : 0;
      site_classes_.push_back(
          places.intern({dso, by_function ? raw(site.frame) : ~0U, raw(line)}).id);
    }
  }

  void add_self(CellId id) {
    const Cell& cell = (*profile_)[id];
    Row& row = rows_[row_for(cell.thread, (*profile_)[cell.stack].site)];
    add_tallies(row.tallies, profile_->tallies[raw(id)]);
    row.cells.push_back(id);
  }

  /// Once to each row, however often recursion has put it on the stack.
  void add_children(CellId id, double weight, const Selection& selection, bool lists_calls) {
    const Cell& cell = (*profile_)[id];
    for (StackId stack = cell.stack; stack != kNoStack; stack = (*profile_)[stack].caller) {
      if (!selection.has((*profile_)[stack].site)) continue;
      const std::uint32_t row = row_for(cell.thread, (*profile_)[stack].site);
      if (std::exchange(last_cell_[row], id) == id) continue;
      rows_[row].children += weight;
      if (lists_calls && stack != cell.stack) rows_[row].calls.emplace_back(id, stack);
    }
  }

  std::vector<Row> take_rows() && { return std::move(rows_); }

 private:
  struct RowKey {
    std::uint32_t threads = 0;
    std::uint32_t sites = 0;

    bool operator==(const RowKey&) const = default;
  };

  std::uint32_t row_for(ThreadId thread, SiteId site) {
    const std::uint32_t row =
        keys_.intern({thread_classes_[raw(thread)], site_classes_[raw(site)]});
    if (row == rows_.size()) {
      rows_.push_back({.thread = thread,
                       .frame = (*profile_)[site].frame,
                       .line = (*profile_)[site].line,
                       .tallies = std::vector<EventTally>(profile_->events.size())});
      last_cell_.push_back(CellId{~0U});
    }
    return row;
  }

  const Profile* profile_;
  std::vector<std::uint32_t> thread_classes_;
  std::vector<std::uint32_t> site_classes_;
  DenseInterner<RowKey, std::uint32_t, &RowKey::sites> keys_;
  std::vector<Row> rows_;
  std::vector<CellId> last_cell_;
};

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

std::vector<Row> sum_rows(const Profile& profile, const Selection& selection, const Measure& weight,
                          const RowOptions& options) {
  RowSummer summer(profile, options.keys);
  for (const CellId cell : selection.cells()) summer.add_self(cell);
  for (std::uint32_t i = 0; options.children && i < profile.cells.size(); ++i) {
    const double amount = weight.of(profile.tallies[i]).weight;
    if (amount > 0 && selection.has_stack_of(profile.cells[i])) {
      summer.add_children(CellId{i}, amount, selection, options.lists_calls);
    }
  }
  std::vector<Row> rows = std::move(summer).take_rows();
  if (!selection.is_partial() && profile.samples > 0) add_unattributed_row(profile, weight, rows);
  const bool by_function = std::ranges::count(options.keys, SortKey::kSymbol) > 0;
  for (Row& row : rows) {
    row.self = weight.of(row.tallies);
    if (by_function || row.self.standard_error == 0) continue;
    row.self.standard_error = standard_error_across_functions(profile, row, weight, options.keys);
  }
  std::ranges::stable_sort(rows, is_heavier_row);
  return rows;
}

}  // namespace pmuprof
