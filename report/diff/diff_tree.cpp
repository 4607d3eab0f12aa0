#include "report/diff/diff_tree.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

namespace pmuprof {
namespace {

/// The paths that have weight, in the order of their matched functions from the outermost.
class SortedPaths {
 public:
  struct Entry {
    std::uint32_t path = 0;
    double width = 0;  ///< Of paths that match, the first has it all.
  };

  explicit SortedPaths(const ProfileDiff& diff) : diff_(&diff) {
    std::vector<BothSides<double>> weights(diff.runs->paths.size());
    std::vector<bool> is_listed(weights.size());
    for (std::size_t side = 0; side < diff.runs->sides.size(); ++side) {
      const std::vector<Run>& runs = diff.runs->sides.at(side);
      for (const Run& run : runs) {
        const double factor = diff.factor_of(run) / static_cast<double>(runs.size());
        for (const RunCell& cell : run.cells) {
          if (cell.tally.weight <= 0 && cell.tally.standard_error <= 0) continue;
          weights[cell.path].at(side) += cell.tally.weight * factor;
          if (!is_listed[cell.path]) entries_.push_back({cell.path});
          is_listed[cell.path] = true;
        }
      }
    }
    std::ranges::stable_sort(entries_, [this](const Entry& a, const Entry& b) {
      const std::size_t depth = common_depth(a, b);
      return function_at(a, depth) < function_at(b, depth);
    });
    Entry* first = nullptr;
    for (Entry& entry : entries_) {
      const std::size_t shared = first == nullptr ? 0 : common_depth(*first, entry);
      prefixes_ += steps_of(entry).size() - shared;
      if (shared < steps_of(entry).size()) {
        first = &entry;
      } else {
        weights[first->path][0] += weights[entry.path][0];
        weights[first->path][1] += weights[entry.path][1];
      }
      first->width = std::ranges::max(weights[first->path]);
    }
  }

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  /// How many nodes a tree of them all would have.
  [[nodiscard]] std::size_t prefixes() const { return prefixes_; }

  /// Nothing past its end.
  [[nodiscard]] std::optional<std::uint32_t> function_at(const Entry& entry,
                                                         std::size_t depth) const {
    const RunPaths::Steps steps = steps_of(entry);
    if (depth >= steps.size()) return std::nullopt;
    return diff_->function_at(steps[steps.size() - 1 - depth]);
  }

 private:
  [[nodiscard]] RunPaths::Steps steps_of(const Entry& entry) const {
    return diff_->runs->paths[entry.path];
  }

  [[nodiscard]] std::size_t common_depth(const Entry& a, const Entry& b) const {
    std::size_t depth = 0;
    while (depth < steps_of(a).size() && function_at(a, depth) == function_at(b, depth)) ++depth;
    return depth;
  }

  const ProfileDiff* diff_;
  std::vector<Entry> entries_;
  std::size_t prefixes_ = 1;
};

/// A path that is left out counts towards the last of its callers that is kept.
std::vector<DiffNode> wide_nodes(const SortedPaths& paths, double least_share,
                                 std::vector<std::uint32_t>& node_of_path) {
  using Entries = std::span<const SortedPaths::Entry>;
  const auto width_of = [](Entries entries) {
    double width = 0;
    for (const SortedPaths::Entry& entry : entries) width += entry.width;
    return width;
  };
  std::vector<DiffNode> nodes{{.width = width_of(paths.entries())}};
  std::vector<std::pair<Entries, std::size_t>> below{{paths.entries(), 0}};  // With the depth.
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    Entries rest = below[node].first;
    const std::size_t depth = below[node].second;
    for (const SortedPaths::Entry& entry : rest) node_of_path[entry.path] = node;
    while (!rest.empty()) {
      const std::optional<std::uint32_t> function = paths.function_at(rest.front(), depth);
      const Entries same(rest.begin(), std::ranges::find_if(rest, [&](const auto& entry) {
                           return paths.function_at(entry, depth) != function;
                         }));
      rest = rest.subspan(same.size());
      const double width = width_of(same);
      if (!function || width < least_share * nodes.front().width) continue;
      nodes.push_back({.parent = node, .function = *function, .width = width});
      below.emplace_back(same, depth + 1);
    }
  }
  return nodes;
}

}  // namespace

std::vector<DiffNode> diff_stacks(const ProfileDiff& diff, double least_share) {
  const SortedPaths paths(diff);
  std::vector<std::uint32_t> node_of_path(diff.runs->paths.size());
  std::vector<DiffNode> nodes = wide_nodes(paths, least_share, node_of_path);

  std::vector<BothSides<RunSums>> sums(nodes.size());
  for (std::size_t side = 0; side < diff.runs->sides.size(); ++side) {
    for (const Run& run : diff.runs->sides.at(side)) {
      std::vector<EventTally> tallies(nodes.size());
      for (const RunCell& cell : run.cells)
        tallies[node_of_path[cell.path]] += cell.tally.scaled(diff.factor_of(run));
      for (std::size_t i = nodes.size() - 1; i > 0; --i) {
        sums[i].at(side).add_run(tallies[i]);
        tallies[nodes[i].parent] += tallies[i];
      }
    }
  }
  const ChangeJudge judge = diff.judge_for(paths.prefixes());
  for (std::size_t i = 1; i < nodes.size(); ++i)
    nodes[i].change = judge.judge(sums[i][0], sums[i][1]);
  nodes.front().change = diff.total;
  return nodes;
}

}  // namespace pmuprof
