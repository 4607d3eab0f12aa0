#include "report/branches/edges.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace pmuprof {
namespace {

class EdgeCounter : public TraceVisitor {
 public:
  void branch(const NamedBranch& branch) override {
    const auto [number, is_new] =
        numbers_.intern({branch.from->index, branch.to != nullptr ? branch.to->index : ~0U});
    if (is_new) edges_.push_back({.from = branch.from, .to = branch.to});
    Edge& edge = edges_[number];
    if (edge.type == BranchType::kUnknown) edge.type = branch.type;
    ++edge.count;
    if (branch.prediction == Prediction::kMispredicted) ++edge.mispredicted;
  }

  std::vector<Edge> take_edges() { return std::move(edges_); }

 private:
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> numbers_;
  std::vector<Edge> edges_;
};

}  // namespace

std::vector<Edge> count_edges(TraceWalk& walk) {
  EdgeCounter counter;
  while (walk.advance(counter)) {
  }
  std::vector<Edge> edges = counter.take_edges();
  std::ranges::stable_sort(edges, std::greater(), &Edge::count);
  return edges;
}

std::vector<Edge> merge_across_processes(const std::vector<Edge>& edges) {
  Interner<std::array<std::uint64_t, 4>, std::uint32_t> numbers;
  std::vector<Edge> merged;
  for (const Edge& edge : edges) {
    const CodeSite& to = edge.to != nullptr ? *edge.to : *edge.from;
    const auto [number, is_new] = numbers.intern(
        {edge.from->routine->index, edge.from->position, to.routine->index, to.position});
    if (is_new) merged.push_back({.from = edge.from, .to = edge.to, .type = edge.type});
    merged[number].count += edge.count;
    merged[number].mispredicted += edge.mispredicted;
  }
  std::ranges::stable_sort(merged, std::greater(), &Edge::count);
  return merged;
}

}  // namespace pmuprof
